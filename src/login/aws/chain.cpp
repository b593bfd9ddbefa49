#include "login/aws/chain.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text/text.h"
#include "login/aws/metadata.h"
#include "login/aws/profile.h"
#include "login/aws/sts.h"
#include "login/login_request.h"

namespace tailrace {
namespace {

std::optional<Credentials> keys_in(const auto& value_of, const std::string& origin) {
  Credentials found{.key_id = value_of("AWS_ACCESS_KEY_ID"),
                    .secret = value_of("AWS_SECRET_ACCESS_KEY"),
                    .session_token = value_of("AWS_SESSION_TOKEN"),
                    .origin = origin};
  if (found.key_id.empty() && found.secret.empty()) return std::nullopt;
  check_credentials(found);
  return found;
}

std::optional<Credentials> keys_in_environment() {
  return keys_in(environment_variable, "the environment");
}

std::optional<Credentials> keys_of(const ProfileSection& section) {
  return keys_in([&](const char* name) { return section.word(lower_case(name)); }, section.place);
}

AwsRole role_of(const AwsProfile& profile) {
  AwsRole role{.arn = profile.word("role_arn"),
               .external_id = profile.word("external_id"),
               .duration_seconds = profile.word("duration_seconds")};
  if (profile.has("role_session_name")) role.session_name = profile.word("role_session_name");
  check_role(role, "role_arn in " + profile.place());
  return role;
}

void refuse_interactive(const AwsProfile& profile, const char* setting) {
  if (!profile.has(setting)) return;
  throw Error{fmt::format("{} has {}, which needs a person to log in", profile.place(), setting),
              Fix{"use a role, or another profile with credential_process = aws configure "
                  "export-credentials --profile THAT_ONE"}};
}

class Chain {
 public:
  Chain(std::string region, std::stop_token stop)
      : region_{std::move(region)}, stop_{std::move(stop)} {}

  Credentials find() {
    if (auto keys = keys_in_environment()) return std::move(*keys);
    const AwsProfile profile = AwsProfile::chosen();
    if (has_source_for_role(profile)) return assume_role_of(profile);
    if (auto keys = by_web_identity_in_environment()) return std::move(*keys);
    if (auto keys = own_keys_of(profile)) return std::move(*keys);
    if (const auto url = container_credentials_url()) return ask_container_service(*url, stop_);
    if (const auto url = instance_metadata_url()) return ask_instance_metadata(*url, stop_);
    throw Error{fmt::format("found no AWS credentials in the environment, in {} or in {}, and "
                            "AWS_EC2_METADATA_DISABLED is set",
                            profile.credentials.place, profile.config.place),
                Fix{"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"}};
  }

 private:
  static bool has_source_for_role(const AwsProfile& profile) {
    return profile.has("role_arn") && !profile.has("web_identity_token_file");
  }

  std::optional<Credentials> by_web_identity_in_environment() {
    const std::string file = environment_variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (file.empty()) return std::nullopt;
    AwsRole role{.arn = environment_variable("AWS_ROLE_ARN")};
    const std::string name = environment_variable("AWS_ROLE_SESSION_NAME");
    if (!name.empty()) role.session_name = name;
    check_role(role, "AWS_ROLE_ARN");
    return Sts::near(region_).assume_role_with_web_identity(role, file, stop_);
  }

  std::optional<Credentials> own_keys_of(const AwsProfile& profile) {
    if (profile.has("web_identity_token_file")) {
      return Sts::near(region_).assume_role_with_web_identity(
          role_of(profile), profile.word("web_identity_token_file"), stop_);
    }
    refuse_interactive(profile, "sso_session");
    refuse_interactive(profile, "sso_start_url");
    if (auto keys = keys_of(profile.credentials)) return keys;
    for (const ProfileSection* section : {&profile.credentials, &profile.config}) {
      const auto process = section->settings.find("credential_process");
      if (process == section->settings.end()) continue;
      return run_credential_process(process->second, "the credential_process of " + section->place,
                                    stop_);
    }
    return keys_of(profile.config);
  }

  Credentials assume_role_of(const AwsProfile& profile) {
    refuse_interactive(profile, "mfa_serial");
    if (profile.has("source_profile") == profile.has("credential_source")) {
      throw Error{fmt::format("{} has role_arn, but not one source of keys", profile.place()),
                  Fix{"give one of source_profile, credential_source and web_identity_token_file"}};
    }
    const AwsRole role = role_of(profile);
    visited_.push_back(profile.name);
    const Credentials caller = profile.has("source_profile")
                                   ? by_source_profile(profile.word("source_profile"))
                                   : by_credential_source(profile);
    return Sts::near(region_).assume_role(role, caller, stop_);
  }

  Credentials by_source_profile(const std::string& name) {
    const AwsProfile source = AwsProfile::named(name, "source_profile of " + visited_.back());
    const bool has_keys = source.has("aws_access_key_id");
    if (std::ranges::count(visited_, name) > 0 && !(has_keys && name == visited_.back())) {
      throw Error{fmt::format("the AWS profiles {} and then {} are each other's source_profile",
                              join(visited_, ", "), name),
                  Fix{"end the chain at a profile with keys or a credential_source"}};
    }
    if (!has_keys && has_source_for_role(source)) return assume_role_of(source);
    if (auto keys = own_keys_of(source)) return std::move(*keys);
    throw Error{fmt::format("{} is a source_profile, and has no keys", source.place()),
                Fix{"give it keys, a credential_process or a role"}};
  }

  Credentials by_credential_source(const AwsProfile& profile) {
    const std::string source = lower_case(profile.word("credential_source"));
    if (source == "environment") {
      if (auto keys = keys_in_environment()) return std::move(*keys);
    } else if (source == "ecscontainer") {
      if (const auto url = container_credentials_url()) return ask_container_service(*url, stop_);
    } else if (source == "ec2instancemetadata") {
      if (const auto url = instance_metadata_url()) return ask_instance_metadata(*url, stop_);
    }
    throw Error{fmt::format("the credential_source of {} is not to be had here", profile.place()),
                Fix{"choose whichever of Environment, EcsContainer and Ec2InstanceMetadata this "
                    "machine has"}};
  }

  std::string region_;
  std::stop_token stop_;
  std::vector<std::string> visited_;
};

}  // namespace

Credentials find_implicit_credentials(const std::string& region, const std::stop_token& stop) {
  return Chain{region, stop}.find();
}

}  // namespace tailrace
