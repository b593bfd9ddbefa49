#pragma once

#include <string>
#include <string_view>

#include "base/workers/wait.h"

namespace tailrace::migrate {

// A shell command or a URL to POST to; as a lock, also `read-only` or `none`. It may hold a secret.
struct Hook {
  std::string text;
  std::string payload;

  [[nodiscard]] bool is_given() const { return !text.empty(); }
  [[nodiscard]] bool is_read_only() const { return text == "read-only"; }
  [[nodiscard]] bool is_none() const { return text == "none"; }
  // Whether there is a command or a URL to run.
  [[nodiscard]] bool is_callable() const { return is_given() && !is_read_only() && !is_none(); }
  [[nodiscard]] bool is_url() const {
    return text.starts_with("http://") || text.starts_with("https://");
  }

  // Does nothing unless it is callable. `step` tells a hook that serves several steps which one
  // this is. Throws Error, which names `flag`.
  void run(std::string_view flag, const std::string& step, Deadline deadline) const;
};

}  // namespace tailrace::migrate
