#pragma once

#include <regex>
#include <string>

namespace tailrace::migrate {

// A regular expression from a Java program's settings. Throws UsageError, which names `setting`,
// for one that we cannot read, or would read otherwise than Java.
[[nodiscard]] std::regex java_pattern(const std::string& text, std::string_view setting,
                                      bool ignores_case = false);

}  // namespace tailrace::migrate
