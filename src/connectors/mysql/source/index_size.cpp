#include "connectors/mysql/source/index_size.h"

#include <algorithm>
#include <cmath>

#include "base/text/text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/table_catalog.h"

namespace tailrace::mysql {
namespace {

// What the index adds to each entry, to a row's entry besides, and to each value.
constexpr double entry_overhead_bytes = 4;
constexpr double row_overhead_bytes = 2;
constexpr double value_overhead_bytes = 2;
constexpr double row_digest_bytes = 16;
// InnoDB's share of AVG_ROW_LENGTH.
constexpr double innodb_row_bytes = 20;
constexpr double innodb_page_fill = 0.85;
// Strings share what is left of a row by their limits, and no limit counts for more than this.
constexpr double widest_share_bytes = 1000;

double statistic_of(const std::string& text) { return parse_number<double>(text).value_or(0); }

struct ValueSize {
  double bytes = 0;
  bool is_text = false;
};

// The average, by column.
std::map<std::string, ValueSize> value_sizes(Connection& server, const TableName& table,
                                             double rows, double row_bytes) {
  std::map<std::string, ValueSize> sizes;
  std::map<std::string, double> limits;
  double left = row_bytes * innodb_page_fill - innodb_row_bytes;
  double shares = 0;
  for (const auto& column :
       server.query("SELECT COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, COLLATION_NAME" +
                    from_catalog("COLUMNS", table))) {
    const std::string name = fold_case(column[0]);
    const std::string& type = column[1];
    const double limit = type == "json" ? UINT32_MAX : statistic_of(column[2]);
    ValueSize& size = sizes[name] = {8, !column[3].empty()};
    if (type == "tinyint" || type == "enum" || type == "set") {
      size = {1};
    } else if (type.ends_with("int")) {
      size.bytes = std::ceil(std::log2(rows + 2) / 8);  // As in a counter.
    } else if (type == "char" || type == "binary" || type == "uuid") {
      size.bytes = type == "uuid" ? 16 : limit;
    } else if (limit != 0) {
      shares += std::min(limits[name] = limit, widest_share_bytes);
      continue;
    }
    left -= type == "int" ? 4 : type == "bigint" ? 8 : size.bytes;
  }
  for (const auto& [name, limit] : limits)
    sizes[name].bytes = std::clamp(left * std::min(limit, widest_share_bytes) / shares, 1.0, limit);
  return sizes;
}

}  // namespace

IndexSize estimate_index(Connection& server, const std::map<TableName, IndexedColumns>& tables) {
  IndexSize total;
  for (const auto& [name, table] : tables) {
    const Rows found =
        server.query("SELECT TABLE_ROWS, AVG_ROW_LENGTH" + from_catalog("TABLES", name));
    const double rows = found.empty() ? 0 : statistic_of(found[0][0]);
    if (rows == 0) continue;
    auto sizes = value_sizes(server, name, rows, statistic_of(found[0][1]));
    // A link has the weights of text, which take about two bytes for a character.
    const auto bytes_of = [&](const auto& columns, double per_character = 1) {
      double bytes = 0;
      for (const std::string& column : columns) {
        const ValueSize& size = sizes[column];
        bytes += value_overhead_bytes + size.bytes * (size.is_text ? per_character : 1);
      }
      return bytes;
    };

    const double entry =
        entry_overhead_bytes + (table.key.empty() ? row_digest_bytes : bytes_of(table.key));
    double fixed = entry + row_overhead_bytes;
    std::set<std::string> needed = table.referenced;
    needed.insert(table.key.begin(), table.key.end());
    for (const std::vector<std::string>& link : table.links) {
      needed.insert(link.begin(), link.end());
      fixed += entry + bytes_of(link, 2);
    }
    std::vector<std::string> all;
    for (const auto& [column, size] : sizes) all.push_back(column);
    const auto table_bytes = [&](bool needs_whole_rows) {
      const bool is_whole = table.is_sent && (table.key.empty() || needs_whole_rows);
      return rows * (fixed + (is_whole ? bytes_of(all) : bytes_of(needed)));
    };
    total.rows += rows;
    total.bytes += table_bytes(table.is_updated);
    total.bytes_with_old_rows += table_bytes(true);
  }
  return total;
}

}  // namespace tailrace::mysql
