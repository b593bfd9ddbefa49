#include "connectors/mysql/sink/keyless_rows.h"

#include <fmt/format.h>

#include <array>
#include <unordered_map>
#include <utility>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/literals.h"

namespace tailrace::mysql {
namespace {

// 128 bits, so that one statement can list many.
constexpr std::string_view digest_head = "LEFT(SHA2(CONCAT_WS(_binary',',''";
constexpr std::string_view digest_tail = "),256),32)";
constexpr std::size_t listed_digest_bytes = 36;
constexpr std::size_t most_listed_bytes = 16 << 10;  // Of one column in a filter.
// A DELETE with LIMIT may pass over the whole table. For more rows than this, two passes do for
// all.
constexpr std::size_t most_single_deletes = 2;
// Where a row has more twins than this, a DELETE with LIMIT soon finds enough.
constexpr std::size_t most_restored_twins = 1000;

bool has_order(ColumnType type) {
  using enum ColumnType;
  return type == signed_integer || type == unsigned_integer || type == date || type == datetime ||
         type == timestamp;
}

bool is_below(ColumnType type, const Value& a, const Value& b) {
  if (type == ColumnType::signed_integer) return a.as_int() < b.as_int();
  if (type == ColumnType::unsigned_integer) return a.as_uint() < b.as_uint();
  const auto fields = [](CivilTime t) {
    return std::array<std::uint64_t, 7>{t.year,   t.month,  t.day,        t.hour,
                                        t.minute, t.second, t.microsecond};
  };
  return fields(a.as_civil()) < fields(b.as_civil());
}

std::string literal_of(const Column& column, const Value& value) {
  Buffer text;
  append_literal(text, column, value);
  return std::string{text.view()};
}

std::vector<std::string> compute_digests(Connection& connection, std::span<const Twins> all) {
  std::vector<std::string> digests;
  while (digests.size() < all.size()) {
    std::string sql = "SELECT ";
    std::size_t next = digests.size();
    do {
      sql.append(all[next++].digest_sql).append(" d,");
    } while (next < all.size() && next - digests.size() < 1000 &&
             sql.size() + all[next].digest_sql.size() < 512 << 10);
    sql.pop_back();
    Rows rows = connection.query(sql);
    std::ranges::move(rows.at(0), std::back_inserter(digests));
  }
  return digests;
}

void remove_some(const KeylessTable& table, std::string_view digest_sql, std::size_t count) {
  table.remove(fmt::format("DELETE FROM {} WHERE {} = {} LIMIT {}", table.name, table.condition,
                           digest_sql, count));
}

// Counts the twins first, as one DELETE can only take all of them.
void remove_in_two_passes(Connection& connection, const KeylessTable& table, std::span<Twins> all) {
  struct Count {
    Twins* twins;
    std::size_t removed = 0;
    std::size_t stored = 0;
  };
  const std::vector<std::string> digests = compute_digests(connection, all);
  std::unordered_map<std::string_view, Count> counts;
  for (std::size_t i = 0; i < all.size(); ++i)
    counts.try_emplace(digests[i], Count{&all[i]}).first->second.removed += all[i].removed;
  connection.for_each_row(fmt::format("SELECT {} FROM {} WHERE {} IN ('{}')", table.digest,
                                      table.name, table.condition, fmt::join(digests, "','")),
                          [&](const Fields& row) { ++counts.at(row[0]).stored; });

  const auto has_more = [](const auto& each) { return each.second.stored > each.second.removed; };
  const bool restores =
      std::cmp_greater(std::ranges::count_if(counts, has_more), most_single_deletes) &&
      table.may_restore();
  std::vector<std::string_view> whole;
  std::size_t rows = 0;
  for (const auto& [digest, count] : counts) {
    const std::size_t left = count.stored - std::min(count.stored, count.removed);
    if (left > (restores ? most_restored_twins : 0)) {
      remove_some(table, quote_text(digest), count.removed);
    } else if (count.stored != 0) {
      whole.push_back(digest);
      rows += count.stored;
      count.twins->to_restore = left;
    }
  }
  if (whole.empty()) return;
  table.remove(fmt::format("DELETE FROM {} WHERE {} IN ('{}') LIMIT {}", table.name,
                           table.condition, fmt::join(whole, "','"), rows));
}

}  // namespace

void RowDigester::add_column(std::size_t index, const Column& column, const TableDescription& table,
                             std::size_t there, bool by_number, bool is_in_zone) {
  const TableDescription::ColumnFacts& facts = table.facts[there];
  const std::string name = quote_name(column.name);
  Part part{.index = index, .column = column, .name = name, .stored = name};
  const auto wrap = [&](std::string_view before, std::string_view after) {
    part.before.insert(0, before);
    part.after += after;
  };
  const bool is_short = facts.data_type.ends_with("char") || facts.data_type.ends_with("binary");
  using enum ColumnType;
  switch (column.type) {
    case signed_integer:
    case unsigned_integer: part.is_comparable = true; [[fallthrough]];
    case year: part.stored += "+0"; break;  // Without ZEROFILL's zeros.
    case bit: part.stored = "CAST(" + name + " AS UNSIGNED)"; break;
    // Both widen a FLOAT. MariaDB stores no -0, and adding zero loses it.
    case float32:
    case float64: wrap("", table.flavor == Flavor::mariadb ? "+0e0" : "*1e0"); break;
    case decimal:
      part.is_comparable = true;
      wrap("CAST(", fmt::format(" AS DECIMAL(65,{}))", facts.scale));
      break;
    case time: wrap("CAST(", " AS TIME(6))"); break;
    case date:
    case datetime:
    case timestamp:
      part.is_comparable = column.type != timestamp || !is_in_zone;
      if (!part.is_comparable) part.stored = utc_value_sql(name);
      wrap("CAST(", " AS DATETIME(6))");
      break;
    case uuid:
    case inet4:
    case inet6:
      part.is_comparable = true;
      part.stored = "CAST(" + name + " AS CHAR)";
      break;
    case enumeration:
    case set:
      part.form = by_number ? Form::number : Form::label;
      if (by_number) part.stored = "CAST(" + name + " AS UNSIGNED)";
      if (by_number) break;
      if (!column.charset.is_binary()) wrap("CONVERT(", " USING utf8mb4)");
      wrap("SHA2(", ",256)");
      break;
    default:
      part.is_comparable = is_short;
      part.form = facts.data_type == "json" ? Form::document : Form::bytes;
      if (part.form == Form::document) wrap("CAST(CAST(", " AS JSON) AS CHAR)");
      if (part.form == Form::bytes) part.stored = "CAST(" + name + " AS BINARY)";
      // A text that is longer than max_allowed_packet would become NULL.
      wrap(is_short ? "HEX(" : "SHA2(", is_short ? ")" : ",256)");
  }
  parts_.push_back(std::move(part));
}

std::string RowDigester::stored_sql() const {
  std::string sql{digest_head};
  for (const Part& part : parts_) {
    sql += fmt::format(",IFNULL(CAST({}{}{} AS BINARY),'-')", part.before, part.stored, part.after);
  }
  return sql.append(digest_tail);
}

void RowDigester::append_digest(Buffer& out, Row row) const {
  out.append(digest_head);
  for (const Part& part : parts_) {
    const Value& value = row[part.index];
    out.append(',');
    if (value.is_null()) {
      out.append("'-'");
      continue;
    }
    out.append(part.before);
    if (part.form == Form::number) {
      out.append(std::to_string(value.as_uint()));
    } else if (part.form == Form::bytes && part.column.type != ColumnType::json) {
      out.append("_binary");
      append_quoted(out, value.as_bytes());
    } else if (part.form == Form::document) {
      append_document(out, value.as_bytes());
    } else if (part.form == Form::label && value.as_uint() == 0) {
      out.append("''");
    } else {
      append_literal(out, part.column, value);
    }
    out.append(part.after);
  }
  out.append(digest_tail);
}

void RowFilter::add(const RowDigester& digester, Row row) {
  seen_.resize(digester.parts_.size());
  for (std::size_t i = 0; i < seen_.size(); ++i) {
    const RowDigester::Part& part = digester.parts_[i];
    const Value& value = row[part.index];
    Seen& seen = seen_[i];
    seen.has_null |= value.is_null();
    if (!part.is_comparable || value.is_null()) continue;
    if (seen.bytes <= most_listed_bytes) {
      const auto [literal, is_new] = seen.literals.insert(literal_of(part.column, value));
      if (is_new) seen.bytes += literal->size() + 1;
    }
    const ColumnType type = part.column.type;
    if (!has_order(type)) continue;
    if (seen.least.is_null() || is_below(type, value, seen.least)) seen.least = value;
    if (seen.most.is_null() || is_below(type, seen.most, value)) seen.most = value;
  }
}

std::string RowFilter::sql(const RowDigester& digester) const {
  std::string sql;
  std::size_t listed_bytes = 0;
  for (std::size_t i = 0; i < seen_.size(); ++i) {
    const RowDigester::Part& part = digester.parts_[i];
    const Seen& seen = seen_[i];
    if (!part.is_comparable) continue;
    std::vector<std::string> cases;
    if (seen.bytes <= most_listed_bytes && listed_bytes < 16 * most_listed_bytes) {
      listed_bytes += seen.bytes;
      if (!seen.literals.empty())
        cases.push_back(fmt::format("{} IN ({})", part.name, fmt::join(seen.literals, ",")));
    } else if (!seen.least.is_null()) {
      cases.push_back(fmt::format("{} BETWEEN {} AND {}", part.name,
                                  literal_of(part.column, seen.least),
                                  literal_of(part.column, seen.most)));
    } else {
      continue;
    }
    if (seen.has_null) cases.push_back(part.name + " IS NULL");
    sql += fmt::format("({}) AND ", fmt::join(cases, " OR "));
  }
  return sql;
}

void remove_twins(Connection& connection, const KeylessTable& table, std::span<Twins> all,
                  std::size_t most_bytes) {
  if (all.size() <= most_single_deletes) {
    for (const Twins& twins : all) remove_some(table, twins.digest_sql, twins.removed);
    return;
  }
  const std::size_t per_pass = most_bytes / 2 / listed_digest_bytes;
  for (std::size_t at = 0; at < all.size(); at += per_pass)
    remove_in_two_passes(connection, table, all.subspan(at, std::min(per_pass, all.size() - at)));
}

}  // namespace tailrace::mysql
