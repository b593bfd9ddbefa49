#include "sql/projection.h"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace {

std::vector<std::size_t> kept_columns(const TableSchema& schema, const TableFilter& filter) {
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    const std::string& name = schema.columns[i].name;
    if (!filter.excludes(schema.name, name)) {
      kept.push_back(i);
    } else if (std::ranges::count(schema.key, i) != 0) {
      throw Error{fmt::format("exclude_columns matches {}.{}, which is part of the table's key",
                              schema.name.text(), name),
                  Fix{"narrow the pattern, or leave the table out with exclude_tables"}};
    }
  }
  return kept;
}

Projection::Projection(SchemaPtr schema, const TableFilter& filter)
    : kept_{kept_columns(*schema, filter)}, values_(2 * kept_.size()) {
  if (kept_.size() != schema->columns.size()) {
    TableSchema narrow = *schema;
    narrow.columns.clear();
    for (const std::size_t i : kept_) narrow.columns.push_back(schema->columns[i]);
    for (std::size_t& part : narrow.key) part = std::ranges::find(kept_, part) - kept_.begin();
    schema = std::make_shared<const TableSchema>(std::move(narrow));
  }
  projected_.schema = std::move(schema);
}

const Change& Projection::project(const Change& row) {
  const auto keep = [&](Row image, std::size_t room) -> Row {
    if (image.empty() || image.size() == kept_.size()) return image;
    for (std::size_t i = 0; i < kept_.size(); ++i) values_[room + i] = image[kept_[i]];
    return Row{values_}.subspan(room, kept_.size());
  };
  projected_.kind = row.kind;
  projected_.before = keep(row.before, 0);
  projected_.after = keep(row.after, kept_.size());
  projected_.is_half_of_update = row.is_half_of_update;
  projected_.image_number = row.image_number;
  projected_.origin = row.origin;
  return projected_;
}

}  // namespace tailrace
