#pragma once

#include <string>
#include <utility>

#include "base/error.h"

namespace tailrace {

// Going on would leave a hole in what is delivered, so someone has to decide.
class GapError : public Error {
 public:
  enum class Kind {
    purged,       // The log no longer reaches back to the position.
    foreign_log,  // This is not the log that the position belongs to.
    damaged_log,  // The log cannot be read past some point.
    unrelayed,    // The source has applied another server's changes without logging them.
    lost_output,  // The sink lost something that a checkpoint counts as delivered.
  };

  GapError(Kind kind, const std::string& cause, Fix fix = {})
      : Error{cause, std::move(fix)}, kind_{kind} {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace tailrace
