#include <fmt/core.h>

#include <algorithm>

#include "lake/table/layout.h"

namespace tailrace::lake {

RecordWriter::RecordWriter(const TableSchema& schema, OnInvalidValue on_invalid) {
  using parquet::Type;
  layout_.key.resize(schema.key.size());
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    const Column& column = schema.columns[i];
    const auto in_key = std::ranges::find(schema.key, i);
    const bool is_key = in_key != schema.key.end();
    if (column.is_hidden && is_key) {
      throw Refused{fmt::format("a table in Iceberg needs the key of {}, and the query leaves out "
                                "its column {}",
                                schema.name.text(), column.name),
                    Fix{"select that column as it is"}};
    }
    if (column.is_hidden) continue;
    sources_.push_back(
        {i, {schema, i, parquet::Typing::iceberg, on_invalid}, is_key || schema.key.empty()});
    parquet::Field field = sources_.back().writer.field();
    field.id = ++layout_.last_id;
    if (field.type == Type::float_list) field.element_id = ++layout_.last_id;
    // Iceberg takes none of these as part of an identifier.
    field.is_required = is_key && field.type != Type::float32 && field.type != Type::float64 &&
                        field.type != Type::float_list;
    if (is_key) layout_.key[in_key - schema.key.begin()] = field.id;
    layout_.fields.push_back(std::move(field));
  }
}

void RecordWriter::append(Buffer& out, Row row) {
  for (Source& source : sources_) source.writer.append(out, row[source.column]);
}

void RecordWriter::append_identity(Buffer& out, Row row) {
  for (Source& source : sources_)
    source.identifies ? source.writer.append(out, row[source.column])
                      : parquet::append_null_cell(out);
}

}  // namespace tailrace::lake
