#include "connectors/mysql/sink/batch.h"

#include <fmt/core.h>

#include <set>

#include "base/text/text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/versioned_rows.h"
#include "feed/sink.h"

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
// MariaDB looks each variable up among all of its statement's.
constexpr std::size_t declarations_bytes = 12 << 10;

constexpr std::string_view zone_fix =
    "give the target the time zone that the source's application has, with SET GLOBAL time_zone";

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

Batch::Entry Batch::make_entry(const RowPlan& plan, Row row, bool has_values, bool is_scanned) {
  const std::size_t start = text_.size();
  const std::size_t declared = declarations_.size();
  Entry entry{.is_scanned = is_scanned};
  if (!plan.is_keyless()) {
    plan.append_exact_key(text_, row);
    if (text_.size() == start) append_key(text_, plan.schema(), row);
  } else if (!is_scanned) {
    plan.digester().append_digest(text_, row);
  }
  entry.key = since(start);
  if (has_values) entry.zero_enums = plan.append_values(text_, row, declarations_);
  entry.values = since(entry.key.offset + entry.key.size);
  entry.declarations = {declared, declarations_.size() - declared};
  const std::size_t row_bytes = entry.values.size + entry.declarations.size;
  if (entry.values.size > statement_bytes &&
      row_bytes + plan.insert_sql(true).size() + statement_head_bytes > most_bytes_) {
    text_.truncate(start);
    declarations_.truncate(declared);
    throw Refused{fmt::format("a row takes {} bytes, and the target's max_allowed_packet is {}",
                              entry.values.size, most_bytes_),
                  Fix{"raise that with SET GLOBAL"}};
  }
  if (plan.is_in_zone() && has_values) {
    for (const RowPlan::Computed& each : plan.computed(is_scanned)) {
      append_literal(text_, plan.schema().columns[each.index], row[each.index]);
      text_.append(',');
    }
    entry.computed = since(entry.values.offset + entry.values.size);
  }
  return entry;
}

void Batch::add(const Plan& plan, const Change& change, bool is_scanned) {
  if (plan->versioned() != nullptr) return add_version(plan, change, is_scanned);
  if (plan->is_keyless()) return add_keyless(plan, change, is_scanned);
  Entry entry =
      make_entry(*plan, change.keyed_row(), change.kind != Change::Kind::remove, is_scanned);
  entry.is_on_target = change.kind != Change::Kind::insert;
  Table& table = table_for(plan);
  table.entries.push_back(entry);
  table.has_logged |= !is_scanned;
  if (table.has_logged) merge_last(table);
}

// A removal cancels an earlier insert. The reverse is not so, as it may have found no row.
void Batch::add_keyless(const Plan& plan, const Change& change, bool is_scanned) {
  std::optional<Entry> before;
  std::optional<Entry> after;
  if (change.kind != Change::Kind::insert) before = make_entry(*plan, change.before, true, false);
  if (change.kind != Change::Kind::remove)
    after = make_entry(*plan, change.after, true, is_scanned);
  if (before && after && view(before->key) == view(after->key)) return;
  Table& table = table_for(plan);
  const auto twins_of = [&](const Entry& entry) -> Entry& {
    if (is_scanned) return table.entries.emplace_back(entry);
    const auto [slot, is_new] = table.index_by_key.emplace(view(entry.key), table.entries.size());
    return is_new ? table.entries.emplace_back(entry) : table.entries[slot->second];
  };
  if (before) {
    Entry& twins = twins_of(*before);
    if (twins.added != 0) {
      --twins.added;
    } else {
      ++twins.removed;
      table.removed.add(plan->digester(), change.before);
      searches_ = true;
    }
  }
  if (after) ++twins_of(*after).added;
}

void Batch::apply_keyless(Connection& connection, const Table& table) const {
  const RowPlan& plan = *table.plan;
  std::vector<Twins> removed;
  for (const Entry& entry : table.entries) {
    if (entry.removed != 0) removed.push_back({view(entry.key), entry.removed});
  }
  const std::string digest = plan.digester().stored_sql();
  remove_twins(connection,
               {plan.table_sql(), table.removed.sql(plan.digester()) + digest, digest,
                !plan.has_own_columns()},
               removed, most_bytes_);
  std::vector<const Entry*> plain;
  std::vector<const Entry*> lenient;
  auto twins = removed.begin();
  for (const Entry& entry : table.entries) {
    std::vector<const Entry*>& rows = entry.zero_enums == 0 ? plain : lenient;
    rows.insert(rows.end(), entry.added + (entry.removed != 0 ? twins++->to_restore : 0), &entry);
  }
  insert_all(connection, plan, plain);
  insert_all(connection, plan, lenient);
}

Batch::Table& Batch::table_for(const Plan& plan) {
  if (!tables_.empty() && tables_.back().plan == plan) return tables_.back();
  const auto [slot, is_new] = index_by_plan_.try_emplace(plan.get(), tables_.size());
  if (is_new) tables_.push_back({plan});
  return tables_[slot->second];
}

// Scanned rows differ from each other, so they are indexed only once a logged one joins them.
void Batch::merge_last(Table& table) const {
  for (; table.indexed + 1 < table.entries.size(); ++table.indexed) {
    table.index_by_key.emplace(view(table.entries[table.indexed].key), table.indexed);
  }
  const Entry& last = table.entries.back();
  const auto [slot, is_new] = table.index_by_key.emplace(view(last.key), table.indexed);
  if (is_new) {
    ++table.indexed;
    return;
  }
  Entry& earlier = table.entries[slot->second];
  earlier = last;
  earlier.is_on_target = true;
  table.entries.pop_back();
}

void Batch::apply(Connection& connection) const {
  for (const Table& table : tables_) {
    if (!table.purged_to.is_null())
      delete_history(connection, table.plan->table_sql(), table.purged_to.as_civil());
    if (table.entries.empty()) continue;
    const HistorySession history{connection, table.plan->versions() != RowPlan::Versions::none};
    const ApplicationZone zone{connection, table.plan->is_in_zone()};
    if (table.plan->is_keyless()) {
      apply_keyless(connection, table);
      continue;
    }
    std::vector<const Entry*> stale;
    std::vector<const Entry*> plain;
    std::vector<const Entry*> lenient;
    for (const Entry& entry : table.entries) {
      if (entry.is_on_target || entry.zero_enums != 0) stale.push_back(&entry);
      if (entry.values.size != 0) (entry.zero_enums == 0 ? plain : lenient).push_back(&entry);
    }
    remove(connection, *table.plan, stale);
    insert_all(connection, *table.plan, plain);
    insert_all(connection, *table.plan, lenient);
    for (const bool is_scanned : {false, true})
      require_computed_alike(connection, table, is_scanned);
  }
}

// Two zones may differ in name and not in effect, or only on some dates; so the results decide.
void Batch::require_computed_alike(Connection& connection, const Table& table,
                                   bool is_scanned) const {
  const RowPlan& plan = *table.plan;
  const std::span<const RowPlan::Computed> computed = plan.computed(is_scanned);
  if (computed.empty()) return;
  std::vector<std::string> names;
  std::vector<std::string> selected;
  for (const RowPlan::Computed& each : computed) {
    names.push_back(each.column.name);
    selected.push_back(select_sql(each.column, true));
  }
  std::vector<std::string_view> keys;
  std::multiset<std::string_view> expected;
  for (const Entry& entry : table.entries) {
    if (entry.is_scanned != is_scanned || entry.values.size == 0) continue;
    keys.push_back(view(entry.key));
    expected.insert(view(entry.computed));
  }
  Buffer found;
  const auto match_row = [&](const Fields& row) {
    found.clear();
    for (std::size_t i = 0; i < computed.size(); ++i) {
      const Column& column = computed[i].column;
      append_literal(found, column, row.is_null(i) ? Value{} : parse_selected(column, row[i]));
      found.append(',');
    }
    if (const auto same = expected.find(found.view()); same != expected.end()) expected.erase(same);
  };
  in_statements(keys, [&](std::span<const std::string_view> some) {
    connection.for_each_row(fmt::format("SELECT {} FROM {} WHERE {}", join(selected, ", "),
                                        plan.table_sql(), plan.matching(some)),
                            match_row);
  });
  if (expected.empty()) return;
  throw Error{fmt::format("in its time zone, {}, {} computes other values than the source has for "
                          "a generated column of {}: {}",
                          connection.value("SELECT @@time_zone"), connection.name(),
                          plan.schema().name.text(), join(names, " or ")),
              Fix{fmt::format("{}; or make that column a plain one there", zone_fix)}};
}

void Batch::remove(Connection& connection, const RowPlan& plan,
                   std::span<const Entry* const> entries) const {
  std::vector<std::string_view> keys;
  std::size_t bytes = 0;
  for (const Entry* const& entry : entries) {
    bytes += keys.emplace_back(view(entry->key)).size();
    if (keys.size() < keys_per_statement && bytes < statement_bytes && &entry != &entries.back())
      continue;
    connection.execute("DELETE FROM " + plan.table_sql() + " WHERE " + plan.matching(keys));
    keys.clear();
    bytes = 0;
  }
}

void Batch::insert_all(Connection& connection, const RowPlan& plan,
                       std::span<const Entry* const> entries) const {
  while (!entries.empty()) {
    std::size_t count = 1;
    std::size_t declared = entries[0]->declarations.size;
    // The server counts warnings only up to 65,535.
    for (std::size_t bytes = entries[0]->values.size, zero_enums = 0; count < entries.size();
         ++count) {
      bytes += entries[count]->values.size + 1;
      zero_enums += entries[count]->zero_enums;
      declared += entries[count]->declarations.size;
      if (bytes > statement_bytes || zero_enums > 50'000 || declared > declarations_bytes) break;
    }
    insert(connection, plan, entries.first(count));
    entries = entries.subspan(count);
  }
}

void Batch::insert(Connection& connection, const RowPlan& plan,
                   std::span<const Entry* const> entries) const {
  std::string sql = plan.insert_sql(entries.front()->zero_enums != 0);
  std::string declarations;
  unsigned zero_enums = 0;
  const Entry* last = nullptr;  // Twins share their variables.
  for (const Entry* entry : entries) {
    if (entry != last) {
      declarations +=
          declarations_.view().substr(entry->declarations.offset, entry->declarations.size);
    }
    last = entry;
    sql.append(view(entry->values)).push_back(',');
    zero_enums += entry->zero_enums;
  }
  sql.pop_back();
  if (!declarations.empty()) sql = with_variables(declarations, sql);
  const auto fix = [&](std::string_view text) {
    return Fix{plan.is_in_zone() ? fmt::format("{}; or {}", zone_fix, text) : std::string{text}};
  };
  for (bool is_cleared = false;; is_cleared = true) {
    try {
      connection.execute(sql);
      return require_exact(connection, plan, zero_enums);
    } catch (const SqlError& error) {
      const std::string cause = "cannot write rows of " + plan.schema().name.text() + ": ";
      const std::string words = error.what();
      if (!error.is({Refusal::duplicate_entry})) {
        throw Error{cause + words, fix("give the target's table the source's definition, and this "
                                       "user the right to write it")};
      }
      if (is_cleared || plan.is_keyless()) {  // The server's words quote the row.
        throw Error{cause + "the target finds a duplicate entry" +
                        words.substr(std::min(words.rfind(" for key"), words.size())),
                    fix("make that key no stricter than the source's, and see that nothing else "
                        "writes there")};
      }
      remove(connection, plan, entries);
    }
  }
}

}  // namespace tailrace::mysql
