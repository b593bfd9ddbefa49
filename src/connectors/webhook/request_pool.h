#pragma once

#include <array>
#include <functional>
#include <unordered_set>
#include <vector>

#include "base/io/compressor.h"
#include "base/net/http_client.h"
#include "base/workers/worker_pool.h"
#include "format/message_sink.h"

namespace tailrace {

struct Receiver {
  std::string url;   // May hold a secret.
  std::string name;  // For messages.
  TlsSettings tls;
};

struct WebhookOptions {
  MessageShape shape;
  Compression compression = Compression::none;
  std::map<std::string, std::string> extra_headers;
  std::string authorization;
  bool is_serial = false;  // One request at a time, so that all messages keep their order.
  Duration client_timeout = std::chrono::seconds{3};
  // From webhook_sink_config.
  FlushLimits flush{.messages = 1000, .bytes = 1 << 20};
  std::uint64_t max_retries = 3;
  Duration backoff = std::chrono::milliseconds{500};
  // Only under dead_letters, and shared by a feed's runs: how many messages are still to go one at
  // a time, to find those that the receiver refuses.
  std::shared_ptr<std::uint64_t> lone_messages;
};

// The receiver objects to what a request holds, and not to where it goes or who sends it.
class BodyRefused : public Error {
 public:
  using Error::Error;
};

struct Request {
  std::string body;
  std::vector<std::uint64_t> keys;  // Hashes. A collision only costs a wait.
};

// Posts requests to a receiver on threads of their own, and retries each until it is accepted. Two
// requests that share a key are never in flight together. Used from one thread. Once a request has
// failed for good, calls throw its error.
class RequestPool {
 public:
  static constexpr std::size_t count = 4;

  // `receiver` and `options` outlive this.
  RequestPool(const Receiver& receiver, const WebhookOptions& options, const std::stop_token& stop);

  // Waits for a free worker, and for the earlier requests with any of its keys.
  void send(Request request);
  [[nodiscard]] bool is_any_in_flight();
  // Waits until every request has been accepted.
  void drain();
  // Drains, and sends on this thread. Its BodyRefused fails nothing else.
  void send_alone(Bytes body);

 private:
  void deliver(unsigned worker, Bytes plain, bool is_alone);
  void await_quiet_time();

  const Receiver& receiver_;
  const WebhookOptions& options_;
  HttpHeaders headers_;
  std::array<std::optional<HttpClient>, count> clients_;  // One for each worker.

  // Under the pool's lock.
  std::size_t in_flight_ = 0;  // Queued or in flight.
  std::unordered_set<std::uint64_t> keys_in_flight_;
  Deadline quiet_until_;  // As the receiver has asked.

  std::stop_token stop_;  // At the feed's stop, or as the pool closes.
  WorkerPool pool_{count};
  std::stop_callback<std::function<void()>> on_stop_;
};

[[nodiscard]] std::unique_ptr<Sink> make_webhook_sink(const Receiver& receiver,
                                                      const WebhookOptions& options,
                                                      const std::stop_token& stop);

}  // namespace tailrace
