#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "connectors/mysql/binlog/events/event.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace tailrace::mysql::binlog {

// Of an event's header.
inline constexpr std::size_t type_offset = 4;
inline constexpr std::size_t size_offset = 9;
inline constexpr std::size_t end_offset = 13;

// Takes the first event off `rest`, which holds at least a header.
inline Bytes take_event(Bytes& rest) {
  const std::size_t size = ByteReader{rest.substr(size_offset)}.u32le();
  const Bytes event = rest.substr(0, std::max(size, header_bytes));
  rest.remove_prefix(event.size());
  return event;
}

// Makes the next input from a binlog of any size. A run takes as long as its log is, so only a few
// neighbouring groups are kept. Mostly one event changes, and sizes and offsets are put right, as
// the decoder would otherwise stop before that event's body.
class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_{seed} {}

  std::string mutate(Bytes file) && {
    if (file.size() < first_event_offset + header_bytes) return mutated(file);
    for (Bytes rest = file.substr(first_event_offset); rest.size() >= header_bytes;) {
      events_.push_back(take_event(rest));
    }
    keep_few_groups();

    const auto chosen = events_.begin() + below(events_.size());
    std::string changed;
    switch (below(16)) {
      case 0: return mutated(joined());
      case 1: events_.erase(chosen); break;
      case 2: events_.insert(chosen, Bytes{events_[below(events_.size())]}); break;
      case 3:  // The target's switches.
        changed = events_.front();
        changed[0] = static_cast<char>(random_());
        events_.front() = changed;
        break;
      default:
        changed = mutated(*chosen);
        changed.resize(std::max(changed.size(), header_bytes));
        *chosen = changed;
    }
    return joined();
  }

 private:
  static constexpr std::size_t enough_group_bytes = 400;
  static constexpr std::size_t most_growth_bytes = 64;

  static bool starts_group(Bytes event) {
    using enum EventType;
    const auto type = static_cast<EventType>(event[type_offset]);
    return type == gtid || type == anonymous_gtid || type == tagged_gtid || type == mariadb_gtid;
  }

  static std::string mutated(Bytes bytes) {
    std::string room{bytes};
    room.resize(bytes.size() + most_growth_bytes);
    room.resize(
        LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(room.data()), bytes.size(), room.size()));
    return room;
  }

  std::ptrdiff_t below(std::size_t limit) { return static_cast<std::ptrdiff_t>(random_() % limit); }

  // What comes before the first group stays.
  void keep_few_groups() {
    std::vector<std::ptrdiff_t> starts;
    for (std::ptrdiff_t i = 1; i < std::ssize(events_); ++i) {
      if (starts_group(events_[i])) starts.push_back(i);
    }
    // A log that is already short is mostly left whole, so that changes to it add up.
    if (starts.empty() || (starts.size() <= 3 && below(4) != 0)) return;
    const auto first = events_.begin() + starts[below(starts.size())];
    auto last = first;
    for (std::size_t bytes = 0; last != events_.end(); ++last) {
      if (bytes >= enough_group_bytes && starts_group(*last)) break;
      bytes += last->size();
    }
    events_.erase(last, events_.end());
    events_.erase(events_.begin() + starts.front(), first);
  }

  [[nodiscard]] std::string joined() const {
    std::string file{
        "\xfe"
        "bin"};
    for (const Bytes event : events_) {
      const std::size_t start = file.size();
      file += event;
      const auto size = static_cast<std::uint32_t>(event.size());
      const auto end = static_cast<std::uint32_t>(file.size());
      std::memcpy(&file[start + size_offset], &size, sizeof size);
      std::memcpy(&file[start + end_offset], &end, sizeof end);
    }
    return file;
  }

  std::minstd_rand random_;
  std::vector<Bytes> events_;
};

}  // namespace tailrace::mysql::binlog
