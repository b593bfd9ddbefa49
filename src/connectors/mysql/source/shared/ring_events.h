#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/shared/ring.h"

namespace tailrace::mysql {

// A Ring as the events of one decoder, from a boundary on. They hand over if the reader falls off
// or the ring is closed, and throw TransientError if its dump was cut.
class RingEvents final : public EventSource {
 public:
  // Null unless the ring has a boundary at exactly `from`. Waits as Ring::enter.
  [[nodiscard]] static std::unique_ptr<RingEvents> open(std::shared_ptr<Ring> ring,
                                                        const Coordinate& from,
                                                        const FileCoordinate& log_end,
                                                        Duration patience,
                                                        const std::stop_token& stop);

  // All those before the start, if known.
  [[nodiscard]] const std::optional<GtidSet>& gtids() const { return start_.gtids; }

  Stream::Step feed(binlog::Decoder& decoder, Deadline deadline) override;
  void wake() override { reader_->wake(); }
  [[nodiscard]] bool skips_by_gtid() const override { return true; }
  [[nodiscard]] bool hands_over() const override { return true; }

 private:
  RingEvents(std::shared_ptr<Ring> ring, std::unique_ptr<Ring::Reader> reader,
             const std::stop_token& stop);

  bool skip_to(const Coordinate& from);
  std::optional<Bytes> next(Deadline deadline);

  std::shared_ptr<Ring> ring_;
  std::unique_ptr<Ring::Reader> reader_;
  std::stop_callback<std::function<void()>> wake_at_stop_;
  RingMark start_;
  bool has_begun_ = false;
  Ring::Batch batch_;
  Bytes unread_;
};

}  // namespace tailrace::mysql
