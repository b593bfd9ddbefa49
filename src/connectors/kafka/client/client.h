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

namespace tailrace::kafka {

// librdkafka's settings. They may hold secrets.
using ClientSettings = std::map<std::string, std::string>;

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

// The first record that was not delivered.
struct Undelivered {
  rd_kafka_resp_err_t code;
  std::string topic;
  std::string key;
  std::size_t bytes = 0;
};

// A connection to a cluster. Used from one thread. Calls throw TransientError for what may pass,
// Refusal for the rest, and Stopped.
class Client {
 public:
  // How long a call is tried, and how long one try may take.
  static constexpr Duration patience = std::chrono::seconds{30};
  static constexpr int try_ms = 500;

  Client(rd_kafka_type_t type, const ClientSettings& settings, std::stop_token stop);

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
    return reports_->undelivered;
  }
  // Of the keys and values of all records whose delivery or failure a poll has reported.
  [[nodiscard]] std::uint64_t reported_bytes() const { return reports_->reported_bytes; }

 private:
  // What librdkafka's callbacks have said.
  struct Reports {
    std::string trouble;
    std::optional<rd_kafka_resp_err_t> refusal;
    std::optional<Deadline> all_down_at;
    std::optional<Undelivered> undelivered;
    std::uint64_t reported_bytes = 0;
  };

  static void on_error(rd_kafka_t*, int code, const char* reason, void* opaque);
  static void on_delivery(rd_kafka_t*, const rd_kafka_message_t* message, void* opaque);

  std::string name_;
  std::stop_token stop_;
  std::unique_ptr<Reports> reports_ = std::make_unique<Reports>();
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
};

}  // namespace tailrace::kafka
