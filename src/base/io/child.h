#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace tailrace {

// A shell command whose stdout is a pipe. Destroying it while it runs kills all that it started.
class Child {
 public:
  enum class Errors { dropped, shown };

  // `variable` is NAME=value, to add to its environment.
  Child(const std::string& command, Errors errors, std::string variable = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Waits briefly for more output. Returns the status, as a shell gives it, once the command has
  // ended and all its output is read.
  std::optional<int> read_into(std::string& text);

 private:
  pid_t id_ = 0;
  int output_ = -1;
  bool closed_ = false;
  std::optional<int> status_;
};

}  // namespace tailrace
