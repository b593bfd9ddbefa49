#include "compat/connect/java_pattern.h"

#include "base/error.h"

namespace tailrace::migrate {

std::regex java_pattern(const std::string& text, std::string_view setting, bool ignores_case) try {
  // These are Java's own, and would be read as plain letters.
  if (std::regex_search(text, std::regex{R"(\\[AEGPQRZhpz]|&&)"})) {
    throw std::regex_error{std::regex_constants::error_escape};
  }
  return std::regex{
      text, ignores_case ? std::regex::ECMAScript | std::regex::icase : std::regex::ECMAScript};
} catch (const std::regex_error&) {
  throw UsageError{std::string{setting} + " is not a regular expression that we can read",
                   Fix{"write it like 'orders|test-.*', without what only Java has"}};
}

}  // namespace tailrace::migrate
