#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "connectors/mysql/client/connection.h"

namespace tailrace::mysql {

// Reads the replies to a dump request. Without TLS it takes them from the socket by the megabyte,
// in place: the client library would copy each event twice, and make a call for every 16 KB.
class EventReceiver {
 public:
  // `connection` has just sent the request, and outlives this.
  explicit EventReceiver(Connection& connection) : connection_{connection} {}

  // Fills the empty `batch` with one or more packets: each its size in 4 bytes, a zero, and an
  // event. False at the end of the dump. Throws as the connection does.
  [[nodiscard]] bool read(Buffer& batch);

 private:
  [[nodiscard]] bool read_encrypted(Buffer& batch);
  [[nodiscard]] std::size_t take_whole_packets(Buffer& batch);
  [[nodiscard]] std::size_t join_long_packet(Buffer& batch);
  void fill(Buffer& batch, std::size_t size);
  [[nodiscard]] std::uint32_t pass_header(const char* header);

  Connection& connection_;
  Buffer rest_;                     // The start of the next packet.
  std::size_t received_bytes_ = 0;  // For the last batch.
  std::uint8_t sequence_ = 1;
};

}  // namespace tailrace::mysql
