#include "connectors/mysql/source/shared/catch_up.h"

#include <utility>

namespace tailrace::mysql {
namespace {

constexpr unsigned groups_per_check = 64;
constexpr Duration retry_period = std::chrono::seconds{5};

}  // namespace

CatchUp::CatchUp(std::unique_ptr<EventSource> dump, Slots::Slot slot, std::shared_ptr<Ring> ring,
                 FindEarliest find_earliest)
    : slot_{std::move(slot)},
      dump_{std::move(dump)},
      ring_{std::move(ring)},
      find_earliest_{std::move(find_earliest)},
      earliest_{find_earliest_()},
      next_retry_{Steady::now() + retry_period} {
  // It may keep this dump for good, and must not keep others from catching up.
  if (!earliest_) slot_.reset();
}

Stream::Step CatchUp::feed(binlog::Decoder& decoder, Deadline deadline) {
  using enum Stream::Step::State;
  if (groups_unchecked_ >= groups_per_check && !decoder.in_group() && decoder.file_stamp()) {
    groups_unchecked_ = 0;
    if (has_caught_up(decoder.streamed().place())) {
      const std::lock_guard lock{dump_mutex_};
      dump_.reset();
      slot_.reset();
      return {ended};
    }
  }
  const Stream::Step step = dump_->feed(decoder, deadline);
  if (!decoder.in_group()) groups_unchecked_ += step.state == idle ? groups_per_check : 1;
  return step;
}

bool CatchUp::has_caught_up(const FileCoordinate& place) {
  const bool may_retry = Steady::now() >= next_retry_;
  if (!earliest_ && may_retry) {
    earliest_ = find_earliest_();
    next_retry_ = Steady::now() + retry_period;
  }
  if (!earliest_ || place < *earliest_) return false;
  // Handing over starts a new ring in place of a closed one.
  return ring_->ending() ? may_retry : ring_->is_near(place);
}

void CatchUp::wake() {
  const std::lock_guard lock{dump_mutex_};
  if (dump_) dump_->wake();
}

}  // namespace tailrace::mysql
