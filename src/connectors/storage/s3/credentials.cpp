#include "connectors/storage/s3/credentials.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "connectors/storage/s3/aws_profile.h"

namespace tailrace {
namespace {

constexpr Duration renewal_margin = std::chrono::minutes{5};

std::string shared_file(const char* variable, std::string_view name) {
  const std::string path = environment_variable(variable);
  if (path.empty()) return fmt::format("{}/.aws/{}", environment_variable("HOME"), name);
  return path.starts_with("~/") ? environment_variable("HOME") + path.substr(1) : path;
}

std::optional<Credentials> from_environment() {
  Credentials found{.key_id = environment_variable("AWS_ACCESS_KEY_ID"),
                    .secret = environment_variable("AWS_SECRET_ACCESS_KEY"),
                    .session_token = environment_variable("AWS_SESSION_TOKEN"),
                    .origin = "the environment"};
  if (found.key_id.empty() && found.secret.empty()) return std::nullopt;
  return found;
}

std::optional<Credentials> keys_of(const AwsProfile& profile) {
  Credentials found{.key_id = profile.word("aws_access_key_id"),
                    .secret = profile.word("aws_secret_access_key"),
                    .session_token = profile.word("aws_session_token"),
                    .origin = profile.place};
  if (found.key_id.empty() && found.secret.empty()) return std::nullopt;
  return found;
}

// Going on to the profile's plain keys would act as someone else than AWS's own tools do.
void refuse_other_logins(const AwsProfile& profile) {
  for (const char* name : {"role_arn", "sso_session", "sso_start_url"}) {
    if (!profile.settings.contains(name)) continue;
    throw Error{fmt::format("{} has {}, which tailrace cannot follow itself", profile.place, name),
                Fix{"use another profile, with credential_process = aws configure "
                    "export-credentials --profile THAT_ONE"}};
  }
}

Credentials from_shared_files(const std::stop_token& stop) {
  std::string name = environment_variable("AWS_PROFILE");
  if (name.empty()) name = "default";
  const AwsProfile own =
      read_aws_profile(shared_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), name);
  const AwsProfile config = read_aws_profile(shared_file("AWS_CONFIG_FILE", "config"), name);
  refuse_other_logins(own);
  refuse_other_logins(config);
  for (const AwsProfile* profile : {&own, &config}) {
    // AWS's tools rank a process below the credentials file's keys and above the config file's.
    const auto keys = keys_of(*profile);
    const auto process = profile->settings.find("credential_process");
    if (process != profile->settings.end() && (!keys || profile == &config)) {
      return run_credential_process(process->second, "the credential_process of " + profile->place,
                                    stop);
    }
    if (keys) return *keys;
  }
  throw Error{fmt::format("AUTH=implicit found no credentials in the environment, in {} or in {}",
                          own.place, config.place),
              Fix{"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set AWS_PROFILE to a "
                  "profile with keys or a credential_process (instance metadata is not asked)"}};
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string{trim(value)};
}

void check_credentials(const Credentials& credentials) {
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    throw UsageError{
        fmt::format("{} has no {}", credentials.origin,
                    credentials.key_id.empty() ? "AWS_ACCESS_KEY_ID" : "AWS_SECRET_ACCESS_KEY"),
        Fix{"give both the access key id and the secret"}};
  }
  if (!is_header_word(credentials.key_id + credentials.session_token)) {
    throw UsageError{fmt::format("the access key id or session token in {} holds a space, a "
                                 "control character or one that is not ASCII",
                                 credentials.origin),
                     Fix{"copy it again"}};
  }
}

Credentials find_implicit_credentials(const std::stop_token& stop) {
  const auto in_environment = from_environment();
  Credentials found = in_environment ? *in_environment : from_shared_files(stop);
  check_credentials(found);
  return found;
}

std::optional<WallTime> renewal_time(std::optional<WallTime> expiration) {
  if (!expiration) return std::nullopt;
  const Duration lifetime = *expiration - std::chrono::system_clock::now();
  return *expiration - std::min(renewal_margin, lifetime / 2);
}

CredentialSource::CredentialSource(std::optional<Credentials> specified,
                                   const std::stop_token& stop, Renewal renewal)
    : renewal_{std::move(renewal)}, credentials_{std::move(specified)} {
  if (!credentials_) {
    renewal_ = [stop] { return find_implicit_credentials(stop); };
  } else if (renewal_) {
    renew_at_ = renewal_time(credentials_->expiration);
  }
}

const Credentials& CredentialSource::current() {
  if (!credentials_ || (renew_at_ && std::chrono::system_clock::now() >= *renew_at_)) fetch();
  return *credentials_;
}

bool CredentialSource::renew() {
  if (!renewal_) return false;
  const auto refused = credentials_;
  fetch();
  return credentials_ != refused;
}

void CredentialSource::fetch() {
  credentials_ = renewal_();
  renew_at_ = renewal_time(credentials_->expiration);
}

}  // namespace tailrace
