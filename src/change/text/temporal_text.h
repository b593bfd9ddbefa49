#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "change/value.h"

// Dates and times without quotes. A fraction of a second loses its trailing zeros, and vanishes
// at zero. Each function needs `max_temporal_bytes`, returns the end of what it wrote, and throws
// DecodeError for a field with more digits than any server stores.
namespace tailrace {

inline constexpr std::size_t max_temporal_bytes = 32;

char* write_date(char* out, CivilTime time);
char* write_datetime(char* out, CivilTime time, char separator);
char* write_time(char* out, std::int64_t microseconds);

// These two have exactly `digits` in the fraction.
[[nodiscard]] std::string datetime_text(CivilTime time, char separator, unsigned digits);
[[nodiscard]] std::string time_text(std::int64_t microseconds, unsigned digits);

}  // namespace tailrace
