#include <fmt/core.h>

#include "base/settings/settings.h"
#include "base/text/text.h"
#include "compat/adopt/debezium.h"

namespace tailrace::migrate {
namespace {

// On MariaDB, Debezium lists each server of a domain, of which the highest sequence counts.
GtidSet parse_gtids(std::string_view text) {
  GtidSet all;
  for (const std::string_view part : split(text, ',')) all.add(GtidSet::parse(part));
  return all;
}

void refuse_unfinished_snapshot(Settings& offset) {
  const bool is_in_snapshot = offset.take_text("snapshot").value_or("false") != "false" &&
                              !offset.take_flag("snapshot_completed").value_or(false);
  const auto is_incremental = [](const std::string& name) {
    // A read-only connector may store the signals' offset at all times.
    return name.starts_with("incremental_snapshot_") && !name.ends_with("_signal_offset");
  };
  if (!is_in_snapshot && std::ranges::none_of(offset.rest(), is_incremental)) return;
  throw Error{"the connector has not finished its snapshot, so Kafka lacks some of the rows",
              Fix{"start it again, and stop it once it has finished and sent a change"}};
}

}  // namespace

DebeziumOffset DebeziumOffset::parse(std::string_view json) {
  Settings offset{json, "the connector's stored position"};
  refuse_unfinished_snapshot(offset);
  DebeziumOffset parsed{
      .coordinate = {offset.take_text("file").value_or(""), offset.take_count("pos").value_or(0)},
      .events = offset.take_count("event").value_or(0),
      .rows = offset.take_count("row").value_or(0)};
  if (parsed.coordinate.file.empty()) offset.refuse("file", "a binlog's name");
  if (const auto text = offset.take_text("gtids"); text && !trim(*text).empty())
    parsed.gtids = parse_gtids(*text);
  return parsed;
}

StoredPosition DebeziumOffset::locate(Source& source) const {
  const PositionSpec start =
      gtids ? PositionSpec{Position{Coordinate{*gtids}}} : PositionSpec{Around{coordinate}};
  const auto is_inside = [*this, name = source.name()](const TransactionInfo& first) {
    if (first.begin.file == coordinate.file && first.begin <= coordinate &&
        coordinate.offset < first.end_offset)
      return true;
    // Counted in any other transaction, the stored count would skip rows that were not sent.
    if (rows == 0) return false;
    throw Error{
        fmt::format(
            "the connector stopped in the transaction at {}, but its position leads to {} on {}",
            coordinate.text(), first.begin.text(), name),
        Fix{"give --source the server that it last read, or let it send a change from this one"}};
  };
  const auto standing_of = [*this](const RowOrigin& origin) {
    const std::pair after{origin.event.number, origin.row_in_event + 1};
    const std::pair stored{events, rows};
    using enum StoredPosition::Row;
    return after < stored ? sent : after == stored ? last_sent : unsent;
  };
  return {source.resolve(start, gtids ? CoordinateMode::gtid : CoordinateMode::file), is_inside,
          standing_of};
}

}  // namespace tailrace::migrate
