// The rows of tables that a batch does not merge: those without a key, and those that have values
// of their own on the target. The latter get each change as it was made, so that an update keeps
// those values. Unique keys allow that, as they did on the source.

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "connectors/mysql/sink/exact_write.h"
#include "connectors/mysql/sink/table_writer.h"

namespace tailrace::mysql {
namespace {

// Each costs a pass over a table without a key, and so does finding out whether they are needed.
constexpr std::ptrdiff_t most_unquestioned_updates = 8;

}  // namespace

// A removal cancels an earlier insert. The reverse is not so, as it may have found no row.
void TableWriter::write_multiset(const RowFilter& sought) const {
  struct Count {
    const BatchRow* row;
    std::size_t removed = 0;
    std::size_t added = 0;
  };
  std::vector<Count> counts;
  std::unordered_map<Bytes, std::size_t> index_by_digest;
  for (const BatchRow& row : rows_) {
    const std::size_t index = row.is_scanned
                                  ? counts.size()
                                  : index_by_digest.emplace(row.key, counts.size()).first->second;
    Count& count = index == counts.size() ? counts.emplace_back(Count{&row}) : counts[index];
    if (row.kind != BatchRow::Kind::removed) {
      ++count.added;
    } else if (count.added != 0) {
      --count.added;
    } else {
      ++count.removed;
    }
  }
  std::vector<Twins> gone;
  for (const Count& count : counts) {
    if (count.removed != 0) gone.push_back({count.row->key, count.removed});
  }
  const std::string digest = plan_.digester().stored_sql();
  const std::string own = plan_.predicate().empty() ? "" : plan_.predicate() + " AND ";
  remove_twins(connection_,
               {.name = plan_.table_sql(),
                .condition = own + sought.sql(plan_.digester()) + digest,
                .digest = digest,
                .may_restore = [&] { return !holds_own_values(); },
                .remove = [&](const std::string& sql) { remove_rows(connection_, plan_, sql); }},
               gone, most_bytes_);
  List added;
  auto twins = gone.begin();
  for (const Count& count : counts) {
    added.insert(added.end(), count.added + (count.removed != 0 ? twins++->to_restore : 0),
                 count.row);
  }
  insert(added, false);
}

// Whether a row that we deleted and inserted again might differ from one that stayed.
bool TableWriter::holds_own_values() const {
  std::vector<std::string> tests;
  for (const std::string& name : plan_.own_columns())
    tests.push_back(fmt::format("CAST({0} AS BINARY) <=> CAST(DEFAULT({0}) AS BINARY)", name));
  try {
    return !tests.empty() && !connection_
                                  .query(fmt::format("SELECT 1 FROM {} WHERE NOT ({}) LIMIT 1",
                                                     plan_.table_sql(), fmt::join(tests, " AND ")))
                                  .empty();
  } catch (const SqlError&) {  // A default is missing, or is an expression.
    return true;
  }
}

bool TableWriter::needs_updates() const {
  const auto updates = std::ranges::count(rows_, BatchRow::Kind::updated, &BatchRow::kind);
  if (updates == 0 || plan_.own_columns().empty()) return false;
  const auto removals = std::ranges::count(rows_, BatchRow::Kind::removed, &BatchRow::kind);
  return removals <= most_unquestioned_updates || holds_own_values();
}

void TableWriter::write_in_order() const {
  using enum BatchRow::Kind;
  struct Step {
    BatchRow::Kind kind;
    Part rows;  // Of an update, the one before and the one after.
  };
  const List all = rows_where([](const BatchRow&) { return true; });
  const auto kind_at = [&](std::size_t i) {
    return i + 1 < all.size() && all[i + 1]->kind == updated ? updated : all[i]->kind;
  };
  std::vector<Step> steps;
  for (std::size_t at = 0, end = 0; at < all.size(); at = end) {
    const BatchRow::Kind kind = kind_at(at);
    end = at + (kind == updated ? 2 : 1);
    while (kind != updated && end < all.size() && kind_at(end) == kind) ++end;
    const Part run = Part{all}.subspan(at, end - at);
    if (kind == updated) {
      steps.push_back({kind, run});
      continue;
    }
    for (const Part part : kind == removed ? parts_of(run, &BatchRow::key,
                                                      plan_.is_keyless() ? 1 : keys_per_statement)
                                           : parts_of(run, &BatchRow::values, SIZE_MAX))
      steps.push_back({kind, part});
  }

  std::optional<std::vector<std::uint64_t>> matched;
  if (!plan_.has_warned() && !plan_.is_in_zone()) {
    std::vector<std::string> statements;
    for (const auto& [kind, rows] : steps) {
      statements.push_back(kind == updated   ? update_sql(*rows[0], *rows[1])
                           : kind == removed ? delete_sql(rows)
                                             : insert_sql(rows, plan_.may_upsert()));
    }
    matched = try_together(connection_, statements, most_bytes_);
  }
  // The last versions of rows that were updated before their scan brought them.
  std::multimap<Bytes, const BatchRow*> absent;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& [kind, rows] = steps[i];
    if (!matched && kind == removed) remove(rows);
    if (!matched && kind == inserted) store(rows);
    const bool is_absent = kind == updated && (matched ? (*matched)[i] == 0  //
                                                       : !update(*rows[0], *rows[1]));
    // Without a key, a change that has found a row has found a twin.
    if (!plan_.is_keyless() || is_absent || kind == removed) {
      for (const BatchRow* row : kind == updated ? rows.first(1) : rows) {
        if (const auto found = absent.find(row->key); found != absent.end()) absent.erase(found);
      }
    }
    if (is_absent) absent.emplace(rows[1]->key, rows[1]);
  }
  List missing;
  for (const auto& [key, row] : absent) missing.push_back(row);
  store(missing);
}

bool TableWriter::update(const BatchRow& before, const BatchRow& after) const {
  if (write_exactly(connection_, plan_, update_sql(before, after), after.zero_enums) != 0)
    return true;
  // A compound statement counts only the rows that it has changed.
  const BatchRow* const found[] = {&before};
  return !after.declarations.empty() &&
         !connection_.query("SELECT 1 FROM " + plan_.table_sql() + " WHERE " + condition(found))
              .empty();
}

// Inserts the rows, or updates those with their keys.
void TableWriter::store(Part rows) const {
  if (plan_.is_keyless()) return insert(rows, false);
  try {
    const bool has_zero_enums = std::ranges::any_of(rows, &BatchRow::zero_enums);
    insert(rows, plan_.may_upsert() && !has_zero_enums);
  } catch (const KeyClash&) {
    for (const BatchRow* const& row : rows) {
      if (!update(*row, *row)) insert({&row, 1}, false);
    }
  }
}

}  // namespace tailrace::mysql
