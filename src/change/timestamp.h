#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text/time_text.h"

namespace tailrace {

// A point on a feed's clock: `wall` is unique to a transaction, and `logical` counts its changes.
struct Timestamp {
  WallTime wall;
  std::uint32_t logical = 0;

  // `1701102296662969433.0000000000`; parsing also takes the nanoseconds alone.
  [[nodiscard]] static std::optional<Timestamp> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // 33 digits that sort as Timestamps do: UTC's YYYYMMDDHHMMSS, nanoseconds, `logical`.
  [[nodiscard]] std::string sortable_text() const;

  [[nodiscard]] Timestamp next_tick() const { return {wall, logical + 1}; }

  friend auto operator<=>(const Timestamp&, const Timestamp&) = default;
};

}  // namespace tailrace
