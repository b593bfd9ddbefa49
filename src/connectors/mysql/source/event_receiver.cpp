#include "connectors/mysql/source/event_receiver.h"

#include <cstring>
#include <thread>

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/events/event.h"

// A packet (protocol_basic_packets in MySQL's net_serv.cc):
//
//   size  field
//   3     size of the payload; ffffff means that the next packet goes on with it
//   1     sequence number
//   n     payload: 00 and an event, fe at the end, or ff, a code in 2, `#`, a state in 5, and text
namespace tailrace::mysql {
namespace {

constexpr std::size_t packet_header_bytes = 4;
constexpr std::uint32_t longest_payload = 0xffffff;
constexpr std::size_t receive_bytes = 512 << 10;
// A server that has a backlog sends it 16 KB at a time, and pays for waking us each time. So after
// that much we let more gather. A reader that is caught up gets less at once, and does not wait.
constexpr std::size_t backlog_bytes = 8 << 10;
constexpr Duration backlog_gathering_time = std::chrono::microseconds{250};

std::uint32_t payload_bytes(const char* header) {
  return ByteReader{{header, packet_header_bytes}}.u32le() & longest_payload;
}

void store_size(char* header, std::uint32_t size) { std::memcpy(header, &size, sizeof size); }

}  // namespace

bool EventReceiver::read(Buffer& batch) {
  if (connection_.is_encrypted()) return read_encrypted(batch);
  if (received_bytes_ >= backlog_bytes && received_bytes_ < receive_bytes / 4) {
    std::this_thread::sleep_for(backlog_gathering_time);
  }
  received_bytes_ = 0;
  batch.append(rest_.view());
  rest_.clear();
  fill(batch, packet_header_bytes);
  const std::uint32_t first_bytes = payload_bytes(batch.data());
  fill(batch, packet_header_bytes + first_bytes);
  if (ByteReader first{batch.view().substr(packet_header_bytes, first_bytes)};
      first_bytes == 0 || batch.view()[packet_header_bytes] != '\0') {
    if (first_bytes < 9 || first.u8() != 0xff) return false;
    const unsigned code = first.u16le();
    first.skip(6);
    connection_.fail(code, first.rest());
  }
  const std::size_t whole =
      first_bytes == longest_payload ? join_long_packet(batch) : take_whole_packets(batch);
  rest_.append(batch.view().substr(whole));
  batch.truncate(whole);
  return true;
}

bool EventReceiver::read_encrypted(Buffer& batch) {
  const Bytes packet = connection_.read_packet();
  const auto size = static_cast<std::uint32_t>(packet.size());
  batch.append({reinterpret_cast<const char*>(&size), sizeof size});
  batch.append(packet);
  return packet.front() == '\0';
}

// Returns where the first packet starts that is unfinished, long, or not an event.
std::size_t EventReceiver::take_whole_packets(Buffer& batch) {
  std::size_t whole = 0;
  while (batch.size() - whole > packet_header_bytes) {
    char* header = batch.data() + whole;
    const std::uint32_t size = payload_bytes(header);
    if (size == 0 || size == longest_payload || header[packet_header_bytes] != '\0' ||
        size > batch.size() - whole - packet_header_bytes) {
      break;
    }
    store_size(header, pass_header(header));
    whole += packet_header_bytes + size;
  }
  return whole;
}

// Cuts the later headers out of the event at the start. Returns its end.
std::size_t EventReceiver::join_long_packet(Buffer& batch) {
  std::size_t end = packet_header_bytes + pass_header(batch.data());
  for (std::uint32_t size = longest_payload; size == longest_payload; end += size) {
    if (end > binlog::max_event_bytes) {
      throw Error{connection_.name() + " sends an event past the limit of 1 GiB"};
    }
    fill(batch, end + packet_header_bytes);
    char* header = batch.data() + end;
    size = pass_header(header);
    std::memmove(header, header + packet_header_bytes, batch.size() - end - packet_header_bytes);
    batch.truncate(batch.size() - packet_header_bytes);
    fill(batch, end + size);
  }
  store_size(batch.data(), static_cast<std::uint32_t>(end - packet_header_bytes));
  return end;
}

void EventReceiver::fill(Buffer& batch, std::size_t size) {
  while (batch.size() < size) {
    char* room = batch.room(receive_bytes);
    const std::size_t received = connection_.receive(room, receive_bytes);
    batch.advance_to(room + received);
    received_bytes_ += received;
  }
}

std::uint32_t EventReceiver::pass_header(const char* header) {
  if (static_cast<std::uint8_t>(header[3]) != sequence_++) {
    connection_.fail(0, "its packets are out of order");
  }
  return payload_bytes(header);
}

}  // namespace tailrace::mysql
