#pragma once

#include <chrono>
#include <cstdint>

#include "base/byte_reader.h"
#include "change/value.h"

// The stored forms of dates and times (MySQL's my_time.cc). Inline, as they run for every value.
// `fraction_bytes` is 0 to 3, and counts hundredths, ten-thousandths or millionths.
namespace tailrace::mysql::binlog {

[[noreturn]] void throw_bad_time();

inline std::uint64_t to_microseconds(std::uint64_t fraction, unsigned fraction_bytes) {
  const std::uint64_t result = fraction * (fraction_bytes == 1   ? 10000
                                           : fraction_bytes == 2 ? 100
                                                                 : 1);
  if (result > 999'999) [[unlikely]] {
    throw_bad_time();
  }
  return result;
}

// 3 bytes, little-endian: year 15 bits, month 4, day 5.
inline CivilTime read_date(ByteReader& reader) {
  const std::uint64_t packed = reader.uint_le(3);
  if (packed >> 9 > 9999) [[unlikely]] {
    throw_bad_time();
  }
  return {.day = packed & 31, .month = packed >> 5 & 15, .year = packed >> 9};
}

// 5 bytes, big-endian: a set bit, year * 13 + month in 17 bits, day 5, hour 5, minute 6, second 6.
inline CivilTime read_datetime(ByteReader& reader, unsigned fraction_bytes) {
  const std::uint64_t packed = reader.uint_be(5) - (std::uint64_t{1} << 39);
  const std::uint64_t months = packed >> 22;
  if (months >= std::uint64_t{10000} * 13) [[unlikely]] {
    throw_bad_time();
  }
  return {.microsecond = to_microseconds(reader.uint_be(fraction_bytes), fraction_bytes),
          .second = packed & 63,
          .minute = packed >> 6 & 63,
          .hour = packed >> 12 & 31,
          .day = packed >> 17 & 31,
          .month = months % 13,
          .year = months / 13};
}

// 4 bytes, big-endian: seconds since the epoch. Zero is 0000-00-00, not 1970.
inline CivilTime read_timestamp(ByteReader& reader, unsigned fraction_bytes) {
  const auto seconds = static_cast<std::uint32_t>(reader.uint_be(4));
  const std::uint64_t microsecond = to_microseconds(reader.uint_be(fraction_bytes), fraction_bytes);
  if (seconds == 0 && microsecond == 0) return {};
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{seconds / 86400}}};
  return {.microsecond = microsecond,
          .second = seconds % 60,
          .minute = seconds / 60 % 60,
          .hour = seconds / 3600 % 24,
          .day = unsigned{date.day()},
          .month = unsigned{date.month()},
          .year = static_cast<unsigned>(int{date.year()})};
}

// Microseconds. The fraction and the 3 bytes before it are one big-endian number, offset by half
// its range, whose magnitude holds hours in 10 bits, minutes in 6, seconds in 6, and the fraction.
inline std::int64_t read_time(ByteReader& reader, unsigned fraction_bytes) {
  const unsigned fraction_bits = 8 * fraction_bytes;
  const std::int64_t number = static_cast<std::int64_t>(reader.uint_be(3 + fraction_bytes)) -
                              (std::int64_t{0x800000} << fraction_bits);
  const auto magnitude = static_cast<std::uint64_t>(number < 0 ? -number : number);
  const std::uint64_t whole = magnitude >> fraction_bits;
  const std::uint64_t seconds = (whole >> 12 & 1023) * 3600 + (whole >> 6 & 63) * 60 + (whole & 63);
  const auto result = static_cast<std::int64_t>(
      seconds * 1'000'000 + to_microseconds(magnitude - (whole << fraction_bits), fraction_bytes));
  return number < 0 ? -result : result;
}

}  // namespace tailrace::mysql::binlog
