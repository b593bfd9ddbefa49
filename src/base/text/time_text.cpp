#include "base/text/time_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;
namespace chrono = std::chrono;

// 64 bits of nanoseconds reach from 1677 to 2262.
constexpr chrono::year_month_day first_day = 1678y / 1 / 1;
constexpr chrono::year_month_day end_day = 2262y / 1 / 1;

// Each `take` function removes what it reads from the front of `text`.

bool take(std::string_view& text, std::string_view word) {
  if (!equal_ignoring_case(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  return true;
}

std::string_view take_digits(std::string_view& text, std::size_t most = std::string_view::npos) {
  const std::size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
  const std::string_view digits = text.substr(0, std::min(count, most));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<unsigned> take_field(std::string_view& text, std::size_t width, unsigned highest) {
  const std::string_view digits = take_digits(text, width);
  const auto value = parse_number<unsigned>(digits);
  return digits.size() == width && value <= highest ? value : std::nullopt;
}

// `digits` come after a decimal point. Rounds down.
Duration fraction_of(Duration unit, std::string_view digits) {
  Duration result{0};
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    result = (result + (*digit - '0') * unit) / 10;
  }
  return result;
}

std::optional<Duration> take_unit(std::string_view& text) {
  static constexpr std::pair<std::string_view, Duration> units[] = {
      {"ns", 1ns}, {"us", 1us}, {"\u00B5s", 1us}, {"\u03BCs", 1us},
      {"ms", 1ms}, {"s", 1s},   {"m", 1min},      {"h", 1h},
  };
  for (const auto& [name, length] : units) {
    if (take(text, name)) return length;
  }
  return std::nullopt;
}

std::optional<Duration> take_amount(std::string_view& text) {
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take(text, ".") ? take_digits(text) : "";
  const auto unit = take_unit(text);
  if (!unit || (whole.empty() && fraction.empty())) return std::nullopt;
  const auto count = parse_number<std::int64_t>(whole.empty() ? "0" : whole);
  const Duration part = fraction_of(*unit, fraction);
  if (!count || *count > (Duration::max() - part) / *unit) return std::nullopt;
  return *count * *unit + part;
}

std::optional<chrono::sys_days> take_date(std::string_view& text) {
  const auto year = take_field(text, 4, 9999);
  const auto month = take(text, "-") ? take_field(text, 2, 12) : std::nullopt;
  const auto day = take(text, "-") ? take_field(text, 2, 31) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  const chrono::year_month_day date{chrono::year(static_cast<int>(*year)), chrono::month{*month},
                                    chrono::day{*day}};
  if (!date.ok() || date < first_day || date >= end_day) return std::nullopt;
  return date;
}

std::optional<Duration> take_time_of_day(std::string_view& text) {
  const auto hour = take_field(text, 2, 23);
  const auto minute = take(text, ":") ? take_field(text, 2, 59) : std::nullopt;
  if (!hour || !minute) return std::nullopt;
  const Duration time = *hour * 1h + *minute * 1min;
  if (!take(text, ":")) return time;
  const auto second = take_field(text, 2, 60);
  const std::string_view fraction = take(text, ".") ? take_digits(text) : "0";
  if (!second || fraction.empty()) return std::nullopt;
  return time + *second * 1s + fraction_of(1s, fraction);
}

// How far ahead of UTC.
std::optional<Duration> take_zone(std::string_view& text) {
  take(text, " ");
  if (text.empty() || take(text, "Z") || take(text, "UTC")) return 0s;
  const bool behind = take(text, "-");
  if (!behind && !take(text, "+")) return std::nullopt;
  const auto hours = take_field(text, 2, 23);
  const auto minutes = take(text, ":") || !text.empty() ? take_field(text, 2, 59) : 0;
  if (!hours || !minutes) return std::nullopt;
  return (*hours * 1h + *minutes * 1min) * (behind ? -1 : 1);
}

std::string two_units(std::int64_t count, char large, char small) {
  if (count % 60 == 0) return fmt::format("{}{}", count / 60, large);
  return fmt::format("{}{}{}{}", count / 60, large, count % 60, small);
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  text = trim(text);
  const bool negative = take(text, "-");
  if (!negative) take(text, "+");
  if (text == "0") return 0s;
  Duration total{0};
  do {
    const auto amount = take_amount(text);
    if (!amount || *amount > Duration::max() - total) return std::nullopt;
    total += *amount;
  } while (!text.empty());
  return negative ? -total : total;
}

std::string to_text(Duration duration) {
  if (duration < 0s) return "-" + to_text(-std::max(duration, -Duration::max()));
  if (duration == 0s) return "0s";
  const auto rounded = [&](Duration unit) {
    return duration / unit + (duration % unit * 2 >= unit ? 1 : 0);
  };
  if (duration < 1us) return fmt::format("{}ns", duration.count());
  if (rounded(1us) < 1000) return fmt::format("{}us", rounded(1us));
  if (rounded(1ms) < 1000) return fmt::format("{}ms", rounded(1ms));
  if (rounded(1s) < 60) return fmt::format("{}s", rounded(1s));
  if (rounded(1s) < 3600) return two_units(rounded(1s), 'm', 's');
  return two_units(rounded(1min), 'h', 'm');
}

std::optional<WallTime> parse_time(std::string_view text) {
  text = trim(text);
  const auto date = take_date(text);
  if (!date) return std::nullopt;
  if (text.empty()) return *date;
  if (!take(text, "T") && !take(text, " ")) return std::nullopt;
  const auto time = take_time_of_day(text);
  const auto zone = take_zone(text);
  if (!time || !zone || !text.empty()) return std::nullopt;
  const WallTime utc = *date + *time - *zone;
  if (utc < chrono::sys_days{first_day} || utc >= chrono::sys_days{end_day}) return std::nullopt;
  return utc;
}

std::string to_text(WallTime time) {
  const auto second = chrono::floor<chrono::seconds>(time);
  const auto day = chrono::floor<chrono::days>(second);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{second - day};
  std::string text = fmt::format(
      "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}", int{date.year()}, unsigned{date.month()},
      unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
      ((time.time_since_epoch() % 1s + 1s) % 1s).count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text + "Z";
}

}  // namespace tailrace
