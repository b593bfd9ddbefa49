#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.h"
#include "feed/checkpoint/checkpoint.h"

namespace tailrace {

// A feed's index of cascades, and the scans that work on it alone.
struct IndexReport {
  struct Scans {
    std::uint64_t count = 0;
    std::vector<std::string> tables;  // The first few, in the order in which they are read.
  };

  std::uint64_t bytes = 0;
  Scans building;   // They send nothing, and hold nothing back.
  Scans repairing;  // They send what a cascade has left out of date, and `resolved` waits for them.
};

// What other threads may know of a running feed. Only one thread at a time calls `note_*`.
class FeedMonitor {
 public:
  struct View {
    std::optional<Timestamp> high_water;  // None until the first scan is done.
    Timestamp clock;
    std::optional<std::string> position;
    std::optional<Deadline> committed_at;
    std::optional<TableScan> scan;  // These two leave out the index's own scans.
    std::size_t scans_left = 0;
    std::optional<IndexReport> index;
    // The pointers change only when a table comes or goes, so a view costs little.
    std::shared_ptr<const std::vector<std::string>> topics =
        std::make_shared<std::vector<std::string>>();
    std::shared_ptr<const std::map<TableName, std::uint64_t>> scan_numbers;
    std::uint64_t scan_number = 0;  // The key of `scan` in the checkpoint.
    std::optional<Error> error;     // Being retried.
    std::uint64_t errors = 0;

    [[nodiscard]] bool is_unscanned(const TableName& table) const {
      return scan && scan_numbers->contains(table) && scan_numbers->at(table) >= scan_number;
    }
  };

  [[nodiscard]] View view() const;
  [[nodiscard]] std::uint64_t rows() const { return rows_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t cascaded_rows() const {
    return cascaded_rows_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t dead_letters() const { return dead_letters_; }
  // The age of the oldest commit that may not be in the sink yet.
  [[nodiscard]] Duration lag() const;

  // A checkpoint that was read from the store, and one that was just made.
  void note_stored(const Checkpoint& checkpoint);
  void note_commit(const Checkpoint& checkpoint, bool shows_health);
  void note_scans(const Checkpoint& state);
  void note_error(const Error& error);
  void forget_error();

  void note_written(std::uint64_t rows, std::uint64_t bytes) {
    rows_.store(this->rows() + rows, std::memory_order_relaxed);
    bytes_.store(this->bytes() + bytes, std::memory_order_relaxed);
  }
  void note_cascaded(std::uint64_t rows) {
    cascaded_rows_.store(cascaded_rows() + rows, std::memory_order_relaxed);
  }
  void note_dead_letters(std::uint64_t rows) { dead_letters_ += rows; }
  void note_behind_since(WallTime time) { behind_since_.store(time, std::memory_order_relaxed); }
  void note_caught_up() { note_behind_since(WallTime::max()); }
  // The lag counts from now, unless the feed is behind already.
  void note_behind();

 private:
  mutable std::mutex mutex_;
  View view_;
  // The checkpoint's insertions when the view's lists were made.
  std::optional<std::uint64_t> listed_topics_;
  std::optional<std::uint64_t> listed_scans_;
  // The scans' insertions and number when the index was last reported.
  std::optional<std::pair<std::uint64_t, std::size_t>> reported_scans_;
  std::atomic<std::uint64_t> rows_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> cascaded_rows_ = 0;
  std::atomic<std::uint64_t> dead_letters_ = 0;
  std::atomic<WallTime> behind_since_ = WallTime::max();
};

}  // namespace tailrace
