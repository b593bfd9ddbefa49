#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/shared/ring.h"
#include "connectors/mysql/source/shared/slots.h"

namespace tailrace::mysql {

// A reader's own dump. It hands over at a boundary that is near the ring.
class CatchUp final : public EventSource {
 public:
  // The first place at which it may hand over; nothing if that cannot be told yet.
  using FindEarliest = std::function<std::optional<FileCoordinate>()>;

  CatchUp(std::unique_ptr<EventSource> dump, Slots::Slot slot, std::shared_ptr<Ring> ring,
          FindEarliest find_earliest);

  Stream::Step feed(binlog::Decoder& decoder, Deadline deadline) override;
  void wake() override;
  [[nodiscard]] bool skips_by_gtid() const override { return true; }
  [[nodiscard]] bool hands_over() const override { return true; }

 private:
  bool has_caught_up(const FileCoordinate& place);

  Slots::Slot slot_;
  std::mutex dump_mutex_;  // Lets `wake` run while `dump_` is closed.
  std::unique_ptr<EventSource> dump_;
  std::shared_ptr<Ring> ring_;
  FindEarliest find_earliest_;
  std::optional<FileCoordinate> earliest_;
  Deadline next_retry_;
  unsigned groups_unchecked_ = 0;
};

}  // namespace tailrace::mysql
