#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tailrace {

// One profile of AWS's shared credentials or config file.
struct AwsProfile {
  std::string place;  // For messages, like "profile default of /home/x/.aws/config".
  std::map<std::string, std::string, std::less<>> settings;  // Names in lower case.

  // A one-word value without its quotes or the comment after it. Empty if it is not set.
  [[nodiscard]] std::string word(std::string_view name) const;
};

// Reads `[name]` or `[profile name]`. A missing file or profile has no settings. Throws Error,
// which quotes no line, if the file cannot be read.
[[nodiscard]] AwsProfile read_aws_profile(const std::string& path, std::string_view name);

}  // namespace tailrace
