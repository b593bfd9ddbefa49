#include "sink/mysql/batch.h"

#include <fmt/core.h>

#include "sink/sink.h"

// Only each key's last version is kept. Every changed row is deleted, and then those versions are
// inserted. They all exist together on the source, with the rows that the batch leaves alone, so no
// unique key can clash however values were swapped on the way. If one does, the target is stricter
// than the source; REPLACE would then drop a row unnoticed, where INSERT stops.
//
// A row that is new to the source is probably new to the target, so it is deleted only if the
// INSERT finds it there: a scan may restate what the log has delivered.
namespace tailrace::mysql {
namespace {

constexpr std::size_t statement_bytes = 512 << 10;
constexpr std::size_t statement_head_bytes = 512;

// A strict server still rounds with a mere note. A lenient one must warn of the ENUMs alone.
void require_exact(Connection& connection, const RowPlan& plan, unsigned zero_enums) {
  const unsigned warnings = connection.warning_count();
  if (warnings == zero_enums) return;
  const Rows shown = connection.query("SHOW WARNINGS");
  const auto is_change = [](const auto& row) { return row.at(1) == "1265" || row.at(1) == "1264"; };
  if (zero_enums == 0 && std::ranges::none_of(shown, is_change)) return;
  throw Error{fmt::format("{} would not store rows of {} as they are", connection.name(),
                          plan.schema().name.text()),
              Fix{"give the table there the source's column types and unique keys"}};
}

}  // namespace

Bytes Batch::add(const Plan& plan, const Change& change, bool is_scanned) {
  const std::size_t start = text_.size();
  Entry entry{.is_there = change.kind != Change::Kind::insert};
  plan->append_key(text_, change.keyed_row());
  const Piece key = since(start);
  plan->append_exact_key(text_, change.keyed_row());
  const Piece exact_key = since(start + key.size);
  entry.key = exact_key.size == 0 ? key : exact_key;
  if (change.kind != Change::Kind::remove)
    entry.zero_enums = plan->append_values(text_, change.after);
  entry.values = since(entry.key.offset + entry.key.size);
  if (entry.values.size > statement_bytes &&
      entry.values.size + plan->insert_sql(true).size() + statement_head_bytes > most_bytes_) {
    text_.truncate(start);
    throw MessageRefused{
        fmt::format("a row takes {} bytes, and the target's max_allowed_packet is {}",
                    entry.values.size, most_bytes_),
        Fix{"raise that with SET GLOBAL"}};
  }
  Table& table = table_for(plan);
  table.entries.push_back(entry);
  table.has_logged |= !is_scanned;
  if (table.has_logged) merge_last(table);
  return view(key);
}

Batch::Table& Batch::table_for(const Plan& plan) {
  if (!tables_.empty() && tables_.back().plan == plan) return tables_.back();
  const auto [place, is_new] = places_.try_emplace(plan.get(), tables_.size());
  if (is_new) tables_.push_back({plan});
  return tables_[place->second];
}

// Scanned rows differ from each other, so they are indexed only once a logged one joins them.
void Batch::merge_last(Table& table) const {
  for (; table.indexed + 1 < table.entries.size(); ++table.indexed) {
    table.places.emplace(view(table.entries[table.indexed].key), table.indexed);
  }
  const Entry& last = table.entries.back();
  const auto [place, is_new] = table.places.emplace(view(last.key), table.indexed);
  if (is_new) {
    ++table.indexed;
    return;
  }
  Entry& earlier = table.entries[place->second];
  earlier = {earlier.key, last.values, last.zero_enums, true};
  table.entries.pop_back();
}

void Batch::apply(Connection& connection) const {
  for (const Table& table : tables_) {
    std::vector<const Entry*> stale;
    std::vector<const Entry*> plain;
    std::vector<const Entry*> lenient;
    for (const Entry& entry : table.entries) {
      if (entry.is_there || entry.zero_enums != 0) stale.push_back(&entry);
      if (entry.values.size != 0) (entry.zero_enums == 0 ? plain : lenient).push_back(&entry);
    }
    remove(connection, *table.plan, stale);
    insert_all(connection, *table.plan, plain);
    insert_all(connection, *table.plan, lenient);
  }
}

void Batch::remove(Connection& connection, const RowPlan& plan,
                   std::span<const Entry* const> entries) const {
  std::vector<std::string_view> keys;
  std::size_t bytes = 0;
  for (const Entry* const& entry : entries) {
    bytes += keys.emplace_back(view(entry->key)).size();
    if (keys.size() < keys_per_statement && bytes < statement_bytes && &entry != &entries.back())
      continue;
    connection.execute(plan.delete_sql(keys));
    keys.clear();
    bytes = 0;
  }
}

void Batch::insert_all(Connection& connection, const RowPlan& plan,
                       std::span<const Entry* const> entries) const {
  while (!entries.empty()) {
    std::size_t count = 1;
    // The server counts warnings only up to 65,535.
    for (std::size_t bytes = entries[0]->values.size, zero_enums = 0; count < entries.size();
         ++count) {
      bytes += entries[count]->values.size + 1;
      zero_enums += entries[count]->zero_enums;
      if (bytes > statement_bytes || zero_enums > 50'000) break;
    }
    insert(connection, plan, entries.first(count));
    entries = entries.subspan(count);
  }
}

void Batch::insert(Connection& connection, const RowPlan& plan,
                   std::span<const Entry* const> entries) const {
  std::string sql = plan.insert_sql(entries.front()->zero_enums != 0);
  unsigned zero_enums = 0;
  for (const Entry* entry : entries) {
    sql.append(view(entry->values)).push_back(',');
    zero_enums += entry->zero_enums;
  }
  sql.pop_back();
  for (bool is_cleared = false;; is_cleared = true) {
    try {
      connection.execute(sql);
      return require_exact(connection, plan, zero_enums);
    } catch (const SqlError& error) {
      const std::string cause = "cannot write rows of " + plan.schema().name.text() + ": ";
      const std::string words = error.what();
      if (!error.is({Refusal::duplicate_entry})) {
        throw Error{cause + words, Fix{"give the target's table the source's definition, and this "
                                       "user the right to write it"}};
      }
      if (is_cleared) {  // The server's words quote the row.
        throw Error{cause + "the target finds a duplicate entry" +
                        words.substr(std::min(words.rfind(" for key"), words.size())),
                    Fix{"make that key no stricter than the source's, and see that nothing else "
                        "writes there"}};
      }
      remove(connection, plan, entries);
    }
  }
}

}  // namespace tailrace::mysql
