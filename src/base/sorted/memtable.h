#pragma once

#include <cstdint>
#include <vector>

#include "base/sorted/entry.h"

namespace tailrace::sorted {

// The latest entries, in memory. Adding one only appends: they are sorted when they are first read.
class Memtable {
 public:
  // Of one sorted stretch, in which a key may have several entries: it gives the latest.
  class Segment final : public Cursor {
   public:
    Segment(const Memtable& table, std::size_t begin, std::size_t end)
        : table_{&table}, begin_{begin}, end_{end} {}

    const Entry* seek(Bytes key) override;
    const Entry* next() override;

   private:
    friend class Memtable;

    const Entry* read();

    const Memtable* table_;
    std::size_t begin_;
    std::size_t end_;
    std::size_t at_ = 0;
    Entry entry_;
  };

  Memtable() = default;
  Memtable(const Memtable&) = delete;
  Memtable& operator=(const Memtable&) = delete;

  void add(const Entry& entry) {
    refs_.push_back({Head::of(entry.key), bytes_.size()});
    entry.append_to(bytes_);
  }
  void clear();

  [[nodiscard]] bool empty() const { return refs_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size() + refs_.size() * sizeof(Ref); }
  // The oldest first. Valid until the next `add`.
  [[nodiscard]] std::vector<Segment>& segments();

 private:
  // The start of a key, which settles most comparisons.
  struct Head {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    [[nodiscard]] static Head of(Bytes key);
    friend auto operator<=>(const Head&, const Head&) = default;
  };
  struct Ref {
    Head head;
    std::size_t offset = 0;
  };

  [[nodiscard]] Entry entry_of(const Ref& ref) const {
    ByteReader in{bytes_.view().substr(ref.offset)};
    return Entry::read(in);
  }

  Buffer bytes_;
  std::vector<Ref> refs_;
  std::vector<Segment> segments_;  // Each is under half as long as the one before.
};

}  // namespace tailrace::sorted
