#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "login/aws/credentials.h"

namespace tailrace {

// What one of AWS's two shared files says of a profile.
struct ProfileSection {
  std::string place;  // For messages, like "profile default of /home/x/.aws/config".
  bool exists = false;
  std::map<std::string, std::string, std::less<>> settings;  // Names in lower case.

  // A one-word value without its quotes or the comment after it. Empty if it is not set.
  [[nodiscard]] std::string word(std::string_view name) const;
};

struct AwsProfile {
  std::string name;
  ProfileSection credentials;  // It outranks the other.
  ProfileSection config;

  // Both throw Error, which quotes no line, if a file cannot be read, or has no profile that was
  // asked for by name. The first is AWS_PROFILE's, or the default one.
  [[nodiscard]] static AwsProfile chosen();
  [[nodiscard]] static AwsProfile named(const std::string& name, std::string_view named_by);

  [[nodiscard]] std::string word(std::string_view setting) const;
  [[nodiscard]] bool has(std::string_view setting) const { return !word(setting).empty(); }
  [[nodiscard]] const std::string& place() const {
    return (config.exists ? config : credentials).place;
  }
};

// Runs a profile's `credential_process` line with /bin/sh, for up to a minute, and reads the JSON
// that it prints. Throws TransientError if it fails, Error if it prints something else, and
// Stopped. Neither the command nor its output is ever shown, as both may hold secrets.
[[nodiscard]] Credentials run_credential_process(const std::string& command,
                                                 const std::string& origin,
                                                 const std::stop_token& stop);

}  // namespace tailrace
