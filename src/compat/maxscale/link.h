#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "base/io/file.h"
#include "compat/maxscale/address.h"

namespace tailrace::maxscale {

inline constexpr std::size_t max_line_bytes = 256 << 20;

// Waits on sockets. Used from one thread, except for `wake`.
class Poller {
 public:
  explicit Poller(std::stop_token stop);

  // Sets each `revents`. False after `wake`. Throws Stopped.
  bool wait(std::span<pollfd> sockets, Deadline deadline);
  void wake() const;

 private:
  File alarm_;
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> wake_at_stop_;
};

// One connection to a CDC listener, logged in and registered for JSON. `address` and `poller`
// outlive it. A failure that may be temporary is a TransientError.
class Link {
 public:
  Link(const Address& address, Poller& poller);

  // In one write and without a newline, as MaxScale takes each read for one message.
  void send(std::string_view message);

  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }
  // Takes some of what has arrived. False at the end of the connection.
  [[nodiscard]] bool receive();
  // The next whole line that is not empty, valid until the next call.
  [[nodiscard]] std::optional<std::string_view> next_line();
  // What no newline has ended yet.
  [[nodiscard]] std::string_view rest() const { return std::string_view{input_}.substr(taken_); }

 private:
  std::string ask(std::string_view message, std::string_view what);

  const Address& address_;
  Poller& poller_;
  File socket_;
  std::string input_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;
};

}  // namespace tailrace::maxscale
