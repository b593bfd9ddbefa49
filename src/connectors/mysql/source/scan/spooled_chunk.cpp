#include "connectors/mysql/source/scan/spooled_chunk.h"

#include "base/text/text.h"
#include "change/packed_row.h"
#include "connectors/mysql/client/json_types.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {

SpooledChunk::SpooledChunk(const TableDefinition& table, const TableFilter& filter)
    : draft_{.name = table.name, .key = table.key, .flavor = table.flavor},
      values_(table.columns.size()) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const ColumnDefinition& each = table.columns[i];
    draft_.columns.push_back(each.column);
    is_wanted_.push_back(!filter.skips(table.name, each.column.name));
    if (is_wanted_[i] && !each.doubtful_labels.empty()) doubtful_.emplace_back(i, each);
    if (is_wanted_[i] && filter.keeps_json_types && each.logged_as == FieldType::json)
      documents_.emplace_back(i, Buffer{});
  }
}

std::string SpooledChunk::select_list(bool is_in_zone, const JsonShapes& shapes) const {
  std::vector<std::string> list;
  for (const Column& column : draft_.columns) {
    list.push_back(is_wanted_[list.size()] ? select_sql(column, is_in_zone) : "NULL");
  }
  for (const auto& [index, definition] : doubtful_) {
    list.push_back(label_text_sql(definition.column, quote_name(definition.column.name)));
  }
  for (const auto& [index, marked] : documents_)
    list.push_back(shapes.types_sql(index, quote_name(draft_.columns[index].name)));
  return join(list, ", ");
}

// A record is a packed row.
void SpooledChunk::add(const Fields& fields) {
  contents_.clear();
  for (std::size_t i = 0; i < values_.size(); ++i) {
    values_[i] = fields.is_null(i) ? Value{} : parse_selected(draft_.columns[i], fields[i]);
  }
  std::size_t field = values_.size();
  for (auto& [index, definition] : doubtful_) {
    if (!settle_labels(definition, values_[index].as_uint(), fields[field++])) {
      throw DecodeError{"the labels of column " + definition.column.name + " cannot be told apart",
                        Fix{"leave it out with exclude_columns"}};
    }
  }
  for (auto& [index, marked] : documents_) {
    const Bytes types = fields[field++];
    if (values_[index].is_null()) continue;
    marked.clear();
    append_marked_json(marked, values_[index].as_bytes(), types);
    values_[index] = Value::of_bytes(marked.view());
  }
  for (const Value& value : values_) {
    if (value.has_bytes()) contents_.append(value.as_bytes());
  }
  spool_.append({reinterpret_cast<const char*>(values_.data()), values_.size() * sizeof(Value)},
                contents_.view());
  ++rows;
}

void SpooledChunk::finish(const SchemaPtr& last) {
  for (auto& [index, definition] : doubtful_) draft_.columns[index] = std::move(definition.column);
  schema = last && *last == draft_ ? last : std::make_shared<const TableSchema>(std::move(draft_));
  bytes = spool_.size();
}

std::optional<Row> SpooledChunk::next() {
  const std::optional<Bytes> record = spool_.next();
  if (!record) return std::nullopt;
  unpack(*record, values_);
  return values_;
}

}  // namespace tailrace::mysql
