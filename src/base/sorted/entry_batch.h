#pragma once

#include <string>

#include "base/sorted/entry.h"

namespace tailrace::sorted {

// Entries that were copied out of the map, so that it may change while they are used.
class EntryBatch {
 public:
  // Returns whether there is room for more.
  bool add(Bytes key, std::optional<Bytes> value) {
    Entry{key, value}.append_to(bytes_);
    return !is_full(++count_);
  }
  [[nodiscard]] bool is_full() const { return is_full(count_); }
  // Returns the first key after them.
  std::string for_each(auto use) const {
    Bytes last;
    for (ByteReader in{bytes_.view()}; !in.empty();) {
      const Entry entry = Entry::read(in);
      last = entry.key;
      if (!use(entry)) break;
    }
    return std::string{last} + '\0';
  }

 private:
  static constexpr std::size_t most_entries = 2048;
  static constexpr std::size_t most_bytes = 2 << 20;

  [[nodiscard]] bool is_full(std::size_t count) const {
    return count >= most_entries || bytes_.size() >= most_bytes;
  }

  Buffer bytes_;
  std::size_t count_ = 0;
};

}  // namespace tailrace::sorted
