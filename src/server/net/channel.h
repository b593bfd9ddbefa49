#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/workers/wait.h"

struct ssl_st;
struct ssl_ctx_st;

namespace tailrace::net {

// A client that takes nothing for this long is dropped.
inline constexpr Duration longest_stall = std::chrono::minutes{5};

// Called when a client has taken nothing for `brief_stall`. May be empty.
using OnStall = std::function<void()>;
inline constexpr Duration brief_stall = std::chrono::seconds{3};

// The server's state when the client connected.
enum class Admission { admitted, over_limit, stopping };

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Both files are PEM. Throws Error.
[[nodiscard]] TlsContext load_tls(const std::string& certificate_file, const std::string& key_file);

// The bytes of one accepted, non-blocking socket, which it does not own. Used from one thread;
// shutdown(2) from another ends its waits. Calls throw Stopped once the connection is lost.
class Channel {
 public:
  explicit Channel(int socket) : socket_{socket} {}

  // False, with nothing read, if the client is not speaking TLS. The next read does the handshake.
  [[nodiscard]] bool start_tls(const TlsContext& context, Deadline deadline);

  // How many bytes it read: 0 at the end, and nothing at the deadline.
  [[nodiscard]] std::optional<std::size_t> read(std::span<char> into, Deadline deadline);
  // Without waiting, on a plain connection: as `read`, with nothing if no byte has arrived.
  [[nodiscard]] std::optional<std::size_t> read_arrived(std::span<char> into);
  void write(std::string_view bytes, const OnStall& on_stall = {});
  // Sends what the socket takes without waiting. If that is not all, it returns false, and keeps
  // the rest to go before the next write.
  [[nodiscard]] bool offer(std::initializer_list<std::string_view> parts);

  // Ends our side, and briefly discards what still arrives: closing with bytes unread would reset
  // the connection, and the client could lose our answer.
  void finish();

 private:
  [[nodiscard]] bool wait_for(short events, Deadline deadline) const;
  // What to wait for after a call that moved no bytes; 0 if the connection has ended.
  [[nodiscard]] short awaited_events(long result, short plain_events) const;

  // Returns the events to wait for, 0 if the connection has ended, or nothing once all is sent.
  [[nodiscard]] std::optional<short> send_unsent();

  int socket_;
  std::string unsent_;
  std::size_t unsent_from_ = 0;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace tailrace::net
