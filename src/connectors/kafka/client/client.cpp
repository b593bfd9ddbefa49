#include "connectors/kafka/client/client.h"

#include <fmt/core.h>
#include <openssl/x509.h>

#include <filesystem>
#include <thread>

#include "base/text/typed_text.h"

namespace tailrace::kafka {
namespace {

// After every broker was found to be down, or after a stop.
constexpr Duration short_patience = std::chrono::seconds{3};
constexpr Duration least_try = std::chrono::milliseconds{20};
// RD_KAFKA_RESP_ERR__DESTROY_BROKER, which is newer than the header that we build with.
constexpr int broker_replaced = -137;

// Nothing for an error that a new client may not meet.
std::optional<Fix> fix_for(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
      return Fix{"check the SASL mechanism, the user and the password"};
    case RD_KAFKA_RESP_ERR__SSL:
      return Fix{"check that the port speaks TLS, the authority, and the name in the certificate"};
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return Fix{"give this user the ACLs that docs/kafka.md lists"};
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return Fix{"for brokers without transactions of a minute, use delivery = 'at_least_once'"};
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      return Fix{"choose another topic name; Kafka takes . and _ for the same character"};
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
      return Fix{"a compacted topic takes no record without a key, such as a resolved message"};
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return Fix{"raise the topic's max.message.bytes"};
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
      return Fix{"check what the cluster's policy and its plan allow"};
    default: return std::nullopt;
  }
}

// librdkafka has an OpenSSL of its own, for which it looks only in the usual folders. The system's
// trusts SSL_CERT_FILE beside its folder of authorities, and not in its place.
void trust_as_openssl_does(Config& config) {
  if (config.contains("ssl.ca.pem") || config.contains("ssl.ca.location")) return;
  const std::string file = environment_variable("SSL_CERT_FILE");
  const std::string folder = environment_variable("SSL_CERT_DIR");
  if (file.empty() && folder.empty()) return;
  std::error_code ignored;
  if (std::filesystem::exists(file, ignored)) config["ssl.ca.pem"] = read_typed_file(file);
  const std::string location = folder.empty() ? X509_get_default_cert_dir() : folder;
  if (std::filesystem::exists(location, ignored)) config["ssl.ca.location"] = location;
}

std::string copy_of(const void* data, std::size_t size) {
  return std::string{Bytes{static_cast<const char*>(data), size}};
}

void add_record(Undelivered& lost, const rd_kafka_message_t& record) {
  std::size_t bytes = record.key_len + record.len;
  std::vector<std::pair<std::string, std::string>> headers;
  if (rd_kafka_headers_t* list = nullptr; rd_kafka_message_headers(&record, &list) == 0) {
    const char* name = nullptr;
    const void* value = nullptr;
    for (std::size_t size = 0;
         rd_kafka_header_get_all(list, headers.size(), &name, &value, &size) == 0;) {
      bytes += headers.emplace_back(name, copy_of(value, size)).first.size() + size;
    }
  }
  lost.bytes += bytes;
  lost.has_null_key |= record.key == nullptr;
  if (lost.records++ > 0 && bytes <= lost.largest_bytes) return;
  lost.largest_bytes = bytes;
  lost.key = copy_of(record.key, record.key_len);
  lost.value = copy_of(record.payload, record.len);
  lost.headers = std::move(headers);
}

}  // namespace

bool is_passing(rd_kafka_resp_err_t code) {
  if (code == broker_replaced) return true;
  switch (code) {
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__QUEUE_FULL:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED:
    case RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT: return true;
    default: return false;
  }
}

Client::Client(rd_kafka_type_t type, const ClientSettings& settings, std::stop_token stop)
    : name_{"Kafka at " + settings.config.at("bootstrap.servers")}, stop_{std::move(stop)} {
  Config all = settings.config;
  all.insert({{"client.id", "tailrace"},
              {"log_level", "0"},
              {"enable.metrics.push", "false"},
              {"socket.keepalive.enable", "true"},
              {"socket.nagle.disable", "true"},
              {"reconnect.backoff.max.ms", "1000"},
              {"topic.metadata.refresh.fast.interval.ms", "50"}});
  trust_as_openssl_does(all);
  if (settings.tokens) {
    tokens_.emplace(*settings.tokens, stop_);
    all["sasl.mechanism"] = "OAUTHBEARER";
  }
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  char words[512];
  for (const auto& [name, value] : all) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), words, sizeof words) !=
        RD_KAFKA_CONF_OK) {
      throw Error{fmt::format("the Kafka client takes no such value for {}", name),
                  Fix{"check the setting that stands for it"}};
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), nullptr);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf.get(), on_delivery);
  if (tokens_) {
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), on_token_wanted);
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
  }
  handle_.reset(rd_kafka_new(type, conf.get(), words, sizeof words));
  if (!handle_) {
    throw Error{fmt::format("cannot make a client for {}: {}", name_, words),
                Fix{"check its TLS and SASL settings"}};
  }
  std::ignore = conf.release();
  // Or a token would be asked for only while we poll, which neither a wait nor an idle feed does.
  if (tokens_) rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(handle()));
}

Client::~Client() {
  if (tokens_) tokens_->close();
}

void Client::on_token_wanted(rd_kafka_t* handle, const char*, void* opaque) {
  static_cast<Client*>(opaque)->tokens_.value().refresh(handle);
}

void Client::on_error(rd_kafka_t*, int code, const char* reason, void* opaque) {
  Reports& reports = static_cast<Client*>(opaque)->reports_;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    if (!reports.all_down_at) reports.all_down_at = Steady::now();
    return;
  }
  if (reports.refusal) return;
  reports.trouble = reason;
  // A connection that is cut during a handshake gives the same codes, in other words. So does
  // MSK's limit on new connections.
  const auto says = [&](const char* words) {
    return reports.trouble.find(words) != std::string::npos;
  };
  if ((code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !says("Local: ") &&
       !says("transport failure") && !says("Timed out") && !says("Failed to acquire") &&
       !says("Too many connects")) ||
      (code == RD_KAFKA_RESP_ERR__SSL && says("certificate verify failed"))) {
    reports.refusal = static_cast<rd_kafka_resp_err_t>(code);
  }
}

void Client::on_delivery(rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
  Reports& reports = static_cast<Client*>(opaque)->reports_;
  reports.reported_bytes += message->key_len + message->len;
  std::optional<Undelivered>& first = reports.undelivered;
  const auto is_echo = [](rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
  };
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const char* topic = rd_kafka_topic_name(message->rkt);
  if (!first || (is_echo(first->code) && !is_echo(message->err)))
    first = Undelivered{message->err, topic, message->partition};
  if (first->code == message->err && first->partition == message->partition &&
      first->topic == topic)
    add_record(*first, *message);
}

rd_kafka_topic_t* Client::topic(const std::string& name) {
  auto& topic = topics_[name];
  if (!topic) topic.reset(rd_kafka_topic_new(handle(), name.c_str(), nullptr));
  if (!topic) fail("use the topic " + name, rd_kafka_last_error());
  return topic.get();
}

void Client::await(std::string_view action, const std::function<rd_kafka_resp_err_t()>& attempt) {
  reports_.all_down_at.reset();
  for (Deadline give_up = Steady::now() + patience;;) {
    const Deadline tried_at = Steady::now();
    const rd_kafka_resp_err_t code = attempt();
    has_had_answer_ |= code == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    rd_kafka_poll(handle(), 0);
    if (tokens_) tokens_->require_token();
    if (reports_.refusal) fail_to_log_in(action, *reports_.refusal);
    if (!is_passing(code)) fail(action, code);
    if (stop_.stop_requested()) give_up = std::min(give_up, tried_at + short_patience);
    if (reports_.all_down_at) give_up = std::min(give_up, *reports_.all_down_at + short_patience);
    if (Steady::now() >= give_up) {
      if (stop_.stop_requested()) throw Stopped{};
      fail(action, code, reports_.trouble);
    }
    std::this_thread::sleep_until(tried_at + least_try);
  }
}

void Client::await_step(std::string_view action, rd_kafka_error_t* (*step)(rd_kafka_t*, int)) {
  await(action, [&] {
    const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error{step(handle(), try_ms)};
    if (!error) return RD_KAFKA_RESP_ERR_NO_ERROR;
    if (rd_kafka_error_is_retriable(error.get()) != 0) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    fail(action, rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
  });
}

// A token that has served may have expired or been revoked. Only a new client's fresh one shows
// that the brokers will not have this login.
void Client::fail_to_log_in(std::string_view action, rd_kafka_resp_err_t code) const {
  if (!tokens_ || code != RD_KAFKA_RESP_ERR__AUTHENTICATION) fail(action, code, reports_.trouble);
  const std::string cause = fmt::format("cannot {} on {}: {}", action, name_, reports_.trouble);
  if (tokens_->discard(stop_) || has_had_answer_)
    throw TransientError{cause, tokens_->if_refused()};
  throw Refusal{code, cause, tokens_->if_refused()};
}

void Client::fail(std::string_view action, rd_kafka_resp_err_t code,
                  std::string_view detail) const {
  const std::string cause = fmt::format("cannot {} on {}: {}", action, name_,
                                        detail.empty() ? rd_kafka_err2str(code) : detail);
  if (const std::optional<Fix> fix = fix_for(code)) throw Refusal{code, cause, *fix};
  throw TransientError{cause, Fix{"check that the brokers are up and can be reached under the "
                                  "names that they advertise, and whether they need TLS or SASL"}};
}

}  // namespace tailrace::kafka
