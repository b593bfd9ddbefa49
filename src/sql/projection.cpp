#include "sql/projection.h"

#include <fmt/core.h>

#include <algorithm>

#include "change/text/column_text.h"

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

Projection::Projection(SchemaPtr schema, const TableFilter& filter) {
  const std::vector<std::size_t> kept = kept_columns(*schema, filter);
  for (const std::size_t i : kept) bound_.sources.push_back({i});
  values_.resize(2 * kept.size());
  keeps_columns_ = kept.size() == schema->columns.size();
  if (!keeps_columns_) {
    TableSchema narrow = *schema;
    narrow.columns.clear();
    for (const std::size_t i : kept) narrow.columns.push_back(schema->columns[i]);
    for (std::size_t& part : narrow.key) part = std::ranges::find(kept, part) - kept.begin();
    schema = std::make_shared<const TableSchema>(std::move(narrow));
  }
  projected_.schema = std::move(schema);
}

Projection::Projection(BoundTransform bound, Needs needs)
    : bound_{std::move(bound)}, needs_{needs}, values_(2 * bound_.sources.size()) {
  const TableSchema& schema = *(projected_.schema = bound_.schema);
  keeps_columns_ = schema.columns.size() == bound_.from->columns.size();
  for (std::size_t i = 0; i < schema.columns.size(); ++i) {
    keeps_columns_ &= !bound_.sources[i].eval && bound_.sources[i].column == i;
    is_in_bare_.push_back(schema.columns[i].is_of_event || std::ranges::count(schema.key, i) != 0);
  }
  // Only all of its values tell which row has gone.
  needs_.before_images |= schema.key.empty();
}

bool Projection::passes(const sql::Frame& frame) const {
  return std::ranges::all_of(bound_.conditions, [&](const sql::Eval& condition) {
    const Value truth = condition(frame);
    return !truth.is_null() && truth.as_uint() != 0;
  });
}

bool Projection::judge(const Change& row, const sql::Frame& event) {
  using enum Change::Kind;
  if (bound_.is_of_events) {
    projected_.is_half_of_update = false;
    return passes(event);
  }
  const bool is_update =
      row.kind == update || (row.is_half_of_update && !row.before.empty() && !row.after.empty());
  if (!is_update) return passes(event);
  const bool was = passes({row.before});
  const bool is = passes({row.after});
  // Some sinks leave the first half of an update to the second.
  projected_.is_half_of_update &= was && is;
  if (row.kind == update && was != is) projected_.kind = is ? insert : remove;
  return row.kind == update ? was || is : row.kind == insert ? is : was;
}

Row Projection::image_of(const sql::Frame& frame, std::size_t room, bool is_whole) {
  if (frame.row.empty() || keeps_columns_) return frame.row;
  Value* const image = values_.data() + room;
  const std::size_t size = bound_.sources.size();
  for (std::size_t i = 0; i < size; ++i) {
    const auto& [column, eval] = bound_.sources[i];
    try {
      image[i] = !eval ? frame.row[column] : is_whole || is_in_bare_[i] ? eval(frame) : Value{};
    } catch (const DecodeError& error) {
      throw_for_column(bound_.schema->name, bound_.schema->columns[i], error);
    }
  }
  return {image, size};
}

const Change* Projection::project(const Change& row, Timestamp time) {
  using enum Change::Kind;
  constexpr std::string_view operations[] = {"insert", "update", "delete"};
  sql::Frame frame{row.keyed_row(), row.kind == insert ? Row{} : row.before,
                   needs_.tells_updates || row.kind == remove
                       ? operations[static_cast<int>(row.kind)]
                       : "upsert",
                   time};
  projected_.kind = row.kind;
  projected_.is_half_of_update = row.is_half_of_update;
  if (bound_.dialect != nullptr) bound_.dialect->next_row();
  if (!bound_.conditions.empty() && !judge(row, frame)) return nullptr;

  const bool is_half = projected_.is_half_of_update;
  frame.row = projected_.kind != remove || is_half ? row.after : Row{};
  projected_.after = image_of(frame, bound_.sources.size(), true);
  frame.row = projected_.kind != insert || is_half ? row.before : Row{};
  projected_.before = projected_.kind == update && !needs_.before_images
                          ? projected_.after
                          : image_of(frame, 0, needs_.before_images);
  projected_.image_number = row.image_number;
  projected_.origin = row.origin;
  return &projected_;
}

}  // namespace tailrace
