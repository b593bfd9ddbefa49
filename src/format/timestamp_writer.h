#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "base/text/digits.h"
#include "change/timestamp.h"

namespace tailrace {

// Writes Timestamp::text. A transaction's rows share the wall part, so that is kept.
class TimestampWriter {
 public:
  static constexpr std::size_t room = 48;

  char* write(char* out, Timestamp timestamp) {
    if (timestamp.wall != wall_) remember(timestamp.wall);
    std::memcpy(out, start_.data(), start_.size());
    out = write_padded(out + start_bytes_, timestamp.logical / digit_words::past_eight, 2);
    return digit_words::write_eight(out, timestamp.logical % digit_words::past_eight);
  }

 private:
  void remember(WallTime wall) {
    wall_ = wall;
    char* end = write_integer(start_.data(), wall.time_since_epoch().count());
    *end++ = '.';
    start_bytes_ = static_cast<std::size_t>(end - start_.data());
  }

  std::optional<WallTime> wall_;
  std::array<char, 32> start_{};
  std::size_t start_bytes_ = 0;
};

}  // namespace tailrace
