#include <fmt/core.h>

#include "base/net/url.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "compat/connect/java_login.h"
#include "compat/connect/kafka_cluster.h"

namespace tailrace::migrate {
namespace {

void translate_stores(const Properties& java, kafka::Config& settings, const std::string& file) {
  const auto is_of_type = [&](const std::string& store, std::string_view type) {
    return equal_ignoring_case(property_or(java, store + ".type", "JKS"), type);
  };
  const auto unreadable = [&](const std::string& store) {
    return Error{fmt::format("the {} of {} is in a format that only Java reads", store, file),
                 Fix{fmt::format("export it as PEM (keytool -exportcert -rfc), and set {}.type=PEM",
                                 store)}};
  };
  if (const auto trusted = java.find("ssl.truststore.location"); trusted != java.end()) {
    if (!is_of_type("ssl.truststore", "PEM")) throw unreadable("ssl.truststore");
    settings["ssl.ca.location"] = trusted->second;
  }
  const auto own = java.find("ssl.keystore.location");
  if (own == java.end()) return;
  if (is_of_type("ssl.keystore", "PEM")) {
    settings["ssl.certificate.location"] = settings["ssl.key.location"] = own->second;
  } else if (is_of_type("ssl.keystore", "PKCS12")) {
    settings["ssl.keystore.location"] = own->second;
    settings["ssl.keystore.password"] = property_or(java, "ssl.keystore.password", "");
  } else {
    throw unreadable("ssl.keystore");
  }
}

// Java's PEM text has lost its line breaks to the continuation lines.
std::string with_line_breaks(std::string_view pem) {
  std::string text;
  std::size_t piece = 0;
  for (std::size_t at = 0; at < pem.size(); ++piece) {
    const std::size_t end = std::min(pem.find("-----", at), pem.size());
    const std::string_view part = pem.substr(at, end - at);
    if (piece % 2 == 1) text += fmt::format("-----{}-----\n", part);
    for (const std::string_view word : split(piece % 2 == 0 ? part : "", ' ')) {
      if (!trim(word).empty()) text += fmt::format("{}\n", trim(word));
    }
    at = end + 5;
  }
  return text;
}

kafka::Config translate(const Properties& java, bool has_token, const std::string& file) {
  kafka::Config settings;
  for (const auto& [name, value] : java) {
    if (name == "security.protocol" || name == "sasl.mechanism" || name == "ssl.key.password") {
      settings[name] = value;
    } else if (name == "sasl.jaas.config" && !has_token) {
      settings["sasl.username"] = jaas_option(value, "username");
      settings["sasl.password"] = jaas_option(value, "password");
    } else if (name == "ssl.endpoint.identification.algorithm") {
      settings[name] = value.empty() ? "none" : lower_case(value);
    } else if (name == "ssl.truststore.certificates") {
      settings["ssl.ca.pem"] = with_line_breaks(value);
    } else if (name == "ssl.keystore.certificate.chain") {
      settings["ssl.certificate.pem"] = with_line_breaks(value);
    } else if (name == "ssl.keystore.key") {
      settings["ssl.key.pem"] = with_line_breaks(value);
    }
  }
  const std::string mechanism = property_or(java, "sasl.mechanism", "GSSAPI");
  if (lower_case(property_or(java, "security.protocol", "")).starts_with("sasl") && !has_token &&
      mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512") {
    throw Error{file + " has no sasl.mechanism that tailrace supports",
                Fix{"set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"}};
  }
  translate_stores(java, settings, file);
  return settings;
}

// librdkafka's own names, which kcat's files have.
Properties in_java_words(Properties properties) {
  const auto take = [&](const char* name) {
    auto node = properties.extract(name);
    return node ? std::optional{std::move(node.mapped())} : std::nullopt;
  };
  if (const auto mechanism = take("sasl.mechanisms")) properties["sasl.mechanism"] = *mechanism;
  if (const auto authority = take("ssl.ca.location")) {
    properties["ssl.truststore.type"] = "PEM";
    properties["ssl.truststore.location"] = *authority;
  }
  if (const auto key = take("ssl.key.location")) {
    properties["ssl.keystore.type"] = "PEM";
    properties["ssl.keystore.key"] = read_typed_file(*key);
    properties["ssl.keystore.certificate.chain"] =
        read_typed_file(take("ssl.certificate.location").value_or(*key));
  }
  spell_login_for_java(properties);
  return properties;
}

}  // namespace

KafkaAccess KafkaAccess::of(const std::string& brokers, const Properties& properties,
                            const std::string& file) {
  KafkaAccess access;
  std::vector<std::string> names;
  const std::string uri = brokers.find("://") == std::string::npos ? "kafka://" + brokers : brokers;
  Url url = parse_url(uri, "the list of brokers", Hosts::several);
  for (const Endpoint& broker : url.endpoints) {
    if (broker.host.empty()) throw UsageError{"no broker is named", Fix{"give host:port"}};
    names.push_back(Endpoint{broker.host, broker.port.value_or(9092)}.text());
  }
  access.brokers = join(names, ",");
  for (const auto& [given, value] : properties) {
    const std::string name = lower_case(given);
    if (name.starts_with("security.") || name.starts_with("ssl.") || name.starts_with("sasl.")) {
      access.security[name] = value;
    } else if (name == "isolation.level" && equal_ignoring_case(value, "read_committed")) {
      access.isolation = kafka::Isolation::committed;
    }
  }
  access.security = in_java_words(access.security);
  access.token_login = token_parameters(access.security, file);
  kafka::Config& config = access.settings.config;
  config = translate(access.security, !access.token_login.empty(), file);
  config["bootstrap.servers"] = access.brokers;
  config["allow.auto.create.topics"] = "false";
  if (access.token_login.empty()) return access;
  url.parameters = {access.token_login.begin(), access.token_login.end()};
  try {
    const bool is_msk = url.take("sasl_mechanism") == "AWS_MSK_IAM";
    access.settings.tokens = is_msk ? kafka::take_msk_login(url) : kafka::take_oidc_login(url);
  } catch (const UsageError& error) {
    throw Error{fmt::format("the login in {} will not do: {}", file, error.what()),
                Fix{"see docs/mirror.md for the settings that stand for those parameters"}};
  }
  return access;
}

}  // namespace tailrace::migrate
