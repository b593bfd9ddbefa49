// What becomes of a table's keys when their columns change.
#include <algorithm>

#include "connectors/mysql/ddl/schema/edit_rules.h"

namespace tailrace::mysql {
namespace {

unsigned width_of(const DeclaredColumn& column, Flavor flavor) {
  const std::optional<Charset> charset = Charset::named(column.charset, flavor);
  return charset ? charset->max_bytes_per_character() : 1;
}

// How much of the column an index holds, in characters.
unsigned key_length(const DeclaredColumn& column, Flavor flavor) {
  constexpr std::pair<std::string_view, unsigned> fixed[] = {
      {"tinyint", 1}, {"smallint", 2}, {"mediumint", 3}, {"int", 4},       {"bigint", 8},
      {"year", 1},    {"date", 3},     {"inet4", 4},     {"inet6", 16},    {"uuid", 16},
      {"float", 4},   {"double", 8},   {"time", 3},      {"timestamp", 4}, {"datetime", 5}};
  for (const auto& [type, bytes] : fixed) {
    if (type == column.type)
      return bytes + (type.find("time") != std::string_view::npos ? (column.scale + 1) / 2 : 0);
  }
  const auto packed = [](unsigned digits) { return digits / 9 * 4 + (digits % 9 + 1) / 2; };
  if (column.type == "decimal") return packed(column.length - column.scale) + packed(column.scale);
  if (column.type == "bit") return (column.length + 7) / 8;
  return column.has_labels() ? column.label_bytes() / width_of(column, flavor) : column.length;
}

// Of the longest value of an ENUM or a SET.
std::size_t label_characters(const DeclaredColumn& column) {
  std::size_t longest = 0;
  std::size_t all = column.labels.size() - 1;
  for (const std::string& label : column.labels) {
    const std::size_t size =
        std::ranges::count_if(label, [](char byte) { return (byte & 0xc0) != 0x80; });
    longest = std::max(longest, size);
    all += size;
  }
  return column.type == "set" ? all : longest;
}

// An index takes the first column that had its column's name, or that is new and has it now.
const DeclaredColumn* indexed_successor(const DeclaredColumn& old, unsigned last_old_id,
                                        const DeclaredTable& after) {
  const auto found = std::ranges::find_if(after.columns, [&](const DeclaredColumn& column) {
    return column.id == old.id || (column.id > last_old_id && is_same_name(column.name, old.name));
  });
  return found == after.columns.end() ? nullptr : &*found;
}

// False if its column is gone. The old length stays as a prefix where the server does not see that
// it was the whole column.
bool follow_part(const DeclaredTable& before, const DeclaredTable& after,
                 DeclaredIndex::Part& part) {
  const DeclaredColumn* old = before.find(part.column);
  if (old == nullptr) return part.column.empty();
  const DeclaredColumn* now = indexed_successor(*old, before.last_id, after);
  if (now == nullptr) return false;
  const unsigned length = key_length(*old, after.flavor);
  const bool was_label =
      after.flavor == Flavor::mysql && old->has_labels() && label_characters(*old) != length;
  const bool takes_prefix = after.flavor == Flavor::mysql || now->is_string() ||
                            now->blob_size() != 0 || now->is_geometry();
  if (part.prefix == 0 && takes_prefix && (now->id != old->id || (was_label && now->is_string())))
    part.prefix = length;
  part.column = now->name;
  return true;
}

}  // namespace

bool follow_columns(const DeclaredTable& before, const TableName& name, DeclaredTable& after) {
  for (DeclaredIndex& index : after.indexes) {
    std::vector<DeclaredIndex::Part> parts;
    for (DeclaredIndex::Part& part : index.parts) {
      if (follow_part(before, after, part)) parts.push_back(std::move(part));
    }
    index.parts = std::move(parts);
    index.is_hash &= index.kind != DeclaredIndex::Kind::unique;  // Its length decides anew.
  }
  std::erase_if(after.indexes, [](const DeclaredIndex& index) { return index.parts.empty(); });

  const auto follow = [&](std::vector<std::string>& columns) {
    for (std::string& column : columns) {
      const DeclaredColumn* old = before.find(column);
      const auto same =
          std::ranges::find(after.columns, old != nullptr ? old->id : 0, &DeclaredColumn::id);
      if (same != after.columns.end()) column = same->name;
    }
  };
  for (ForeignKey& key : after.foreign_keys) {
    follow(key.columns);
    if (key.parent == name) follow(key.parent_columns);
  }

  return std::ranges::any_of(before.key(), [&](std::size_t i) {
    const DeclaredColumn* now = indexed_successor(before.columns[i], before.last_id, after);
    return now == nullptr || (!now->not_null && !has_named(before.indexes, "PRIMARY"));
  });
}

}  // namespace tailrace::mysql
