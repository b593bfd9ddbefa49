#include "change/position/position.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text/digits.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/timestamp.h"

namespace tailrace {
namespace {

[[noreturn]] void reject_position(std::string_view problem) {
  throw UsageError{fmt::format("the position is not valid: {}", problem),
                   Fix{"copy it whole, as in binlog.000042:1234/17.a3f1@binlog.000041:900"}};
}

// A binlog's name may hold an @ too, so ours is the first after a count or an offset.
std::size_t find_xa_separator(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos)
    return text.find('@', slash);
  if (text.find('.') == std::string_view::npos) return text.find('@');
  for (std::size_t at = text.find('@'); at != std::string_view::npos; at = text.find('@', at + 1)) {
    const std::size_t colon = text.substr(0, at).find_last_not_of("0123456789 \t\r\n");
    if (colon != std::string_view::npos && text[colon] == ':') return at;
  }
  return std::string_view::npos;
}

Delivered parse_delivered(std::string_view text) {
  const auto [count, hex] = cut(text, '.');
  const auto changes = parse_number<std::uint64_t>(count);
  const auto digest = parse_number<std::uint16_t>(hex.value_or(""), 16);
  if (changes.value_or(0) == 0 || !digest || hex->size() != 4) {
    reject_position(
        "a / must be followed by a count, a dot and four hex digits, and a binlog's name comes "
        "without its folder");
  }
  return {*changes, *digest};
}

std::optional<WallTime> parse_timestamp(std::string_view text) {
  // A shorter number is more likely an offset, or a time in seconds, than an instant before 1973.
  constexpr WallTime earliest_meant{Duration{100'000'000'000'000'000}};
  const auto timestamp = Timestamp::parse(text);
  if (!timestamp || timestamp->wall < earliest_meant) return std::nullopt;
  return parse_time(to_text(timestamp->wall));  // Within the same years as any other time.
}

// Such as `2024-02-30T10:00`, but not a binlog named `2024-01-02.000001`.
bool starts_like_time(std::string_view text) {
  return text.size() > 10 && all_digits(text.substr(0, 4)) && text[4] == '-' && text[7] == '-' &&
         (text[10] == 'T' || text[10] == 't' || text[10] == ' ') && text.find(':') < text.find('.');
}

std::string spec_text(Earliest /*spec*/) { return "earliest"; }
std::string spec_text(Now /*spec*/) { return "now"; }
std::string spec_text(WallTime time) { return to_text(time); }
std::string spec_text(const Position& position) { return position.text(); }
std::string spec_text(StartingWith spec) { return "with " + to_text(spec.number); }
std::string spec_text(const Around& around) { return "around " + around.coordinate.text(); }
std::string spec_text(FromNow spec) {
  const std::string rounded = to_text(-spec.offset);
  if (parse_duration(rounded) == -spec.offset) return "-" + rounded;
  return fmt::format("{}ns", spec.offset.count());
}

}  // namespace

char* write_delivered(char* out, Delivered delivered) {
  *out++ = '/';
  out = write_integer(out, delivered.changes);
  *out++ = '.';
  const std::array digest{static_cast<char>(delivered.digest >> 8),
                          static_cast<char>(delivered.digest)};
  return write_hex(out, {digest.data(), digest.size()});
}

Position Position::parse(std::string_view text) {
  text = trim_typed(text);
  Position position;
  // A binlog's name may hold a ~ too, but is followed by a colon.
  if (const auto [before, per_table] = cut(text, '~');
      per_table && text.find(':') == std::string_view::npos) {
    if (per_table->empty()) reject_position("nothing follows its ~");
    position.table_positions = *per_table;
    text = before;
  }
  const std::size_t at = find_xa_separator(text);
  const auto [coordinate_text, delivered_text] = cut(text.substr(0, at), '/');
  if (delivered_text) position.delivered = parse_delivered(*delivered_text);
  position.coordinate = Coordinate::parse(coordinate_text);
  if (at != std::string_view::npos) {
    position.xa_from = Coordinate::parse(text.substr(at + 1));
    if (position.xa_from->mode() != position.coordinate.mode()) {
      reject_position("it has a file on one side of the @ and GTIDs on the other");
    }
  }
  return position;
}

Position Position::not_before(const Coordinate& earliest) const {
  const auto first_left = [&](Coordinate old) {
    if (old.mode() == CoordinateMode::file) return old.has_reached(earliest) ? old : earliest;
    old.gtids().add(earliest.gtids());
    return old;
  };
  Position position{first_left(coordinate)};
  if (position.coordinate == coordinate) position.delivered = delivered;
  if (xa_from) position.xa_from = first_left(*xa_from);
  if (position.xa_from == position.coordinate) position.xa_from.reset();
  return position;
}

std::string Position::text() const {
  std::string text = coordinate.text();
  if (std::array<char, max_delivered_bytes> part; delivered.changes > 0) {
    text.append(part.data(), write_delivered(part.data(), delivered));
  }
  if (xa_from) text += "@" + xa_from->text();
  if (!table_positions.empty()) text += "~" + table_positions;
  if (coordinate.mode() == CoordinateMode::gtid && parse_time(text)) text += ',';
  return text;
}

PositionSpec parse_position_spec(std::string_view text) {
  text = trim_typed(text);
  if (equal_ignoring_case(text, "earliest")) return Earliest{};
  if (equal_ignoring_case(text, "now")) return Now{};
  if (const auto offset = parse_duration(text); offset && text.starts_with('-')) {
    return FromNow{*offset};
  }
  if (const auto time = parse_time(text)) return *time;
  if (const auto time = parse_timestamp(text)) return *time;

  const Fix forms{
      "write earliest, now, a binlog file and offset (binlog.000042:1234), a MySQL GTID set "
      "(3e11fa47-71ca-11e1-9e33-c80aa9429562:1-23), a MariaDB GTID list (0-3000-7429), a time "
      "(2024-01-02T15:04:05Z, or in nanoseconds) or a time ago in h, m or s (-1h30m)"};
  if (starts_like_time(text))
    throw UsageError{quoted_excerpt(text) + " is not a valid time", forms};
  // A URL could pass for a file's name, which later errors show. An `@` may be a position's own.
  if (may_hold_secret(cut(text, '@').before))
    throw UsageError{"a URL is not valid as a coordinate", forms};
  try {
    return Position::parse(text == "''" ? "" : text);
  } catch (const UsageError& error) {
    if (!text.starts_with('-')) throw UsageError{error.what(), forms};
    throw UsageError{quoted_excerpt(text) + " is not a valid time ago", forms};
  }
}

std::string spelling(const PositionSpec& spec) {
  return std::visit([](const auto& value) { return spec_text(value); }, spec);
}

}  // namespace tailrace
