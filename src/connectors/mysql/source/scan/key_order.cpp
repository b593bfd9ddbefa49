#include "connectors/mysql/source/scan/key_order.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <numeric>

#include "base/text/text.h"
#include "connectors/mysql/client/selected_value.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/client/versioning.h"

namespace tailrace::mysql {
namespace {

// A wider SET is asked which of its values it has.
constexpr std::size_t most_set_labels_counted = 10;
// Past this, the servers give up on an index for want of memory.
constexpr std::size_t most_numbers_listed = 10'000;
constexpr std::size_t long_list_numbers = 100;
// MariaDB turns a longer list into a join.
constexpr std::size_t numbers_per_list = 500;

// A SET compares as a signed number, but is ordered as an unsigned one.
bool is_negative(std::uint64_t number) { return number > INT64_MAX; }

std::string any_of_sql(const std::string& name, std::span<const std::uint64_t> numbers) {
  std::vector<std::string> lists;
  while (!numbers.empty()) {
    const auto listed = numbers.first(std::min(numbers.size(), numbers_per_list));
    const std::vector<std::int64_t> some{listed.begin(), listed.end()};
    lists.push_back(fmt::format("{} IN ({})", name, fmt::join(some, ", ")));
    numbers = numbers.subspan(some.size());
  }
  return "(" + join(lists, " OR ") + ")";
}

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

// MySQL misreads a list that has numbers of both signs. So where the key begins with a SET of 64, a
// range within one sign lists only that sign's numbers, and the one range across them has no list.
std::optional<bool> KeyOrder::begins_negative(const std::optional<Key>& key) const {
  if (!key || column(0).type != ColumnType::set || column(0).labels.size() < 64)
    return std::nullopt;
  return is_negative(parse_selected(column(0), key->front()).as_uint());
}

std::string KeyOrder::relate(std::size_t part, char relation, const Key& key,
                             bool is_in_zone) const {
  const Column& of = column(part);
  std::string name = quote_name(of.name);
  if (of.type == ColumnType::timestamp && is_in_zone)
    return compare_instant_sql(name, relation, parse_selected(of, key[part]).as_civil());
  if (of.type == ColumnType::set) {
    const std::uint64_t number = parse_selected(of, key[part]).as_uint();
    if (relation == '=' && (!is_negative(number) || (part == 0 && lists_negative_)))
      return fmt::format("{} = {}", name, static_cast<std::int64_t>(number));
    name = select_sql(of);
  }
  return fmt::format("{} {} {}", name, relation,
                     literal_sql(of, table_.key[part].charset, key[part]));
}

// An index on an ENUM or a SET serves only for equality, so a range of them is a list. These are
// the numbers to choose it from, or nothing if no list will do.
std::optional<KeyOrder::Numbers> KeyOrder::label_numbers(std::size_t part, const Key& key) {
  const std::size_t labels = column(part).labels.size();
  const bool is_set = column(part).type == ColumnType::set;
  Numbers numbers;
  if (!is_set || labels <= most_set_labels_counted) {
    numbers.resize(is_set ? std::size_t{1} << labels : labels + 1);
    std::iota(numbers.begin(), numbers.end(), std::uint64_t{0});
  } else if (reads_ == Reads::committed) {
    numbers = present_labels(part, key);
  } else {
    return std::nullopt;  // A locking read must also wait for values that nothing can see yet.
  }
  if (numbers.size() > most_numbers_listed) return std::nullopt;
  if (part == 0 && lists_negative_) {
    std::erase_if(numbers,
                  [&](std::uint64_t each) { return is_negative(each) != lists_negative_; });
  } else if (std::ranges::any_of(numbers, is_negative)) {
    return std::nullopt;
  }
  return numbers;
}

// The server skips through the index for this, with one read for each value.
const KeyOrder::Numbers& KeyOrder::present_labels(std::size_t part, const Key& key) {
  const auto [entry, is_new] =
      present_.try_emplace(Key{key.begin(), key.begin() + static_cast<std::ptrdiff_t>(part)});
  Numbers& numbers = entry->second;
  if (!is_new) return numbers;
  std::string same = "TRUE";
  std::string groups;
  for (std::size_t i = 0; i < part; ++i) {
    same += " AND " + relate(i, '=', key, false);
    groups += quote_name(column(i).name) + ", ";
  }
  const Column& of = column(part);
  connection_.for_each_row(
      fmt::format("SELECT {}{} WHERE {} GROUP BY {}{} LIMIT {}", select_sql(of), from(), same,
                  groups, quote_name(of.name), most_numbers_listed + 1),
      [&](const Fields& row) { numbers.push_back(parse_selected(of, row[0]).as_uint()); });
  return numbers;
}

// A condition for the values past `key` in this part. Nothing if there are none.
std::optional<std::string> KeyOrder::beyond(std::size_t part, const Key& key, bool later,
                                            bool is_in_zone) {
  const Column& of = column(part);
  const bool greater = later != table_.key[part].descending;
  std::optional<Numbers> numbers = of.labels.empty() ? std::nullopt : label_numbers(part, key);
  if (!numbers) return relate(part, greater ? '>' : '<', key, is_in_zone);
  const std::uint64_t own = parse_selected(of, key[part]).as_uint();
  std::erase_if(*numbers, [&](std::uint64_t each) { return greater ? each <= own : each >= own; });
  if (numbers->empty()) return std::nullopt;
  // For a long list, MySQL would guess at the rows, and then read the index from its start.
  if (numbers->size() >= long_list_numbers)
    connection_.execute("SET eq_range_index_dive_limit = 0");
  has_list_ = true;
  return any_of_sql(quote_name(of.name), *numbers);
}

// The keys after `key`, or else those up to it. A row comparison, `(a, b) > (x, y)`, would be
// shorter, but reads the index from its start.
KeyOrder::Bound KeyOrder::bound(const std::optional<Key>& key, std::size_t first_part, bool later,
                                bool is_in_zone) {
  Bound result{.fixed_parts = first_part};
  if (!key) return result;
  std::vector<std::string> cases;
  std::string same_so_far;
  for (std::size_t part = first_part; part < key->size(); ++part) {
    if (const auto rest = beyond(part, *key, later, is_in_zone))
      cases.push_back(same_so_far + *rest);
    if (cases.empty()) ++result.fixed_parts;
    same_so_far += relate(part, '=', *key, is_in_zone) + " AND ";
  }
  if (!later) cases.push_back(same_so_far + "TRUE");
  result.sql = cases.empty() ? "FALSE" : "(" + join(cases, " OR ") + ")";
  return result;
}

std::string KeyOrder::from() const {
  return fmt::format(" FROM {} AS t FORCE INDEX ({})", rows_sql(table_.definition),
                     quote_name(table_.key_index));
}

std::string KeyOrder::order_by(std::size_t first_part, bool backwards) const {
  std::vector<std::string> order;
  for (std::size_t i = first_part; i < table_.key.size(); ++i) {
    order.push_back("t." + quote_name(column(i).name) +
                    (table_.key[i].descending != backwards ? " DESC" : ""));
  }
  return order.empty() ? "" : " ORDER BY " + join(order, ", ");
}

// Ordering by an ENUM or a SET that is held to one value makes the servers sort all rows with it.
Selection KeyOrder::select(const KeyRange& range, bool is_in_zone, const Key& prefix) {
  const std::optional<bool> sign = begins_negative(prefix.empty() ? range.after : prefix);
  const bool has_one_sign = !prefix.empty() || sign == begins_negative(range.through);
  lists_negative_ = has_one_sign ? sign : std::nullopt;
  has_list_ = false;
  std::string rows = from() + " WHERE ";
  for (std::size_t part = 0; part < prefix.size(); ++part) {
    rows += relate(part, '=', prefix, is_in_zone) + " AND ";
  }
  const Bound after = bound(range.after, prefix.size(), true, is_in_zone);
  const Bound through = bound(range.through, prefix.size(), false, is_in_zone);
  rows += after.sql + " AND " + through.sql + conditions_;
  // Under FORCE INDEX, MySQL measures a list's ranges only in a statement that has a subquery.
  if (has_list_ && !connection_.is_mariadb()) rows += " AND EXISTS (SELECT 1)";
  return {std::move(rows), order_by(std::max(after.fixed_parts, through.fixed_parts), false)};
}

std::optional<Key> KeyOrder::key_in(const Selection& selection, std::size_t offset) {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < table_.key.size(); ++i) columns.push_back(select_sql(column(i)));
  Rows rows = connection_.query(fmt::format("SELECT {}{}{} LIMIT 1 OFFSET {}", join(columns, ", "),
                                            selection.rows, selection.order, offset));
  return rows.empty() ? std::nullopt : std::optional{std::move(rows.front())};
}

std::optional<Key> KeyOrder::key_at(const KeyRange& range, std::size_t offset) {
  return key_under({}, range, offset);
}

// MySQL overrates a list of long ranges, and would read the index from its start instead. So the
// labels that begin a key are gone through one at a time. Each end of `range` begins with `prefix`.
std::optional<Key> KeyOrder::key_under(const Key& prefix, const KeyRange& range,
                                       std::size_t& offset) {
  const std::size_t part = prefix.size();
  // MariaDB needs this only for a SET with numbers of both signs, which no one list can hold.
  const bool has_signs = column(part).type == ColumnType::set && column(part).labels.size() == 64;
  if (part + 1 == table_.key.size() || column(part).labels.empty() ||
      (connection_.is_mariadb() && !has_signs)) {
    return key_among(prefix, range, offset);
  }
  const auto own = [&](const std::optional<Key>& end) -> std::optional<std::uint64_t> {
    if (!end) return std::nullopt;
    return parse_selected(column(part), (*end)[part]).as_uint();
  };
  const std::optional<std::uint64_t> first = own(range.after);
  const std::optional<std::uint64_t> last = own(range.through);
  const auto search = [&](std::uint64_t number) {
    Key longer = prefix;
    longer.push_back(std::to_string(number));
    return key_under(longer,
                     {number == first ? range.after : std::nullopt,
                      number == last ? range.through : std::nullopt},
                     offset);
  };
  const std::size_t whole_offset = offset;
  if (first) {
    if (std::optional<Key> key = search(*first); key || first == last) return key;
  }

  lists_negative_ = prefix.empty() ? std::nullopt : begins_negative(prefix);
  Numbers numbers = present_labels(part, prefix);
  if (numbers.size() > most_numbers_listed) return key_among(prefix, range, offset = whole_offset);
  const auto is_before = [&](std::uint64_t a, std::uint64_t b) {
    return table_.key[part].descending ? a > b : a < b;
  };
  std::ranges::sort(numbers, is_before);
  for (const std::uint64_t number : numbers) {
    if ((first && !is_before(*first, number)) || (last && is_before(*last, number))) continue;
    if (std::optional<Key> key = search(number)) return key;
  }
  return std::nullopt;
}

std::optional<Key> KeyOrder::key_among(const Key& prefix, const KeyRange& range,
                                       std::size_t& offset) {
  if (prefix.empty()) return key_in(select(range, false), offset);
  const Selection selection = select(range, false, prefix);
  if (std::optional<Key> key = key_in(selection, offset)) return key;
  const std::string count = connection_.value("SELECT COUNT(*)" + selection.rows);
  offset -= std::min(offset, parse_number<std::size_t>(count).value());
  return std::nullopt;
}

std::optional<Key> KeyOrder::last_key() {
  return key_in(
      {from() + (conditions_.empty() ? "" : " WHERE TRUE" + conditions_), order_by(0, true)}, 0);
}

std::string KeyOrder::order_digest() const {
  std::uint32_t crc = 0;
  for (const KeyPart& part : table_.key) {
    crc = libdeflate_crc32(crc, part.ordering.c_str(), part.ordering.size() + 1);
  }
  return fmt::format("{:08x}", crc);
}

// DIGEST/AFTER/THROUGH, where a key is each of its parts in hex, followed by a comma.
std::string KeyOrder::cursor_of(const KeyRange& range) const {
  return order_digest() + "/" + key_text(range.after) + "/" + key_text(range.through);
}

std::optional<KeyRange> KeyOrder::range_of(std::string_view cursor) const {
  if (cursor.empty()) return KeyRange{};
  const std::vector<std::string_view> parts = split(cursor, '/');
  if (parts.size() != 3 || parts[0] != order_digest()) return std::nullopt;
  return KeyRange{parse_key(parts[1], table_.key.size()), parse_key(parts[2], table_.key.size())};
}

}  // namespace tailrace::mysql
