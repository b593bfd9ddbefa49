#pragma once

#include <cstdint>
#include <optional>

#include "change/position/coordinate.h"
#include "connectors/mysql/binlog/events/event.h"

namespace tailrace::mysql::binlog {

// A boundary between groups, in both kinds of coordinate as far as they are known.
class Boundary {
 public:
  [[nodiscard]] const FileCoordinate& coordinate() const { return coordinate_.file(); }
  [[nodiscard]] const GtidSet* gtids() const { return gtids_ ? &gtids_->gtids() : nullptr; }
  // Null for GTIDs while they are unknown.
  [[nodiscard]] const Coordinate* in(CoordinateMode mode) const {
    if (mode == CoordinateMode::file) return &coordinate_;
    return gtids_ ? &*gtids_ : nullptr;
  }

 private:
  friend class Progress;

  Coordinate coordinate_;
  std::optional<Coordinate> gtids_;
};

// Follows where in the log the events are. Keeps two boundaries apart: `streamed` moves at a
// group's terminator, and `resumable` follows once that group's changes have been handed out.
class Progress {
 public:
  // `gtids` are all those logged before the first group that will come, if known.
  explicit Progress(const std::optional<GtidSet>& gtids);

  // Just after the last event.
  [[nodiscard]] const FileCoordinate& coordinate() const { return coordinate_; }
  [[nodiscard]] const Boundary& streamed() const { return streamed_; }
  [[nodiscard]] const Boundary& resumable() const { return resumable_; }

  void move_to(const FileCoordinate& coordinate) { coordinate_ = coordinate; }
  void pass(const EventHeader& header, bool in_group);
  // Moves on to an offset of which only the low 32 bits are known. Never moves back.
  void pass_to(std::uint32_t low_bits);

  // Takes in the set at the head of a file.
  void add_earlier(const GtidSet& earlier);

  // A group, or an event outside any, ends at `coordinate()`.
  void end_group(const std::optional<Gtid>& gtid);
  // Brings `resumable` up to `streamed`.
  void settle();

 private:
  FileCoordinate coordinate_;
  Boundary streamed_;
  Boundary resumable_;
  std::optional<Gtid> unsettled_;
};

}  // namespace tailrace::mysql::binlog
