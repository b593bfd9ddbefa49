#include "connectors/mysql/source/schema/map_check.h"

#include <algorithm>

#include <fmt/format.h>

namespace tailrace::mysql {
namespace {

// As MappedColumn::width, where the declaration tells it.
std::optional<std::size_t> mapped_width(const DeclaredColumn& column, Flavor flavor) {
  if (column.blob_size() != 0) return column.blob_size();
  if (column.is_string()) return column.length * column.bytes_per_character(flavor);
  if (column.type == "decimal" || column.type == "bit") return column.length;
  return column.has_labels() ? std::optional{column.label_bytes()} : std::nullopt;
}

bool fits_map(const DeclaredColumn& column, const ColumnDefinition& defined,
              const binlog::MappedColumn& mapped, Flavor flavor) {
  const bool has_scale = column.type == "decimal" || column.type.find("time") != std::string::npos;
  const bool is_integer = column.type.ends_with("int") && !column.is_geometry();
  // A compressed value has a byte in front.
  const std::size_t width = mapped.width - (mapped.compressed && column.blob_size() == 0 ? 1 : 0);
  return mapped.type == defined.logged_as && mapped.is_nullable != column.not_null &&
         mapped_width(column, flavor).value_or(width) == width &&
         (!has_scale || mapped.scale == column.scale) &&
         (!is_integer || mapped.is_unsigned.value_or(column.is_unsigned) == column.is_unsigned) &&
         (!column.is_string() || !mapped.charset ||
          mapped.charset->name() == (column.is_text() ? column.charset : "binary")) &&
         (mapped.name.empty() || mapped.name == column.name);
}

}  // namespace

std::optional<std::string> find_difference(const TableDefinition& table,
                                           const binlog::TableMap& map) {
  const DeclaredTable& declared = *table.declared;
  const std::size_t count = declared.columns.size();
  const bool has_hidden_period = !table.row_end.empty() && declared.find(table.row_end) == nullptr;
  const std::size_t least = count + (has_hidden_period ? 2 : 0);
  const auto unnamed = static_cast<std::size_t>(std::ranges::count_if(
      map.columns,
      [](const binlog::MappedColumn& each) { return each.name.starts_with("!hidden!"); }));
  if (map.columns.size() < least || map.columns.size() > least + table.hash_keys + unnamed) {
    return fmt::format("the rows have {} columns, not {}", map.columns.size(), least);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!fits_map(declared.columns[i], table.columns[i], map.columns[i], table.flavor)) {
      return fmt::format("column {} ({}) has another type in the rows", i + 1,
                         declared.columns[i].name);
    }
  }
  return std::nullopt;
}

// MariaDB's map has only the bytes of a column. Of the charsets with four for each character, no
// database has another than utf8mb4 as its default: a client cannot even connect in those.
std::optional<DeclaredTable> with_mapped_charset(DeclaredTable table, const binlog::TableMap& map) {
  std::string charset;
  for (std::size_t i = 0; i < std::min(table.columns.size(), map.columns.size()); ++i) {
    const DeclaredColumn& column = table.columns[i];
    const binlog::MappedColumn& mapped = map.columns[i];
    if (!column.is_text() || !column.charset.empty()) continue;
    if (column.length != 0 && mapped.width == 4 * column.length) charset = "utf8mb4";
    if (mapped.charset) charset = mapped.charset->name();
  }
  if (charset.empty() || charset == "binary") return std::nullopt;
  if (table.charset.empty()) table.charset = charset;
  for (DeclaredColumn& column : table.columns) {
    if (!column.charset.empty() || (!column.is_text() && !column.has_labels())) continue;
    column.charset = charset;
    std::erase_if(column.doubtful_labels, [&](std::size_t i) {
      return charset == "utf8mb4" && column.labels[i].find('?') == std::string::npos;
    });
  }
  return table;
}

}  // namespace tailrace::mysql
