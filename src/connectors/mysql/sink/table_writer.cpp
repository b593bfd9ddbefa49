#include "connectors/mysql/sink/table_writer.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/text/text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/exact_write.h"
#include "connectors/mysql/sink/literals.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

// Where we write all that a row holds, only each key's last version is kept. It is inserted, or
// else updates the row with its key, and never another that it meets in a unique key.
//
// Such a clash may be a passing one, as when rows swap values. So then every changed row is
// deleted, and those versions are inserted. They all exist together on the source, with the rows
// that the batch leaves alone. If a key still clashes, the target is stricter than the source;
// REPLACE would then drop a row unnoticed, where INSERT stops.
namespace tailrace::mysql {
namespace {

// MariaDB looks each variable up among all of its statement's.
constexpr std::size_t declarations_bytes = 12 << 10;
// MySQL lists 1,024 warnings.
constexpr std::size_t warning_rows = 500;

bool is_removed(const BatchRow& row) { return row.kind == BatchRow::Kind::removed; }
bool is_deleted_first(const BatchRow& row) { return is_removed(row) || row.replaces; }
bool is_written(const BatchRow& row) { return !is_removed(row); }
bool has_zero_enums(const BatchRow& row) { return row.zero_enums != 0; }

}  // namespace

bool TableWriter::append_statements(std::vector<std::string>& statements,
                                    std::vector<BoundRows>& bound) const {
  const bool is_plain = plan_.is_keyless() ? std::ranges::none_of(rows_, is_removed)
                                           : plan_.is_merged() && plan_.may_upsert();
  if (!is_plain || plan_.is_in_zone() || plan_.has_warned() ||
      std::ranges::any_of(rows_, has_zero_enums)) {
    return false;
  }
  const List removed = rows_where(is_deleted_first);
  for (const Part part : parts_of(removed, &BatchRow::key, keys_per_statement))
    statements.push_back(delete_sql(part));
  const List written = bind(rows_where(is_written), bound);
  for (const Part part : parts_of(written, &BatchRow::values, SIZE_MAX))
    statements.push_back(insert_sql(part, plan_.may_upsert()));
  return true;
}

TableWriter::List TableWriter::bind(List rows, std::vector<BoundRows>& bound) const {
  const std::vector<Parameter> columns = plan_.parameters();
  RowBinder binder{columns, connection_.binding(), most_bytes_};
  if (!binder.pays(rows.size(), connection_.round_trip())) return rows;
  List taken;
  List left;
  for (const BatchRow* row : rows) (binder.add(row->values) ? taken : left).push_back(row);
  // Where the two ways would take turns all through the table, its pages would end half empty.
  if (left.size() > rows.size() / 16) return rows;
  std::copy_n(taken.begin(), binder.left_over(), std::back_inserter(left));
  std::ranges::sort(left);  // By their places in `rows_`, which is often the key's order.
  // After DDL, MySQL would convert the parameters to the columns' former types. So each plan has a
  // statement of its own.
  bound.push_back(binder.finish(fmt::format("/* {} */ {}", plan_.number(), plan_.insert_sql()),
                                plan_.upsert_sql(connection_)));
  return left;
}

void TableWriter::write(const RowFilter& sought) const {
  const ApplicationZone zone{connection_, plan_.is_in_zone()};
  if (plan_.is_merged()) {
    write_merged();
  } else if (plan_.is_keyless() && !needs_updates()) {
    write_multiset(sought);
  } else {
    write_in_order();
  }
  for (const bool is_scanned : {false, true}) require_computed_alike(is_scanned, sought);
}

void TableWriter::write_merged() const {
  const List written = rows_where(is_written);
  try {
    // An update warns of the ENUM 0 an unknown number of times.
    const bool upserts = plan_.may_upsert() && std::ranges::none_of(rows_, has_zero_enums);
    remove(rows_where([&](const BatchRow& row) {
      return upserts ? is_deleted_first(row) : row.kind != BatchRow::Kind::inserted;
    }));
    insert(written, upserts);
  } catch (const KeyClash&) {
    remove(rows_where([](const BatchRow&) { return true; }));
    insert(written, false);
  }
}

// Two zones may differ in name and not in effect, or only on some dates; so the results decide.
void TableWriter::require_computed_alike(bool is_scanned, const RowFilter& sought) const {
  const std::span<const RowPlan::Computed> computed = plan_.computed(is_scanned);
  if (computed.empty()) return;
  std::vector<std::string> names;
  std::vector<std::string> selected;
  for (const RowPlan::Computed& each : computed) {
    names.push_back(each.column.name);
    selected.push_back(select_sql(each.column, true));
  }
  std::map<Bytes, const BatchRow*> last;
  for (const BatchRow& row : rows_) last[row.key] = &row;
  List written;
  std::multiset<std::string_view> expected;
  for (const auto& [key, row] : last) {
    if (row->is_scanned != is_scanned || is_removed(*row)) continue;
    written.push_back(row);
    expected.insert(row->computed);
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
  const std::size_t most_rows = plan_.is_keyless() ? SIZE_MAX : keys_per_statement;
  for (const Part part : parts_of(written, &BatchRow::key, most_rows)) {
    std::vector<std::string_view> keys;
    for (const BatchRow* row : part) keys.push_back(row->key);
    const RowDigester& digester = plan_.digester();
    const std::string where = plan_.is_keyless()
                                  ? fmt::format("{}{} IN ({})", sought.sql(digester),
                                                digester.stored_sql(), fmt::join(keys, ","))
                                  : plan_.matching(keys);
    connection_.for_each_row(
        fmt::format("SELECT {} FROM {} WHERE {}", join(selected, ", "), plan_.table_sql(), where),
        match_row);
  }
  if (expected.empty()) return;
  throw Error{fmt::format("in its time zone, {}, {} computes other values than the source has for "
                          "a generated column of {}: {}",
                          connection_.value("SELECT @@time_zone"), connection_.name(),
                          plan_.schema().name.text(), join(names, " or ")),
              Fix{fmt::format("{}; or make that column a plain one there", zone_fix)}};
}

std::vector<TableWriter::Part> TableWriter::parts_of(Part rows, Bytes BatchRow::*text,
                                                     std::size_t most_rows) {
  std::vector<Part> parts;
  while (!rows.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0, declared = 0; count < std::min(rows.size(), most_rows); ++count) {
      bytes += (rows[count]->*text).size() + 1;
      declared += rows[count]->declarations.size();
      if (count != 0 && (bytes > statement_bytes || declared > declarations_bytes)) break;
    }
    parts.push_back(rows.first(count));
    rows = rows.subspan(count);
  }
  return parts;
}

std::string TableWriter::condition(Part rows) const {
  if (plan_.is_keyless()) {
    return within(plan_.predicate(), fmt::format("{}{} = {}", rows[0]->filter,
                                                 plan_.digester().stored_sql(), rows[0]->key)) +
           " LIMIT 1";
  }
  std::vector<std::string_view> keys;
  for (const BatchRow* row : rows) keys.push_back(row->key);
  return plan_.matching(keys);
}

// Given a list of keys, the servers may pass over a small table, whatever the hints. They would
// then wait for rows that a later transaction has inserted early, or that another tenant is
// writing. A join looks only at those keys.
std::string TableWriter::delete_sql(Part rows) const {
  const std::string& table = plan_.table_sql();
  if (!plan_.deletes_by_join() || rows.size() == 1)
    return fmt::format("DELETE FROM {} WHERE {}", table, condition(rows));
  const TableSchema& schema = plan_.schema();
  std::string_view first = rows[0]->key;
  std::vector<std::string> named;
  std::vector<std::string> equal;
  for (const std::size_t index : schema.key) {
    named.push_back(fmt::format("{} `old {}`", take_literal(first), index));
    equal.push_back(
        fmt::format("{}.{}=`old {}`", table, quote_name(schema.columns[index].name), index));
  }
  std::string keys = join(named, ",");
  for (const BatchRow* row : rows.subspan(1)) keys.append(" UNION ALL SELECT ").append(row->key);
  return fmt::format(
      "DELETE {0} FROM (SELECT {1}) `old rows` STRAIGHT_JOIN {0} FORCE INDEX (PRIMARY) ON {2}",
      table, keys, within(plan_.predicate(), join(equal, " AND ")));
}

std::string TableWriter::insert_sql(Part rows, bool upserts) const {
  std::string sql = plan_.insert_sql();
  std::string declarations;
  const BatchRow* last = nullptr;  // Twins share their variables.
  for (const BatchRow* row : rows) {
    if (row != last) declarations += row->declarations;
    last = row;
    sql.append(row->values).push_back(',');
  }
  sql.pop_back();
  if (upserts) sql += plan_.upsert_sql(connection_);
  return declarations.empty() ? sql : with_variables(declarations, sql);
}

std::string TableWriter::update_sql(const BatchRow& before, const BatchRow& after) const {
  const BatchRow* const found[] = {&before};
  const std::string sql = fmt::format("UPDATE {} SET {} WHERE {}", plan_.table_sql(),
                                      plan_.assignments(after.values), condition(found));
  return after.declarations.empty() ? sql : with_variables(after.declarations, sql);
}

void TableWriter::remove(Part rows) const {
  for (const Part part : parts_of(rows, &BatchRow::key, keys_per_statement))
    remove_rows(connection_, plan_, delete_sql(part));
}

void TableWriter::insert(Part rows, bool upserts) const {
  const bool warns = plan_.has_warned() || std::ranges::any_of(rows, [](const BatchRow* row) {
                       return has_zero_enums(*row);
                     });
  for (const Part part : parts_of(rows, &BatchRow::values, warns ? warning_rows : SIZE_MAX))
    insert_part(part, upserts);
}

void TableWriter::insert_part(Part rows, bool upserts) const try {
  unsigned zero_enums = 0;
  for (const BatchRow* row : rows) zero_enums += row->zero_enums;
  write_exactly(connection_, plan_, insert_sql(rows, upserts), zero_enums);
} catch (const TooManyWarnings&) {
  if (rows.size() == 1) throw;
  insert_halves(rows, upserts);
} catch (const KeyClash& clash) {
  // The user must find the two rows. A key of text may be personal data, so it is not shown.
  if (upserts || plan_.predicate().empty() || !plan_.has_integer_key()) throw;
  if (rows.size() > 1) return insert_halves(rows, upserts);
  throw KeyClash{fmt::format("{}, at the row with the key ({})", clash.what(), rows[0]->key),
                 clash.fix()};
}

void TableWriter::insert_halves(Part rows, bool upserts) const {
  insert_part(rows.first(rows.size() / 2), upserts);
  insert_part(rows.subspan(rows.size() / 2), upserts);
}

}  // namespace tailrace::mysql
