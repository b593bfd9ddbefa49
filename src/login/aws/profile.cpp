#include "login/aws/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/io/child.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "login/login_request.h"

namespace tailrace {
namespace {

std::string_view profile_name(std::string_view heading) {
  constexpr std::string_view prefix = "profile ";
  heading = trim(heading);
  if (equal_ignoring_case(heading.substr(0, prefix.size()), prefix)) {
    heading.remove_prefix(prefix.size());
  }
  return unquoted(trim(heading));
}

constexpr std::size_t max_output_bytes = 64 << 10;
constexpr std::chrono::seconds process_patience{60};
// Long enough for the process to supply the last commit before a stop.
constexpr std::chrono::seconds patience_when_stopping{3};

const Fix try_it{"run that command by hand to see what it says"};

std::string output_of(const std::string& command, const std::string& origin,
                      const std::stop_token& stop) {
  const auto start = Steady::now();
  Child child{command, Child::Errors::dropped};
  std::string output;
  std::optional<int> status;
  while (!(status = child.read_into(output))) {
    const Duration waited = Steady::now() - start;
    if (stop.stop_requested() && waited > patience_when_stopping) throw Stopped{};
    if (waited > process_patience) {
      throw TransientError{
          fmt::format("{} did not end within {}", origin, to_text(process_patience)), try_it};
    }
    if (output.size() > max_output_bytes) {
      throw Error{fmt::format("{} printed over {} KiB", origin, max_output_bytes >> 10), try_it};
    }
  }
  if (*status != 0) {
    throw TransientError{fmt::format("{} failed with status {}", origin, *status), try_it};
  }
  return output;
}

// Reads `[name]` or `[profile name]`.
ProfileSection read_section(const std::string& path, std::string_view name) {
  ProfileSection profile{.place = fmt::format("profile {} of {}", name, path)};
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return profile;

  const std::string text = read_typed_file(path);
  bool inside = false;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim_typed(line);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    const bool is_heading = line.front() == '[';
    const std::size_t end = line.find_first_of(is_heading ? "]" : "=:");
    if (end == std::string_view::npos && (inside || is_heading)) {
      throw Error{fmt::format("line {} of {} is neither [profile] nor name = value", number, path),
                  Fix{"correct that line, or start it with #"}};
    }
    if (is_heading) {
      inside = profile_name(line.substr(1, end - 1)) == name;
      profile.exists |= inside;
    } else if (inside) {
      profile.settings[lower_case(trim(line.substr(0, end)))] = trim(line.substr(end + 1));
    }
  }
  return profile;
}

std::string shared_file(const char* variable, std::string_view name) {
  const std::string path = environment_variable(variable);
  if (path.empty()) return fmt::format("{}/.aws/{}", environment_variable("HOME"), name);
  return path.starts_with("~/") ? environment_variable("HOME") + path.substr(1) : path;
}

AwsProfile read_profile(const std::string& name) {
  AwsProfile profile{.name = name};
  profile.credentials =
      read_section(shared_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), name);
  profile.config = read_section(shared_file("AWS_CONFIG_FILE", "config"), name);
  return profile;
}

}  // namespace

std::string ProfileSection::word(std::string_view name) const {
  const auto found = settings.find(name);
  if (found == settings.end()) return "";
  const std::string_view value = found->second;
  std::size_t end = value.size();
  for (const char* comment : {" #", " ;", "\t#", "\t;"}) end = std::min(end, value.find(comment));
  return std::string{unquoted(trim(value.substr(0, end)))};
}

AwsProfile AwsProfile::chosen() {
  const std::string name = environment_variable("AWS_PROFILE");
  return name.empty() || name == "default" ? read_profile("default") : named(name, "AWS_PROFILE");
}

AwsProfile AwsProfile::named(const std::string& name, std::string_view named_by) {
  AwsProfile profile = read_profile(name);
  if (profile.credentials.exists || profile.config.exists) return profile;
  throw Error{
      fmt::format("there is no {}, and no {}", profile.credentials.place, profile.config.place),
      Fix{fmt::format("add it, or correct {}", named_by)}};
}

std::string AwsProfile::word(std::string_view setting) const {
  return (credentials.settings.contains(setting) ? credentials : config).word(setting);
}

Credentials run_credential_process(const std::string& command, const std::string& origin,
                                   const std::stop_token& stop) {
  const auto refuse = [&](std::string_view problem) {
    return Error{fmt::format("{} {}", origin, problem),
                 Fix{R"(make it print {"Version": 1, "AccessKeyId": "...", "SecretAccessKey": )"
                     R"("..."}, and if needed "SessionToken" and an RFC 3339 "Expiration")"}};
  };
  boost::json::error_code error;
  boost::json::value document = boost::json::parse(output_of(command, origin, stop), error);
  if (error || !document.is_object()) throw refuse("did not print a JSON object");
  boost::json::object& fields = document.get_object();
  if (fields["Version"] != 1) throw refuse("did not print Version 1");
  const auto text = [&](const char* name) {
    const boost::json::value& value = fields[name];
    if (!value.is_null() && !value.is_string())
      throw refuse(fmt::format("gave {} as no string", name));
    return value.is_null() ? std::string{} : std::string{value.get_string().c_str()};
  };

  Credentials credentials{.key_id = text("AccessKeyId"),
                          .secret = text("SecretAccessKey"),
                          .session_token = text("SessionToken"),
                          .origin = origin};
  if (credentials.key_id.empty() || credentials.secret.empty()) throw refuse("left a key out");
  if (const std::string expiration = text("Expiration"); !expiration.empty()) {
    credentials.expiration = parse_time(expiration);
    if (!credentials.expiration) throw refuse("printed an Expiration that is not a time");
  }
  check_credentials(credentials);
  return credentials;
}

}  // namespace tailrace
