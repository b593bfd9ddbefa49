#include "compat/maxscale/table_positions.h"

#include <fmt/core.h>
#include <libdeflate.h>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::maxscale {
namespace {

[[noreturn]] void reject(std::string_view problem) {
  throw UsageError{fmt::format("MaxScale cannot start at this position: {}", problem),
                   Fix{"give one MariaDB GTID, or a whole position from a stream of these tables"}};
}

std::string digest_of(std::span<const TableName> tables) {
  std::uint32_t crc = 0;
  for (const TableName& table : tables) {
    const std::string name = table.text() + ",";
    crc = libdeflate_crc32(crc, name.data(), name.size());
  }
  return fmt::format("{:04x}", crc & 0xffff);
}

MariadbGtid only_gtid(const GtidSet& set) {
  if (set.mariadb().size() != 1) reject("it is not one MariaDB GTID");
  return set.mariadb().begin()->second;
}

std::optional<TablePosition> parse_position(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto [gtid, numbers] = cut(text, '.');
  const auto [event, version_text] = cut(numbers.value_or(""), '.');
  const auto event_number = parse_number<std::uint64_t>(event);
  const auto version = parse_number<unsigned>(version_text.value_or("0"));
  if (!event_number || !version) reject("a table's mark is not GTID.NUMBER");
  return TablePosition{only_gtid(GtidSet::parse(gtid)), *event_number, *version};
}

}  // namespace

TablePosition TablePosition::after(const Record& record) {
  return {record.gtid, record.event_number,
          record.schema->version > 1 ? record.schema->version : 0};
}

std::string TablePosition::text() const {
  return fmt::format("{}.{}{}", to_text(gtid), event_number,
                     version == 0 ? "" : fmt::format(".{}", version));
}

TablePositions marks_in(const Position& position, std::span<const TableName> tables) {
  if (position.coordinate.mode() != CoordinateMode::gtid || position.delivered.changes != 0 ||
      position.xa_from) {
    reject("it is from a binlog");
  }
  if (position.table_positions.empty()) {
    const GtidSet& consumed = position.coordinate.gtids();
    if (consumed.empty()) return TablePositions(tables.size());
    return {tables.size(), TablePosition{only_gtid(consumed), TablePosition::whole_transaction}};
  }
  const std::vector<std::string_view> parts = split(position.table_positions, '~');
  if (parts.size() == 1) return {tables.size(), parse_position(parts.front())};
  if (parts.size() != tables.size() + 1 || parts.front() != digest_of(tables)) {
    reject("it was given for other tables");
  }
  TablePositions positions;
  for (const std::string_view part : std::span{parts}.subspan(1))
    positions.push_back(parse_position(part));
  return positions;
}

std::string positions_text(const TablePositions& positions, std::span<const TableName> tables) {
  std::string text = digest_of(tables);
  for (const std::optional<TablePosition>& position : positions)
    text.append("~").append(position ? position->text() : "");
  return text;
}

}  // namespace tailrace::maxscale
