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
  // In UTF-16 and its like, a space is more than one byte.
  if (to.type != ColumnType::text || to.charset.first_character_bytes("    ") != 1) return bytes;
  if (to.declared.type == "char") {
    bytes.erase(bytes.find_last_not_of(' ') + 1);
  } else if (from.declared.type == "char") {
    const std::size_t length =
        std::max<int>(from.declared.length, int(from.declared.unlogged.length));
    bytes.resize(std::max(bytes.size(), length), ' ');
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
