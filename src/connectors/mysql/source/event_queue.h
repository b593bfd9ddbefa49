#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/workers/wait.h"

namespace tailrace::mysql {

// Carries events from one thread to another in batches. Holds two batches, each of about half a
// megabyte or of one larger event.
class EventQueue {
 public:
  // Takes a batch of EventReceiver's, and leaves it empty. Waits for room. False once the queue is
  // abandoned.
  bool push(Buffer& batch);
  // No more will come. `failure` may be null.
  void close(std::exception_ptr failure);

  // The view is valid until the next call. Nothing at the deadline, after `wake`, or at the end.
  // The failure is thrown once all the events before it have been taken.
  [[nodiscard]] std::optional<Bytes> pop(Deadline deadline) {
    if (unread_.empty() && !take_batch(deadline)) return std::nullopt;
    Bytes packet = unread_.bytes(unread_.u32le());
    packet.remove_prefix(1);
    return packet;
  }
  [[nodiscard]] bool has_ended() const { return ended_; }
  void abandon();

  // Safe from any thread.
  void wake();

 private:
  bool take_batch(Deadline deadline);

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_news_;
  Buffer filling_;
  bool closed_ = false;
  bool abandoned_ = false;
  bool woken_ = false;
  std::exception_ptr failure_;

  // The taking thread's own.
  alignas(64) Buffer draining_;
  ByteReader unread_;
  bool ended_ = false;
};

}  // namespace tailrace::mysql
