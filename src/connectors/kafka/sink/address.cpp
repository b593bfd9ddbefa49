#include "connectors/kafka/sink/address.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/net/uri_parameters.h"
#include "base/text/name_escape.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::kafka {
namespace {

// Event Hubs' limit on a request, less what a request has around its batch.
constexpr std::size_t event_hubs_batch_bytes = 1'046'528 - 1024;

const std::vector<std::string> secret_parameters{
    "sasl_password",     "sasl_client_secret", "sasl_token_ca_cert", "api_secret",
    "shared_access_key", "client_key",         "client_cert",        "ca_cert"};
const std::vector<std::string> password_parameters{"sasl_user", "sasl_password"};
const std::vector<std::string> confluent_parameters{"api_key", "api_secret"};
const std::vector<std::string> event_hubs_parameters{"shared_access_key_name", "shared_access_key"};

enum class Service { kafka, confluent_cloud, event_hubs };

Service service_of(const Url& url) {
  if (url.scheme == "confluent-cloud") return Service::confluent_cloud;
  const bool has_azure_key =
      std::ranges::any_of(event_hubs_parameters,
                          [&](const std::string& name) { return url.parameters.contains(name); });
  return url.scheme != "kafka" || has_azure_key ? Service::event_hubs : Service::kafka;
}

std::vector<std::string> known_parameters(Service service) {
  std::vector<std::string> names{"topic_prefix",  "topic_name",   "checkpoint_topic",
                                 "tls_enabled",   "sasl_enabled", "sasl_mechanism",
                                 "sasl_handshake"};
  const auto add = [&](const auto& more) { names.insert(names.end(), more.begin(), more.end()); };
  add(tls_parameters);
  if (service == Service::kafka) {
    for (const auto* more : {&password_parameters, &oidc_parameters, &msk_parameters}) add(*more);
  } else {
    add(service == Service::event_hubs ? event_hubs_parameters : confluent_parameters);
  }
  return names;
}

// CockroachDB takes sasl_scopes once for each scope. No other parameter may repeat.
std::string with_scopes_joined(std::string_view uri) {
  constexpr std::string_view start = "sasl_scopes=";
  const auto [place, query] = cut(uri, '?');
  std::vector<std::string> parameters;
  std::optional<std::size_t> first;
  for (const std::string_view parameter : split(query.value_or(""), '&')) {
    if (parameter.starts_with(start) && first) {
      parameters[*first] += fmt::format("%20{}", parameter.substr(start.size()));
      continue;
    }
    if (parameter.starts_with(start)) first = parameters.size();
    parameters.emplace_back(parameter);
  }
  return first ? fmt::format("{}?{}", place, join(parameters, "&")) : std::string{uri};
}

// Both services take PLAIN over TLS, with a key for the user and the password.
void spell_out_login(Url& url, Service service) {
  const bool is_azure = service == Service::event_hubs;
  const char* title = is_azure ? "Event Hubs" : "Confluent Cloud";
  const auto& names = is_azure ? event_hubs_parameters : confluent_parameters;
  const std::string name = url.take(names[0]).value_or("");
  const std::string key = url.take(names[1]).value_or("");
  if (name.empty() || key.empty()) {
    throw UsageError{fmt::format("{} needs {}", title, join(names, " and ")), Fix{"give both"}};
  }
  for (const auto& [parameter, value] :
       Config{{"tls_enabled", "true"}, {"sasl_enabled", "true"}, {"sasl_mechanism", "PLAIN"}}) {
    if (equal_ignoring_case(url.parameters.emplace(parameter, value).first->second, value))
      continue;
    throw UsageError{fmt::format("{} always has {}={}", title, parameter, value),
                     Fix{"leave that out; for another login, use kafka://"}};
  }
  url.parameters["sasl_user"] = is_azure ? "$ConnectionString" : name;
  url.parameters["sasl_password"] =
      is_azure ? fmt::format("Endpoint=sb://{}/;SharedAccessKeyName={};SharedAccessKey={}",
                             url.host, name, key)
               : key;
}

void refuse_left_over(const Url& url, std::string_view prefix, std::string_view reason) {
  for (const auto& [given, value] : url.parameters) {
    if (!given.starts_with(prefix)) continue;
    throw UsageError{fmt::format("the Kafka sink's {} needs {}", given, reason),
                     Fix{"give that, or leave this out"}};
  }
}

enum class Link { unstated, plain, unverified, verified };

Link take_link(Url& url, Config& config) {
  const bool is_stated = url.parameters.contains("tls_enabled");
  if (!take_flag(url, "tls_enabled")) {
    for (const char* prefix : {"ca_", "client_"}) refuse_left_over(url, prefix, "tls_enabled=true");
    return is_stated ? Link::plain : Link::unstated;
  }
  const TlsSettings tls = take_tls(url);
  if (!tls.ca.empty()) config["ssl.ca.pem"] = tls.ca;
  if (!tls.key.empty()) {
    config["ssl.certificate.pem"] = tls.certificate;
    config["ssl.key.pem"] = tls.key;
  }
  if (!tls.skips_verification) return Link::verified;
  config["enable.ssl.certificate.verification"] = "false";
  return Link::unverified;
}

// Returns the mechanism, or nothing without SASL.
std::string take_sasl(Url& url, ClientSettings& settings) {
  if (!take_flag(url, "sasl_enabled")) {
    refuse_left_over(url, "sasl_", "sasl_enabled=true");
    return "";
  }
  const std::string given = url.take("sasl_mechanism").value_or("PLAIN");
  std::string mechanism;
  for (const char* each :
       {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"}) {
    if (equal_ignoring_case(given, each)) mechanism = each;
  }
  if (mechanism.empty()) {
    throw UsageError{"tailrace does not support that sasl_mechanism",
                     Fix{"use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"}};
  }
  if (url.parameters.contains("sasl_handshake") && !take_flag(url, "sasl_handshake")) {
    throw UsageError{"tailrace always makes the SASL handshake", Fix{"leave out sasl_handshake"}};
  }
  if (mechanism == "OAUTHBEARER") {
    settings.tokens = take_oidc_login(url);
  } else if (mechanism == "AWS_MSK_IAM") {
    settings.tokens = take_msk_login(url);
  } else {
    Config& config = settings.config;
    config["sasl.mechanism"] = mechanism;
    config["sasl.username"] = url.take("sasl_user").value_or("");
    config["sasl.password"] = url.take("sasl_password").value_or("");
    if (config["sasl.username"].empty() || config["sasl.password"].empty())
      throw UsageError{"sasl_enabled needs sasl_user and sasl_password", Fix{"give both"}};
  }
  refuse_left_over(url, "sasl_", "another sasl_mechanism than " + mechanism);
  return mechanism;
}

// Whoever reads a token on its way can log in with it.
void require_safe_link(Link link, const std::string& mechanism, bool is_servers_token) {
  if (is_servers_token && link != Link::verified) {
    throw UsageError{"AWS_MSK_IAM sends this server's own token, which needs verified TLS",
                     Fix{"give tls_enabled=true, and no insecure_tls_skip_verify"}};
  }
  if (link != Link::unstated) return;
  throw UsageError{fmt::format("without TLS, {} would send its token in the clear", mechanism),
                   Fix{"add tls_enabled=true; or tls_enabled=false, if that is what you want"}};
}

void take_checkpoint_topic(Url& url, Destination& destination) {
  const std::optional<std::string> name = url.take("checkpoint_topic");
  if (!name) return;
  if (name->empty() || name->size() > longest_topic_bytes || !is_made_of(*name, "._-") ||
      *name == "." || *name == ".." || is_others_state(*name)) {
    throw UsageError{"checkpoint_topic is no name for a topic of tailrace's",
                     Fix{"use up to 249 letters, digits and ._-"}};
  }
  destination.checkpoints.topic = *name;
}

void suit_event_hubs(Destination& destination) {
  destination.is_event_hubs = true;
  destination.service_bytes = event_hubs_batch_bytes;
  destination.checkpoints.topic = event_hubs_checkpoint_topic;
  // Azure drops a connection that has been idle for 240 s, and tells neither end.
  destination.settings = destination.settings.with({{"metadata.max.age.ms", "180000"},
                                                    {"topic.metadata.refresh.interval.ms", "60000"},
                                                    {"connections.max.idle.ms", "180000"}});
}

}  // namespace

Address parse_address(const SinkUri& uri) {
  Url url = parse_url(with_scopes_joined(uri.text), "the sink URI", Hosts::several);
  if (url.host.empty() || !url.user.empty() || url.password || url.path.size() > 1) {
    throw UsageError{
        fmt::format("a {}:// sink takes brokers and parameters, and no login or path", url.scheme),
        Fix{fmt::format("write it like {}://broker:9092?topic_prefix=shop_", url.scheme)}};
  }
  const Service service = service_of(url);
  refuse_unknown_parameters(url, known_parameters(service), "Kafka");
  Address address;
  address.sink.redacted = redacted_uri(url, secret_parameters);

  const std::uint16_t usual_port = service == Service::event_hubs ? 9093 : 9092;
  std::vector<std::string> brokers;
  for (const Endpoint& broker : url.endpoints) {
    brokers.push_back(Endpoint{lower_case(broker.host), broker.port.value_or(usual_port)}.text());
  }
  std::ranges::sort(brokers);

  Destination& destination = address.destination;
  if (service == Service::event_hubs) suit_event_hubs(destination);
  if (service != Service::kafka) spell_out_login(url, service);
  destination.topic_prefix = url.take("topic_prefix").value_or("");
  destination.topic_name = url.take("topic_name").value_or("");
  take_checkpoint_topic(url, destination);

  Config& config = destination.settings.config;
  const Link link = take_link(url, config);
  const std::string mechanism = take_sasl(url, destination.settings);
  const bool signs = mechanism == "AWS_MSK_IAM";
  if (destination.settings.tokens) require_safe_link(link, mechanism, signs && uri.is_foreign);
  if (signs && uri.is_foreign && config.contains("ssl.ca.pem")) {
    throw UsageError{
        "AWS_MSK_IAM sends this server's own token, so a URI cannot choose whom to trust",
        Fix{"leave out ca_cert, and give the server that authority in SSL_CERT_FILE"}};
  }
  if (signs) address.sink.implicit_auth_endpoint = "kafka://" + join(brokers, ",kafka://");
  config["bootstrap.servers"] = join(brokers, ",");
  config["security.protocol"] =
      std::string{mechanism.empty() ? "" : "sasl_"} + (link > Link::plain ? "ssl" : "plaintext");
  // Brokers come and go, so the sink itself makes sure of the cluster.
  address.sink.identity = "kafka:///" + percent_encode(destination.topic_prefix) + "/" +
                          percent_encode(destination.topic_name);
  return address;
}

}  // namespace tailrace::kafka
