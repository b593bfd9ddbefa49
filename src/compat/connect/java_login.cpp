#include "compat/connect/java_login.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::migrate {
namespace {

constexpr const char* java_security = "org.apache.kafka.common.security";

std::string jaas_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
  return '"' + escaped + '"';
}

std::string jaas_extensions(std::string_view jaas) {
  constexpr std::string_view prefix = "extension_";
  std::vector<std::string> extensions;
  for (std::size_t at = 0; (at = jaas.find(prefix, at + 1)) != std::string_view::npos;) {
    const std::string option{trim(cut(jaas.substr(at), '=').before)};
    if (!trim(jaas.substr(at - 1, 1)).empty() || !is_made_of(option, "_")) continue;
    extensions.push_back(option.substr(prefix.size()) + "=" + jaas_option(jaas, option));
  }
  return join(extensions, ",");
}

// Kafka 4.1 has settings of their own for what used to be the module's options.
kafka::Config oidc_parameters_of(const Properties& java, std::string_view jaas) {
  const auto setting = [&](const std::string& name, const std::string& option) {
    return property_or(java, "sasl.oauthbearer." + name, jaas_option(jaas, option));
  };
  return {{"sasl_mechanism", "OAUTHBEARER"},
          {"sasl_client_id", setting("client.credentials.client.id", "clientId")},
          {"sasl_client_secret",
           to_base64(setting("client.credentials.client.secret", "clientSecret"))},
          {"sasl_token_url", property_or(java, "sasl.oauthbearer.token.endpoint.url", "")},
          {"sasl_scopes", setting("scope", "scope")},
          {"sasl_extensions", jaas_extensions(jaas)}};
}

kafka::Config msk_parameters_of(std::string_view jaas, const std::string& file) {
  for (const char* option : {"awsProfileName", "awsRoleAccessKeyId"}) {
    if (jaas_option(jaas, option).empty()) continue;
    throw Error{
        fmt::format("{} has {}, and tailrace takes AWS's keys from its environment", file, option),
        Fix{"leave it out of a copy of the file, and set AWS_PROFILE or the keys' variables"}};
  }
  return {{"sasl_mechanism", "AWS_MSK_IAM"},
          {"sasl_aws_iam_role_arn", jaas_option(jaas, "awsRoleArn")},
          {"sasl_aws_iam_session_name", jaas_option(jaas, "awsRoleSessionName")},
          {"sasl_aws_iam_external_id", jaas_option(jaas, "awsRoleExternalId")}};
}

}  // namespace

std::string jaas_option(std::string_view config, const std::string& name) {
  for (std::size_t at = 0; (at = config.find(name, at + 1)) != std::string_view::npos;) {
    std::string_view rest = trim(config.substr(at + name.size()));
    if (is_alphanumeric(config[at - 1]) || !rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    if (!rest.starts_with('"') && !rest.starts_with('\'')) {
      return std::string{rest.substr(0, rest.find_first_of(" ;"))};
    }
    std::string value;
    for (std::size_t i = 1; i < rest.size() && rest[i] != rest[0]; ++i) {
      value += rest[rest[i] == '\\' && i + 1 < rest.size() ? ++i : i];
    }
    return value;
  }
  return "";
}

kafka::Config token_parameters(const Properties& java, const std::string& file) {
  if (!lower_case(property_or(java, "security.protocol", "")).starts_with("sasl")) return {};
  const std::string mechanism = property_or(java, "sasl.mechanism", "");
  if (mechanism != "OAUTHBEARER" && mechanism != "AWS_MSK_IAM") return {};
  const auto has_aws_handler = [&](const char* name) {
    return property_or(java, name, "").starts_with("software.amazon.msk.");
  };
  const bool is_msk = mechanism == "AWS_MSK_IAM" ||
                      has_aws_handler("sasl.login.callback.handler.class") ||
                      has_aws_handler("sasl.client.callback.handler.class");
  const std::string jaas = property_or(java, "sasl.jaas.config", "");
  kafka::Config parameters =
      is_msk ? msk_parameters_of(jaas, file) : oidc_parameters_of(java, jaas);
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  return parameters;
}

void spell_login_for_java(Properties& properties) {
  const auto take = [&](const char* name) {
    auto node = properties.extract(name);
    return node ? std::move(node.mapped()) : "";
  };
  if (const std::string user = take("sasl.username"); !user.empty()) {
    const bool is_scram = property_or(properties, "sasl.mechanism", "").starts_with("SCRAM");
    properties["sasl.jaas.config"] =
        fmt::format("{}.{} required username={} password={};", java_security,
                    is_scram ? "scram.ScramLoginModule" : "plain.PlainLoginModule", jaas_text(user),
                    jaas_text(take("sasl.password")));
  }
  const std::string id = take("sasl.oauthbearer.client.id");
  if (id.empty()) return;
  take("sasl.oauthbearer.method");
  std::string options = fmt::format("clientId={} clientSecret={}", jaas_text(id),
                                    jaas_text(take("sasl.oauthbearer.client.secret")));
  if (const std::string scope = take("sasl.oauthbearer.scope"); !scope.empty())
    options += " scope=" + jaas_text(scope);
  const std::string extensions = take("sasl.oauthbearer.extensions");
  for (const std::string_view extension : split(extensions, ',')) {
    if (const auto [name, value] = cut(trim(extension), '='); value)
      options += fmt::format(" extension_{}={}", name, jaas_text(*value));
  }
  properties["sasl.jaas.config"] =
      fmt::format("{}.oauthbearer.OAuthBearerLoginModule required {};", java_security, options);
  properties["sasl.login.callback.handler.class"] =
      fmt::format("{}.oauthbearer.OAuthBearerLoginCallbackHandler", java_security);
}

}  // namespace tailrace::migrate
