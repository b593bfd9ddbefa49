#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "base/workers/wait.h"
#include "change/position/coordinate.h"

namespace tailrace::mysql {

// A boundary between groups, with all that a decoder needs in order to start there.
struct RingMark {
  FileCoordinate coordinate;
  std::optional<GtidSet> gtids;  // All before it, if known.
  std::string format;            // The file's format description event.
};

// The latest stretch of one dump, in batches of whole events that any number of readers share.
// The writer stays a little ahead of the foremost reader, and waits for no other: one that is too
// far behind that one finds its next batch gone. Safe from any thread.
class Ring {
 public:
  struct Limits {
    // A batch counts as a quarter of this at most, so that one huge event throws nobody off.
    std::size_t capacity_bytes = 16 << 20;
    std::size_t lead_bytes = 2 << 20;
    // Beyond this, a batch that all have read is kept only for `keep_time`.
    std::size_t idle_bytes = 1 << 20;
    Duration keep_time = std::chrono::seconds{10};
  };

  struct Ending {
    std::optional<TransientError> cut;
    bool is_unreadable = false;
  };

  using Batch = std::shared_ptr<const std::string>;

  // Used from one thread, except for `wake`. Must not outlive the ring.
  class Reader {
   public:
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // Where this reader began.
    [[nodiscard]] const RingMark& mark() const { return mark_; }
    // Null at the deadline, after `wake`, and once it has ended.
    [[nodiscard]] Batch next(Deadline deadline);
    // The reader has fallen off the ring, or has read all of a closed ring.
    [[nodiscard]] bool has_ended() const { return has_ended_; }
    void wake();

   private:
    friend class Ring;

    Reader(Ring& ring, std::uint64_t next, RingMark mark);

    Ring& ring_;
    RingMark mark_;
    std::uint64_t next_;
    std::condition_variable has_news_;
    bool is_woken_ = false;
    bool has_ended_ = false;
  };

  explicit Ring(Limits limits) : limits_{limits} {}

  // `head` is the last boundary so far; `mark` lies just after `events`. Waits for the foremost
  // reader. Does nothing once the ring is closed.
  void publish(std::string events, const FileCoordinate& head, std::optional<RingMark> mark);
  // Lets go of what has been kept for long enough. True if there was any.
  bool shrink();
  // Only the first ending counts. What is in the ring can still be read.
  void close(Ending ending);
  // Frees every batch.
  void clear();

  // A reader at the last mark that is not past `from`, or null. First the writer hurries on until
  // it has passed `from` or `log_end`, unless it brings nothing for `patience`. Throws Stopped.
  [[nodiscard]] std::unique_ptr<Reader> enter(const Coordinate& from, const FileCoordinate& log_end,
                                              Duration patience, const std::stop_token& stop);

  // Whether a reader at `coordinate` would be well clear of the ring's tail.
  [[nodiscard]] bool is_near(const FileCoordinate& coordinate) const;
  [[nodiscard]] std::optional<FileCoordinate> head() const;
  [[nodiscard]] bool knows_gtids() const;
  [[nodiscard]] std::size_t reader_count() const;
  [[nodiscard]] std::optional<Ending> ending() const;

 private:
  struct Kept {
    Batch batch;
    std::uint64_t bytes_before = 0;
    Deadline published;
  };

  struct Marked {
    std::uint64_t batch = 0;  // The number of the one that follows it.
    RingMark mark;
  };

  [[nodiscard]] std::uint64_t end() const { return first_ + batches_.size(); }
  [[nodiscard]] std::uint64_t bytes_from(std::uint64_t batch) const;
  [[nodiscard]] bool has_passed(const Coordinate& from) const;
  [[nodiscard]] bool may_publish() const;
  void drop_oldest();
  void tell_readers();

  const Limits limits_;
  mutable std::mutex mutex_;
  std::deque<Kept> batches_;
  std::uint64_t first_ = 0;  // The number of the oldest batch.
  std::uint64_t published_bytes_ = 0;
  std::deque<Marked> marks_;
  std::optional<FileCoordinate> head_;
  std::optional<Ending> ending_;
  std::list<Reader*> readers_;
  std::list<std::function<bool()>> entering_;  // Each tells whether its wait is over.
  std::condition_variable has_room_;
  std::condition_variable_any has_moved_;
};

}  // namespace tailrace::mysql
