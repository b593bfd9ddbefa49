#include "source/mysql/scan/key_order.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include "base/text.h"
#include "source/mysql/scan/selected_value.h"
#include "source/mysql/sql_text.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_labels_listed = 1000;

std::string key_text(const std::optional<Key>& key) {
  std::string text;
  for (const std::string& part : key.value_or(Key{})) text += to_hex(part) + ",";
  return text;
}

std::optional<Key> parse_key(std::string_view text, std::size_t parts) {
  if (text.empty()) return std::nullopt;
  Key key;
  for (const std::string_view hex : split(text.substr(0, text.size() - 1), ',')) {
    if (auto part = from_hex(hex)) key.push_back(std::move(*part));
  }
  if (key.size() != parts) throw Error{"the checkpoint's record of a scan is corrupt"};
  return key;
}

}  // namespace

const Column& KeyOrder::column(std::size_t part) const {
  return table_.definition.columns[table_.key[part].column].column;
}

std::string KeyOrder::key_columns() const {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < table_.key.size(); ++i) columns.push_back(select_sql(column(i)));
  return join(columns, ", ");
}

std::string KeyOrder::equals(std::size_t part, const Key& key) const {
  return quote_name(column(part).name) + " = " +
         literal_sql(column(part), table_.key[part].charset, key[part]);
}

std::string KeyOrder::beyond(std::size_t part, const Key& key, bool later) const {
  const Column& of = column(part);
  const std::string name = quote_name(of.name);
  const bool greater = later != table_.key[part].descending;
  const std::string literal = literal_sql(of, table_.key[part].charset, key[part]);
  // An index on an ENUM serves only for equality.
  if (of.type == ColumnType::enumeration && of.labels.size() <= most_labels_listed) {
    const std::uint64_t bound = parse_selected(of, key[part]).as_uint();
    std::vector<std::string> values;
    for (std::uint64_t value = 0; value <= of.labels.size(); ++value) {
      if (greater ? value > bound : value < bound) values.push_back(std::to_string(value));
    }
    return values.empty() ? "FALSE" : name + " IN (" + join(values, ", ") + ")";
  }
  // A SET compares as a signed number, but is ordered as an unsigned one.
  const bool wide_set = of.type == ColumnType::set && of.labels.size() == 64;
  return fmt::format("{} {} {}", wide_set ? select_sql(of) : name, greater ? '>' : '<', literal);
}

// The keys after `key`, or else those up to it. A row comparison, `(a, b) > (x, y)`, would be
// shorter, but reads the index from its start.
std::string KeyOrder::compare(const Key& key, bool later) const {
  std::vector<std::string> cases;
  std::string same_so_far;
  for (std::size_t part = 0; part < key.size(); ++part) {
    cases.push_back(same_so_far + beyond(part, key, later));
    same_so_far += equals(part, key) + " AND ";
  }
  if (!later) cases.push_back(same_so_far + "TRUE");
  return "(" + join(cases, " OR ") + ")";
}

std::string KeyOrder::rows_in(const KeyRange& range, bool backwards) const {
  const std::string table = quote_name(table_.definition.name);
  std::vector<std::string> order;
  for (std::size_t i = 0; i < table_.key.size(); ++i) {
    order.push_back("t." + quote_name(column(i).name) +
                    (table_.key[i].descending != backwards ? " DESC" : ""));
  }
  return fmt::format(" FROM {} AS t FORCE INDEX ({}) WHERE {} AND {} ORDER BY {}", table,
                     quote_name(table_.key_index),
                     range.after ? compare(*range.after, true) : "TRUE",
                     range.through ? compare(*range.through, false) : "TRUE", join(order, ", "));
}

std::string KeyOrder::mark() const {
  std::uint32_t crc = 0;
  for (const KeyPart& part : table_.key) {
    crc = libdeflate_crc32(crc, part.ordering.c_str(), part.ordering.size() + 1);
  }
  return fmt::format("{:08x}", crc);
}

// MARK/AFTER/THROUGH, where a key is each of its parts in hex, followed by a comma.
std::string KeyOrder::cursor_of(const KeyRange& range) const {
  return mark() + "/" + key_text(range.after) + "/" + key_text(range.through);
}

std::optional<KeyRange> KeyOrder::range_of(std::string_view cursor) const {
  if (cursor.empty()) return KeyRange{};
  const std::vector<std::string_view> parts = split(cursor, '/');
  if (parts.size() != 3 || parts[0] != mark()) return std::nullopt;
  return KeyRange{parse_key(parts[1], table_.key.size()), parse_key(parts[2], table_.key.size())};
}

}  // namespace tailrace::mysql
