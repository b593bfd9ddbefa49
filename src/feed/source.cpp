#include "feed/source.h"

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {

std::optional<TableDescription> Source::describe_table(const TableName& table) {
  throw Error{name() + " cannot say how " + table.text() + " is defined",
              Fix{"give a MySQL or MariaDB server as the source"}};
}

std::string Source::evaluate(const std::string& /*expression*/) {
  throw Error{"only a server can say what this expression gives, and " + name() + " is none",
              Fix{"give the server as the source, with these files as its --archive"}};
}

SchemaPtr with_unlogged_facts(TableSchema schema, Source& source) {
  if (const SchemaPtr today = source.schema(schema.name)) {
    for (Column& column : schema.columns) {
      const auto same = std::ranges::find(today->columns, column.name, &Column::name);
      if (same == today->columns.end() || same->type != column.type) continue;
      column.declared.unlogged = same->declared.unlogged;
    }
  }
  return std::make_shared<const TableSchema>(std::move(schema));
}

WallTime time_of(const PositionSpec& spec, Source& source) {
  const auto* relative = std::get_if<FromNow>(&spec);
  return relative != nullptr ? source.time() + relative->offset : std::get<WallTime>(spec);
}

std::vector<SourceType>& source_types() {
  static std::vector<SourceType> types;
  return types;
}

const SourceType* source_type_of(std::string_view text) {
  const std::string scheme = lower_case(cut(trim_typed(text), ':').before);
  for (const SourceType& type : source_types()) {
    if (std::ranges::count(type.schemes, scheme) != 0) return &type;
  }
  return nullptr;
}

std::unique_ptr<Source> open_source(const std::string& text, const SourceOptions& options) {
  const SourceType* type = text.find("://") != std::string::npos ? source_type_of(text) : nullptr;
  return (type != nullptr ? *type : source_types().at(0)).open(text, options);
}

}  // namespace tailrace
