#include "connectors/mysql/sink/column_match.h"

#include <fmt/core.h>

#include "connectors/mysql/sink/bare_uuids.h"
#include "sql/projection.h"

namespace tailrace::mysql {
namespace {

bool is_integer(ColumnType type) {
  return type == ColumnType::signed_integer || type == ColumnType::unsigned_integer;
}

bool is_textual(ColumnType type) {
  return type == ColumnType::text || type == ColumnType::json || type >= ColumnType::uuid;
}

// Whether `theirs` would pad, trim or respell a value.
bool changes_values(const Column& column, const TableDescription::ColumnFacts& ours,
                    const TableDescription::ColumnFacts& theirs) {
  if (theirs.data_type == ours.data_type) return false;
  return (theirs.data_type == "json" && column.type != ColumnType::json) ||
         theirs.data_type == "binary" ||
         (theirs.data_type == "char" && column.type == ColumnType::text);
}

}  // namespace

ColumnMatch match_columns(const TableSchema& from, const TableSchema& to,
                          const TableFilter& filter) {
  ColumnMatch match;
  std::vector<std::size_t> copies(from.columns.size());
  for (const std::size_t i : kept_columns(from, filter)) {
    const std::optional<std::size_t> there = to.find(from.columns[i].name);
    if (!there) return {.missing = from.columns[i].name};
    match.pairs.push_back({i, copies[i] = *there});
  }
  match.has_same_key = std::ranges::equal(from.key, to.key, {}, [&](auto i) { return copies[i]; });
  return match;
}

bool is_of_one_kind(const Column& from, const Column& to) {
  if (is_integer(from.type)) return is_integer(to.type);
  if (!is_textual(from.type)) return from.type == to.type;
  if (from.type == ColumnType::uuid && holds_bare_uuids(to)) return true;
  const auto charset_of = [](const Column& column) {
    return column.type >= ColumnType::uuid || column.charset.is_utf8() ? "utf8"
                                                                       : column.charset.name();
  };
  return is_textual(to.type) && charset_of(from) == charset_of(to) &&
         (to.type < ColumnType::uuid || to.type == from.type);
}

std::vector<std::string> misfits(const TableDescription& from, const TableDescription& to,
                                 const TableFilter& filter, const Dialect& dialect) {
  const ColumnMatch match = match_columns(from.schema, to.schema, filter);
  if (match.missing) return {"the target's table has no column " + *match.missing};
  std::vector<std::string> found;
  if (!match.has_same_key) found.emplace_back("the target's table has another key");
  for (const auto [i, there] : match.pairs) {
    const Column& column = from.schema.columns[i];
    const auto& ours = from.facts[i];
    const auto& theirs = to.facts[there];
    const bool is_in_key = std::ranges::count(from.schema.key, i) != 0;
    if (!is_of_one_kind(column, to.schema.columns[there]) || theirs.scale < ours.scale ||
        (theirs.is_generated && !ours.is_generated) || changes_values(column, ours, theirs) ||
        (is_in_key && !ours.collation.empty() &&
         theirs.collation != dialect.collation_for(ours.collation))) {
      found.push_back(fmt::format(
          "its column {} has another type, charset or collation on the target", column.name));
    }
  }
  return found;
}

}  // namespace tailrace::mysql
