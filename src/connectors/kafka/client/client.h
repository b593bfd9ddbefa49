#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/bytes.h"
#include "base/error.h"
#include "base/workers/wait.h"
#include "connectors/kafka/client/token_supply.h"

namespace tailrace::kafka {

// Settings by name, librdkafka's or a topic's.
using Config = std::map<std::string, std::string>;

// Empty if it is not set.
[[nodiscard]] inline std::string value_in(const Config& config, const std::string& name) {
  const auto found = config.find(name);
  return found == config.end() ? "" : found->second;
}

// How to make a client. It may hold secrets.
struct ClientSettings {
  Config config;
  std::optional<TokenLogin> tokens;  // If set, the SASL mechanism is OAUTHBEARER.

  // `more` goes before what is set already.
  [[nodiscard]] ClientSettings with(Config more) const {
    more.insert(config.begin(), config.end());
    return {std::move(more), tokens};
  }
};

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};
template <typename Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

// An error with the client's or the broker's code.
class Refusal : public Error {
 public:
  Refusal(rd_kafka_resp_err_t its_code, const std::string& cause, Fix fix)
      : Error{cause, std::move(fix)}, code{its_code} {}

  rd_kafka_resp_err_t code;
};

// Asking again on the same client may help.
[[nodiscard]] bool is_passing(rd_kafka_resp_err_t code);

// The records of the first partition that had a failure, which all failed for one reason.
struct Undelivered {
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string topic;
  std::int32_t partition = 0;
  std::size_t records = 0;
  std::size_t bytes = 0;
  bool has_null_key = false;
  // Of the largest.
  std::size_t largest_bytes = 0;
  std::string key;
  std::string value;
  std::vector<std::pair<std::string, std::string>> headers;
};

// A connection to a cluster. Used from one thread. Calls throw TransientError for what may pass,
// Refusal for the rest, and Stopped.
class Client {
 public:
  // How long a call is tried, and how long one try may take.
  static constexpr Duration patience = std::chrono::seconds{30};
  static constexpr int try_ms = 500;

  Client(rd_kafka_type_t type, const ClientSettings& settings, std::stop_token stop);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Valid as long as the client.
  [[nodiscard]] rd_kafka_topic_t* topic(const std::string& name);

  // Calls `attempt` until it gives no error, or one that no second try would mend. `action` reads
  // like "list the topics".
  void await(std::string_view action, const std::function<rd_kafka_resp_err_t()>& attempt);
  // The same for the calls of a transaction.
  void await_step(std::string_view action, rd_kafka_error_t* (*step)(rd_kafka_t*, int));
  [[noreturn]] void fail(std::string_view action, rd_kafka_resp_err_t code,
                         std::string_view detail = {}) const;

  [[nodiscard]] const std::optional<Undelivered>& undelivered() const {
    return reports_.undelivered;
  }
  // Of the keys and values of all records whose delivery or failure a poll has reported.
  [[nodiscard]] std::uint64_t reported_bytes() const { return reports_.reported_bytes; }

 private:
  // What librdkafka's callbacks have said.
  struct Reports {
    std::string trouble;
    std::optional<rd_kafka_resp_err_t> refusal;
    std::optional<Deadline> all_down_at;
    std::optional<Undelivered> undelivered;
    std::uint64_t reported_bytes = 0;
  };

  [[noreturn]] void fail_to_log_in(std::string_view action, rd_kafka_resp_err_t code) const;

  static void on_token_wanted(rd_kafka_t* handle, const char*, void* opaque);
  static void on_error(rd_kafka_t*, int code, const char* reason, void* opaque);
  static void on_delivery(rd_kafka_t*, const rd_kafka_message_t* message, void* opaque);

  std::string name_;
  std::stop_token stop_;
  Reports reports_;
  std::optional<TokenSupply> tokens_;
  bool has_had_answer_ = false;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
};

}  // namespace tailrace::kafka
