#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "connectors/storage/s3/credentials.h"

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

// Runs a profile's `credential_process` line with /bin/sh, for up to a minute, and reads the JSON
// that it prints. Throws TransientError if it fails, Error if it prints something else, and
// Stopped. Neither the command nor its output is ever shown, as both may hold secrets.
[[nodiscard]] Credentials run_credential_process(const std::string& command,
                                                 const std::string& origin,
                                                 const std::stop_token& stop);

}  // namespace tailrace
