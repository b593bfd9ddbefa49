#include "sql/expression/calendar.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::sql {
namespace {

constexpr int first_year = 1000;
constexpr int last_year = 9999;
constexpr std::int64_t second_microseconds = 1'000'000;

std::optional<unsigned> field_of(Bytes text, std::size_t size, unsigned most) {
  const auto number =
      text.size() == size && all_digits(text) ? parse_number<unsigned>(text) : std::nullopt;
  return number <= most ? number : std::nullopt;
}

CivilTime with_time(CivilTime date, std::int64_t microseconds) {
  const std::int64_t seconds = microseconds / second_microseconds;
  date.microsecond = microseconds % second_microseconds;
  date.second = seconds % 60;
  date.minute = seconds / 60 % 60;
  date.hour = seconds / 3600;
  return date;
}

}  // namespace

std::int64_t time_of_day(CivilTime time) {
  const std::int64_t seconds = (time.hour * 60 + time.minute) * 60 + time.second;
  return seconds * second_microseconds + time.microsecond;
}

CivilTime date_of(CivilTime time) { return with_time(time, 0); }

std::optional<Moment> moment_of(CivilTime time) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date{chrono::year(time.year), chrono::month(time.month),
                                    chrono::day(time.day)};
  if (time.year < first_year || time.year > last_year || !date.ok()) return std::nullopt;
  return chrono::sys_days{date} + chrono::microseconds{time_of_day(time)};
}

std::optional<CivilTime> civil_of(Moment moment) {
  namespace chrono = std::chrono;
  const chrono::sys_days day = chrono::floor<chrono::days>(moment);
  if (day < chrono::sys_days{chrono::year{first_year} / 1 / 1} ||
      day > chrono::sys_days{chrono::year{last_year} / 12 / 31})
    return std::nullopt;
  const chrono::year_month_day date{day};
  CivilTime time{};
  time.year = static_cast<int>(date.year());
  time.month = static_cast<unsigned>(date.month());
  time.day = static_cast<unsigned>(date.day());
  return with_time(time, (moment - day).count());
}

std::optional<std::int64_t> parse_duration(Bytes text) {
  constexpr unsigned most_hours = 838;
  const bool is_negative = text.starts_with('-');
  const auto [clock, fraction] = cut(text.substr(is_negative ? 1 : 0), '.');
  const std::vector<Bytes> parts = split(clock, ':');
  if (parts.size() != 3 && (parts.size() != 2 || fraction)) return std::nullopt;
  const auto hours = field_of(parts[0], parts[0].size() == 3 ? 3 : 2, most_hours);
  const auto minutes = field_of(parts[1], 2, 59);
  const auto seconds = parts.size() == 3 ? field_of(parts[2], 2, 59) : 0;
  std::string digits{fraction.value_or("")};
  if (digits.size() < max_second_digits) digits.resize(max_second_digits, '0');
  const auto microseconds = field_of(digits, max_second_digits, second_microseconds);
  if (!hours || !minutes || !seconds || !microseconds) return std::nullopt;
  const std::int64_t size =
      (std::int64_t{*hours} * 3600 + std::int64_t{*minutes} * 60 + *seconds) * second_microseconds +
      *microseconds;
  return is_negative ? -size : size;
}

std::optional<ParsedCivil> parse_civil(Bytes text) {
  constexpr std::size_t date_bytes = 10;
  if (text.size() < date_bytes || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto year = field_of(text.substr(0, 4), 4, last_year);
  const auto month = field_of(text.substr(5, 2), 2, 12);
  const auto day = field_of(text.substr(8, 2), 2, 31);
  if (!year || !month || !day) return std::nullopt;
  ParsedCivil parsed;
  parsed.time.year = *year;
  parsed.time.month = *month;
  parsed.time.day = *day;
  if (text.size() == date_bytes) return parsed;
  const Bytes clock = text.substr(date_bytes + 1);
  const std::optional<std::int64_t> time = parse_duration(clock);
  if ((text[date_bytes] != ' ' && text[date_bytes] != 'T') || !time || clock[2] != ':' ||
      clock >= "24")
    return std::nullopt;
  return ParsedCivil{with_time(parsed.time, *time), true,
                     static_cast<unsigned>(cut(clock, '.').after.value_or("").size())};
}

}  // namespace tailrace::sql
