#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/io/file.h"
#include "server/net/channel.h"

namespace tailrace::net {

inline constexpr std::size_t max_connections = 2048;

// Gives each connection a thread. No thread wakes while nothing arrives.
class Listener {
 public:
  // Talks to one client until either side is done, and never throws. `stop` tells that the client
  // has left, or that the server is stopping.
  using Serve = std::function<void(int socket, Admission, const std::stop_token& stop)>;

  // `listener` is a listening, non-blocking socket. Throws Error.
  Listener(File listener, Serve serve);
  ~Listener();

  // Stops every request and returns once their handlers have. Clients are still accepted, but
  // from now on as Admission::stopping.
  void drain();

 private:
  struct Client {
    File socket;
    std::stop_source stop;
    std::thread thread;
  };

  void watch(const File& file, std::uint32_t events, std::uint64_t id);
  void watch_events();
  void accept_client();
  void start_client(File socket);
  void stop_client(std::uint64_t id);
  void forget_client(std::uint64_t id);

  Serve serve_;
  File listener_;
  File poller_;
  File closing_;  // An eventfd that ends `watch_events`.

  std::mutex mutex_;
  std::condition_variable client_left_;
  std::map<std::uint64_t, Client> clients_;  // By ids that rise.
  std::uint64_t next_id_;
  bool is_stopping_ = false;
  std::thread last_finished_;  // Each thread that ends joins the one before it.

  std::thread watcher_;
};

}  // namespace tailrace::net
