#pragma once

#include <cstdint>

#include "base/settings/settings.h"

namespace tailrace {

// When a batch of messages goes out: at the first of these that is reached. Zero is no limit.
struct FlushLimits {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  Duration frequency{};

  // From the group `Flush` of a sink's config. Throws UsageError.
  [[nodiscard]] static FlushLimits take(Settings& flush) {
    const FlushLimits limits{flush.take_count("Messages").value_or(0),
                             flush.take_count("Bytes").value_or(0),
                             flush.take_duration("Frequency").value_or(Duration{})};
    if ((limits.messages > 1 || limits.bytes != 0) && limits.frequency == Duration{}) {
      flush.refuse("Frequency", "a duration such as \"1s\", as there is a limit of size");
    }
    return limits;
  }
};

}  // namespace tailrace
