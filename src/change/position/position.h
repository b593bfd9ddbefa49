#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/text/time_text.h"
#include "change/position/coordinate.h"

namespace tailrace {

// How much of a transaction has been delivered. A count means something only to a reader of the
// same tables in the same transaction, so a digest of its GTID and of the counted changes' table
// names goes with it.
struct Delivered {
  std::uint64_t changes = 0;
  std::uint16_t digest = 0;

  friend bool operator==(const Delivered&, const Delivered&) = default;
};

// `/17.a3f1`. Returns the end.
inline constexpr std::size_t max_delivered_bytes = 32;
char* write_delivered(char* out, Delivered delivered);

// A coordinate, and how far into the next transaction: exactly where to resume. As text:
// COORDINATE[/CHANGES.DIGEST][@COORDINATE], the digest in four hex digits, as in
// `binlog.000042:1234/17.a3f1@binlog.000041:900`. A MariaDB GTID that would read as a date gets a
// trailing comma: `2024-11-12,`.
struct Position {
  Coordinate coordinate;
  Delivered delivered;                // Of the transaction after `coordinate`.
  std::optional<Coordinate> xa_from;  // Before the oldest XA transaction that is still unsettled.
  // From a source that keeps a log for each table: how far each has come, in that source's own
  // words. As text they follow a `~`.
  std::string table_positions;

  // Throws UsageError.
  [[nodiscard]] static Position parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_inside_transaction() const { return delivered.changes != 0; }
  // The nearest position at or after this one, in a log that now begins at `earliest`.
  [[nodiscard]] Position not_before(const Coordinate& earliest) const;

  // Where reading must start again.
  [[nodiscard]] const Coordinate& reread_from() const { return xa_from ? *xa_from : coordinate; }

  friend bool operator==(const Position&, const Position&) = default;
};

struct Earliest {};
struct Now {};
// A time relative to the source's clock at start-up, such as `-1h`.
struct FromNow {
  Duration offset;
};
// Just before the first transaction of this domain with at least this sequence, as
// numbering.h gives them.
struct StartingWith {
  MariadbGtid number;
};
// Just before the transaction that `coordinate` is in, if it is in one.
struct Around {
  FileCoordinate coordinate;
};

// A start or a stop as people give it, for a source to turn into a Position.
using PositionSpec = std::variant<Earliest, Now, FromNow, WallTime, Position, StartingWith, Around>;

[[nodiscard]] inline bool is_time(const PositionSpec& spec) {
  return std::holds_alternative<WallTime>(spec) || std::holds_alternative<FromNow>(spec);
}

// `earliest` or `now` in any letter case, a negative duration, a time (base/text/time_text.h), a
// Timestamp's text (its wall part is taken), or a Position. Throws UsageError, which lists these.
[[nodiscard]] PositionSpec parse_position_spec(std::string_view text);
// One text for all that `parse_position_spec` reads as this.
[[nodiscard]] std::string spelling(const PositionSpec& spec);

}  // namespace tailrace
