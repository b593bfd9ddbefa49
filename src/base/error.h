#pragma once

#include <stdexcept>
#include <string>

namespace tailrace {

// What the operator can do about an error.
struct Fix {
  std::string text;
};

// An operating error, as opposed to a bug. `what()` gives the cause and the place, and never a
// secret or a row's contents.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, Fix fix = {});

  [[nodiscard]] const Fix& fix() const { return fix_; }

 private:
  Fix fix_;
};

// The command line or the statement is wrong.
class UsageError : public Error {
 public:
  using Error::Error;
};

// May pass by itself: a cut connection, a server that is restarting, a full disk.
class TransientError : public Error {
 public:
  using Error::Error;
};

// Bytes that do not follow their format, or pass one of our limits.
class DecodeError : public Error {
 public:
  using Error::Error;
};

// Unwinds a wait that was cut short by a request to stop. Not a failure.
class Stopped : public std::exception {};

// The cause, then the fix on a line of its own.
[[nodiscard]] inline std::string describe(const Error& error) {
  const std::string& fix = error.fix().text;
  return fix.empty() ? error.what() : std::string{error.what()} + "\n  fix: " + fix;
}

}  // namespace tailrace
