#include "connectors/mysql/source/shared/hub.h"

#include <malloc.h>

#include <utility>

#include "base/log.h"
#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/shared/ring_writer.h"

namespace tailrace::mysql {
namespace {

// A batch wakes every reader, so the more there are, the longer small commits gather.
constexpr Duration gathering_time_per_reader = std::chrono::microseconds{50};
constexpr Duration shrink_period = std::chrono::seconds{1};

}  // namespace

Hub::Hub(const ServerLink& link, const FileCoordinate& start, std::shared_ptr<Ring> ring)
    : ring_{std::move(ring)},
      link_{link.copy(stop_.get_token())},
      thread_{[this, start] { run(start); }} {}

Hub::~Hub() {
  ring_->close({});
  stop_.request_stop();
  thread_.join();
  ring_->clear();
}

void Hub::run(const FileCoordinate& start) try { fill(start); } catch (const Stopped&) {
  ring_->close({});
} catch (const TransientError& error) {
  ring_->close({.cut = error});
} catch (const std::exception& error) {
  // Each reader that this concerns meets it again in a dump of its own, and reports it in full.
  if (!ring_->ending()) log::warn("the shared dump has ended: {}", error.what());
  ring_->close({.is_unreadable = true});
}

void Hub::fill(const FileCoordinate& start) {
  Dump dump{link_, Coordinate{start}, replica_id(link_.address()), [] {}};
  RingWriter writer{*ring_, start};
  Deadline next_batch;
  Deadline next_shrink;
  for (bool has_shrunk = false;;) {
    const Deadline deadline = writer.has_unpublished() ? next_batch : next_shrink;
    if (const std::optional<Bytes> event = dump.next(deadline, writer.place())) {
      writer.add(*event);
      continue;
    }
    const Deadline now = Steady::now();
    if (writer.has_unpublished()) {
      writer.publish();
      next_batch = now + gathering_time_per_reader * static_cast<int>(ring_->reader_count());
    }
    if (now < next_shrink) continue;
    if (ring_->ending()) return;
    next_shrink = now + shrink_period;
    // Freed batches lie all over the heap, which by itself gives back only its top.
    if (const bool had_shrunk = std::exchange(has_shrunk, ring_->shrink());
        had_shrunk && !has_shrunk) {
      malloc_trim(0);
    }
  }
}

}  // namespace tailrace::mysql
