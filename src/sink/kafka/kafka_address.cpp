#include "sink/kafka/kafka_address.h"

#include <algorithm>

#include "base/text.h"
#include "sink/kafka/kafka_sink.h"
#include "sink/kafka/naming.h"
#include "sink/uri_parameters.h"

namespace tailrace::kafka {
namespace {

const std::vector<std::string> secret_parameters{"sasl_password", "client_key", "client_cert",
                                                 "ca_cert"};

std::vector<std::string> known_parameters() {
  std::vector<std::string> names{"topic_prefix",   "topic_name", "tls_enabled",   "sasl_enabled",
                                 "sasl_mechanism", "sasl_user",  "sasl_password", "sasl_handshake"};
  names.insert(names.end(), tls_parameters.begin(), tls_parameters.end());
  return names;
}

void require_switch(const Url& url, const std::string& name, std::string_view prefix) {
  for (const auto& [given, value] : url.parameters) {
    if (!given.starts_with(prefix)) continue;
    throw UsageError{"the Kafka sink's " + given + " needs " + name + "=true", Fix{"add that"}};
  }
}

bool take_tls_settings(Url& url, Settings& settings) {
  if (!take_flag(url, "tls_enabled")) {
    for (const char* prefix : {"ca_", "client_"}) require_switch(url, "tls_enabled", prefix);
    return false;
  }
  const TlsSettings tls = take_tls(url);
  if (!tls.ca.empty()) settings["ssl.ca.pem"] = tls.ca;
  if (!tls.key.empty()) {
    settings["ssl.certificate.pem"] = tls.certificate;
    settings["ssl.key.pem"] = tls.key;
  }
  if (tls.skips_verification) settings["enable.ssl.certificate.verification"] = "false";
  return true;
}

bool take_sasl_settings(Url& url, Settings& settings) {
  if (!take_flag(url, "sasl_enabled")) {
    require_switch(url, "sasl_enabled", "sasl_");
    return false;
  }
  const std::string given = url.take("sasl_mechanism").value_or("PLAIN");
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}) {
    if (equal_ignoring_case(given, mechanism)) settings["sasl.mechanism"] = mechanism;
  }
  if (!settings.contains("sasl.mechanism")) {
    throw UsageError{"tailrace does not support that sasl_mechanism",
                     Fix{"use PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"}};
  }
  if (url.parameters.contains("sasl_handshake") && !take_flag(url, "sasl_handshake")) {
    throw UsageError{"tailrace always makes the SASL handshake", Fix{"leave out sasl_handshake"}};
  }
  settings["sasl.username"] = url.take("sasl_user").value_or("");
  settings["sasl.password"] = url.take("sasl_password").value_or("");
  if (!settings["sasl.username"].empty() && !settings["sasl.password"].empty()) return true;
  throw UsageError{"sasl_enabled needs sasl_user and sasl_password", Fix{"give both"}};
}

}  // namespace

SinkAddress sink_address(const Url& url) {
  if (url.host.empty() || !url.user.empty() || url.password || url.path.size() > 1) {
    throw UsageError{"a kafka:// sink takes brokers and parameters, and no login or path",
                     Fix{"write it like kafka://broker:9092?topic_prefix=shop_"}};
  }
  refuse_unknown_parameters(url, known_parameters(), "Kafka");
  std::vector<std::string> brokers;
  for (const Endpoint& broker : url.endpoints) {
    brokers.push_back(Endpoint{lower_case(broker.host), broker.port.value_or(9092)}.text());
  }
  std::ranges::sort(brokers);

  Url rest = url;
  Destination destination{.settings = {{"bootstrap.servers", join(brokers, ",")}},
                          .topic_prefix = rest.take("topic_prefix").value_or(""),
                          .topic_name = rest.take("topic_name").value_or("")};
  const bool has_tls = take_tls_settings(rest, destination.settings);
  const bool has_sasl = take_sasl_settings(rest, destination.settings);
  destination.settings["security.protocol"] =
      std::string{has_sasl ? "sasl_" : ""} + (has_tls ? "ssl" : "plaintext");
  return {.redacted = redacted_uri(url, secret_parameters),
          // Brokers come and go, so the sink itself makes sure of the cluster.
          .identity = "kafka:///" + percent_encode(destination.topic_prefix) + "/" +
                      percent_encode(destination.topic_name),
          .open = std::bind_front(make_sink, destination),
          .topic_of = std::bind_front(&Destination::topic_of, destination),
          .kind = SinkKind::kafka};
}

}  // namespace tailrace::kafka
