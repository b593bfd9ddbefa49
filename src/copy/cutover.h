#pragma once

#include "copy/objects/object_mover.h"
#include "copy/target_guard.h"
#include "copy/write_gate.h"

namespace tailrace::migrate {

// One attempt to bring the target to the source's last write.
struct Cutover {
  struct Ends {
    Coordinate source;
    std::optional<Coordinate> target;  // If it keeps a binlog.
  };

  const CopyOptions& options;
  Source& source;
  Sides& sides;
  CopyWatch& watch;
  PositionWaiters& waiters;
  LiveCheck& check;
  TargetGuard& guard;
  WriteGate& gate;
  ObjectMover& objects;
  std::function<std::vector<TableName>()> tables;

  // Locks, drains and verifies. After it throws, the caller must give the source back.
  [[nodiscard]] Ends run(CoordinateMode mode, Deadline deadline);

 private:
  [[nodiscard]] Ends take_steps(CoordinateMode mode, Deadline deadline);
  [[nodiscard]] Coordinate drain(CoordinateMode mode, Deadline deadline);
  [[nodiscard]] Position await(const Coordinate& end, Deadline deadline);
  void await_search(Deadline deadline);
  void verify(const std::vector<TableName>& names, Deadline deadline);
  void carry_over_counters(const std::vector<TableName>& names);
  [[nodiscard]] std::optional<Coordinate> target_end(CoordinateMode mode);
};

}  // namespace tailrace::migrate
