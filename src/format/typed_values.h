#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/buffer.h"
#include "change/table_schema.h"

// Values as the formats with types want them: Avro and Parquet.
namespace tailrace {

[[nodiscard]] inline bool is_ascii(Bytes bytes) {
  std::uint64_t seen = 0;
  std::uint64_t word = 0;
  if (bytes.size() < sizeof word) {
    for (const char byte : bytes) seen |= static_cast<std::uint8_t>(byte);
  } else {
    for (std::size_t at = 0; at + sizeof word < bytes.size(); at += sizeof word) {
      std::memcpy(&word, bytes.data() + at, sizeof word);
      seen |= word;
    }
    std::memcpy(&word, bytes.data() + bytes.size() - sizeof word, sizeof word);
  }
  return ((seen | word) & 0x8080808080808080) == 0;
}

// On the Gregorian calendar, also before 1583, as the servers count. Nothing if it lacks the day.
[[nodiscard]] inline std::optional<std::int64_t> days_since_epoch(CivilTime time) {
  using namespace std::chrono;
  const year_month_day date{year{static_cast<int>(time.year % 10'000)},
                            month{static_cast<unsigned>(time.month)},
                            day{static_cast<unsigned>(time.day)}};
  if (!date.ok() || time.year > 9999) [[unlikely]] {
    return std::nullopt;
  }
  return sys_days{date}.time_since_epoch().count();
}

// Of `time`'s hour and below, on that day since the epoch.
[[nodiscard]] inline std::int64_t microseconds_since_epoch(std::int64_t day, CivilTime time) {
  using namespace std::chrono;
  return (days{day} + hours{time.hour} + minutes{time.minute} + seconds{time.second} +
          microseconds{time.microsecond})
      .count();
}

// These two throw DecodeError. The first returns a view of one of its arguments.
[[nodiscard]] Bytes ewkb_of(Bytes stored, Buffer& scratch);
[[nodiscard]] Bytes whole_floats(Bytes vector);

// Throws RowRefused: the column has `what`, which `format` cannot hold.
[[noreturn]] void refuse_value(const TableName& table, const Column& column, bool is_key,
                               std::string_view what, std::string_view format);

}  // namespace tailrace
