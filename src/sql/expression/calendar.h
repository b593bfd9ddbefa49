#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "change/value.h"

namespace tailrace::sql {

using Moment = std::chrono::sys_time<std::chrono::microseconds>;

inline constexpr unsigned max_second_digits = 6;

// Both give nothing for a day that does not exist, or is not in the years 1000 to 9999.
[[nodiscard]] std::optional<Moment> moment_of(CivilTime time);
[[nodiscard]] std::optional<CivilTime> civil_of(Moment moment);

struct ParsedCivil {
  CivilTime time{};
  bool has_time = false;
  unsigned scale = 0;
};

// These take only the spelling that the servers print, also with a T, and without seconds.
[[nodiscard]] std::optional<ParsedCivil> parse_civil(Bytes text);
[[nodiscard]] std::optional<std::int64_t> parse_duration(Bytes text);

[[nodiscard]] std::int64_t time_of_day(CivilTime time);
[[nodiscard]] CivilTime date_of(CivilTime time);

}  // namespace tailrace::sql
