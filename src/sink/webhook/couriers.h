#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "base/http_client.h"
#include "sink/sink_options.h"

namespace tailrace {

struct Receiver {
  std::string url;   // May hold a secret.
  std::string name;  // For messages.
  TlsSettings tls;
};

struct Parcel {
  std::string body;
  std::vector<std::uint64_t> keys;  // Hashes. A collision only costs a wait.
};

// Posts parcels to a receiver on threads of their own, and tries each again until it is taken. Two
// that share a key are never on their way together. Used from one thread. Once a parcel has failed
// for good, calls throw its error.
class Couriers {
 public:
  static constexpr std::size_t count = 4;

  // `receiver` and `options` outlive this.
  Couriers(const Receiver& receiver, const SinkOptions& options, const std::stop_token& stop);
  ~Couriers();

  // Waits for a free courier, and for the earlier parcels with any of its keys.
  void send(Parcel parcel);
  [[nodiscard]] bool is_any_out();
  // Waits until every parcel has been taken.
  void drain();

 private:
  void work();
  void deliver(HttpClient& client, Bytes body);
  void await_quiet_time();

  const Receiver& receiver_;
  const SinkOptions& options_;
  HttpHeaders headers_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Parcel> waiting_;
  std::size_t out_ = 0;  // Waiting or on their way.
  std::unordered_set<std::uint64_t> keys_out_;
  Deadline quiet_until_;  // As the receiver has asked.
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tailrace
