#include "connectors/mysql/sink/row_key.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/literals.h"

namespace tailrace::mysql {
namespace {

// Two labels can be equal under the collation, and a server would find only the first by its text.
std::optional<std::uint64_t> number_of_labels(const Column& column, std::string_view literal) {
  if (!literal.ends_with('\'')) return std::nullopt;
  const bool is_set = column.type == ColumnType::set;
  const std::string text = take_quoted(literal);
  std::uint64_t number = 0;
  for (const std::string_view label : is_set ? split(text, ',') : std::vector{Bytes{text}}) {
    const auto found = std::ranges::find(column.labels, label);
    if (found == column.labels.end()) return std::nullopt;
    const auto index = static_cast<std::uint64_t>(found - column.labels.begin());
    number |= is_set ? std::uint64_t{1} << index : index + 1;
  }
  // A SET compares as a signed number.
  return number <= INT64_MAX ? std::optional{number} : std::nullopt;
}

}  // namespace

std::string_view take_literal(std::string_view& list) {
  std::size_t end = 0;
  int depth = 0;
  for (bool is_quoted = false; end < list.size(); ++end) {
    const char c = list[end];
    if (c == '\'') is_quoted = !is_quoted;
    if (c == '\\') ++end;
    if (is_quoted) continue;
    if (c == ',' && depth == 0) break;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
  }
  const std::string_view literal = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return literal;
}

void append_key(Buffer& out, const TableSchema& schema, Row row) {
  for (std::size_t i = 0; i < schema.columns.size() && schema.key.empty(); ++i) {
    if (i != 0) out.append(',');
    append_literal(out, schema.columns[i], row[i]);
  }
  for (const std::size_t& index : schema.key) {
    if (&index != schema.key.data()) out.append(',');
    append_literal(out, schema.columns[index], row[index]);
  }
}

KeyMatcher::KeyMatcher(const TableDescription& table, bool is_in_zone) {
  for (const std::size_t index : table.schema.key) {
    const Column& column = table.schema.columns[index];
    Form form = is_in_zone && column.type == ColumnType::timestamp ? Form::instant : Form::literal;
    if (!column.labels.empty())
      form = table.facts[index].has_doubtful_labels ? Form::label : Form::label_number;
    parts_.push_back({column, quote_name(column.name), form});
  }
}

std::string KeyMatcher::equals(std::size_t part, std::string_view literal) const {
  const auto& [column, name, form] = parts_[part];
  if (form == Form::instant)
    return compare_instant_sql(name, '=', parse_selected(column, take_quoted(literal)).as_civil());
  const auto number = form == Form::label_number ? number_of_labels(column, literal) : std::nullopt;
  return name + "=" + (number ? std::to_string(*number) : std::string{literal});
}

std::string KeyMatcher::matching(std::span<const std::string_view> keys) const {
  if (parts_.size() == 1 && parts_[0].form == Form::literal)
    return fmt::format("{} IN ({})", parts_[0].name, fmt::join(keys, ","));
  std::string sql;
  for (std::string_view key : keys) {
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      sql += part != 0 ? " AND " : sql.empty() ? "(" : " OR ";
      sql += equals(part, take_literal(key));
    }
  }
  return sql + ")";
}

}  // namespace tailrace::mysql
