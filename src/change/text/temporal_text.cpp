#include "change/text/temporal_text.h"

#include <algorithm>

#include "base/error.h"
#include "base/text/digits.h"

namespace tailrace {
namespace {

constexpr std::uint32_t microseconds_per_second = 1'000'000;

char* write_field(char* out, char separator, std::uint32_t number) {
  *out = separator;
  return write_padded(out + 1, number, 2);
}

char* write_fraction(char* out, std::uint32_t microseconds) {
  if (microseconds == 0) return out;
  *out = '.';
  out = write_padded(out + 1, microseconds, 6);
  while (out[-1] == '0') --out;
  return out;
}

std::string with_fraction_digits(std::string text, unsigned digits) {
  const std::size_t point = std::min(text.find('.'), text.size());
  if (point == text.size()) text += '.';
  text.resize(digits == 0 ? point : point + 1 + digits, '0');
  return text;
}

}  // namespace

char* write_date(char* out, CivilTime time) {
  if (time.year > 9999) throw DecodeError{"a date's year has more than four digits"};
  out = write_padded(out, time.year, 4);
  out = write_field(out, '-', time.month);
  return write_field(out, '-', time.day);
}

char* write_datetime(char* out, CivilTime time, char separator) {
  if (time.microsecond >= microseconds_per_second) {
    throw DecodeError{"a time's fraction is a second or more"};
  }
  out = write_date(out, time);
  out = write_field(out, separator, time.hour);
  out = write_field(out, ':', time.minute);
  out = write_field(out, ':', time.second);
  return write_fraction(out, time.microsecond);
}

char* write_time(char* out, std::int64_t microseconds) {
  auto magnitude = static_cast<std::uint64_t>(microseconds);
  if (microseconds < 0) {
    *out++ = '-';
    magnitude = -magnitude;
  }
  const std::uint64_t seconds = magnitude / microseconds_per_second;
  const std::uint64_t hours = seconds / 3600;
  if (hours < 10) *out++ = '0';
  out = write_integer(out, hours);
  out = write_field(out, ':', seconds / 60 % 60);
  out = write_field(out, ':', seconds % 60);
  return write_fraction(out, magnitude % microseconds_per_second);
}

std::string datetime_text(CivilTime time, char separator, unsigned digits) {
  char room[max_temporal_bytes];
  return with_fraction_digits({room, write_datetime(room, time, separator)}, digits);
}

std::string time_text(std::int64_t microseconds, unsigned digits) {
  char room[max_temporal_bytes];
  return with_fraction_digits({room, write_time(room, microseconds)}, digits);
}

}  // namespace tailrace
