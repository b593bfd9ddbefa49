#include "feed/cascade/cascade.h"

#include <algorithm>

#include "change/packed_row.h"

namespace tailrace {
namespace {

constexpr std::size_t most_list_bytes = 256 << 10;

std::string packed_values(std::span<const ColumnValue> values) {
  std::vector<Value> row;
  for (const ColumnValue& each : values) row.push_back(each.value);
  return pack(row);
}

std::string space_in(const Charset& charset) {
  const std::string_view name = charset.name();
  if (name == "utf32") return {"\0\0\0 ", 4};
  if (name == "utf16le") return {" \0", 2};
  return name == "utf16" || name == "ucs2" ? std::string{"\0 ", 2} : " ";
}

}  // namespace

Cascade Cascade::of(CascadeGraph::Step step, std::span<const ColumnValue> where,
                    std::span<const ColumnValue> set) {
  Cascade cascade{.step = step, .where = {packed_values(where)}, .set = packed_values(set)};
  for (const ColumnValue& each : where) cascade.columns.push_back(*each.column);
  for (const ColumnValue& each : set) cascade.set_columns.push_back(*each.column);
  return cascade;
}

std::optional<TableName> hidden_table_of(const Notice& cascade) {
  const CascadePath& path = cascade.path;
  if (!path.graph) return path.unwatched;
  if (path.link == nullptr || !cascade.where.empty()) return std::nullopt;
  const TableName& parent = path.link->key.parent;
  return path.graph->doubts().contains(parent) ? std::optional{parent} : std::nullopt;
}

std::string copied_bytes(const Column& from, const Column& to, const Value& value) {
  if (!value.has_bytes()) return "";
  std::string bytes{value.as_bytes()};
  if (to.type != ColumnType::text) return bytes;
  const std::string space = space_in(to.charset);
  if (to.declared.type == "char") {
    while (bytes.ends_with(space)) bytes.resize(bytes.size() - space.size());
  } else if (from.declared.type == "char") {
    // Where a space has one byte, InnoDB pads to as many bytes as the column has characters.
    const std::size_t length =
        std::size_t(std::max<int>(from.declared.length, int(from.declared.unlogged.length))) *
        (space.size() == 1 ? 1 : to.charset.max_bytes_per_character());
    while (bytes.size() < length) bytes += space;
  }
  return bytes;
}

void CascadeList::add(CascadeGraph::Step step, std::span<const ColumnValue> where,
                      std::span<const ColumnValue> set, bool commutes) {
  if (!commutes) open_.clear();
  if (const auto open = open_.find(step); open != open_.end()) {
    bytes_ += cascades_[open->second].where.emplace_back(packed_values(where)).size();
    return;
  }
  if (commutes) open_[step] = cascades_.size();
  const Cascade& added = cascades_.emplace_back(Cascade::of(step, where, set));
  bytes_ += added.where[0].size() + added.set.size() + (where.size() + set.size()) * sizeof(Column);
}

bool CascadeList::is_full() const { return bytes_ >= most_list_bytes; }

}  // namespace tailrace
