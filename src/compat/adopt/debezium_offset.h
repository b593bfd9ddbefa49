#pragma once

#include "compat/adopt/adoption_plan.h"

namespace tailrace::migrate {

// What Debezium stores in Connect's offsets.
struct DebeziumOffset {
  // In a transaction, its BEGIN on MySQL and its GTID event on MariaDB; otherwise the next event.
  FileCoordinate place;
  std::optional<GtidSet> gtids;  // Without the open transaction. Debezium prefers them.
  std::uint64_t events = 0;      // Finished, of the open transaction.
  std::uint64_t rows = 0;        // Sent, of the event after those.

  // Throws Error, also for an unfinished snapshot.
  [[nodiscard]] static DebeziumOffset parse(std::string_view json);

  [[nodiscard]] StoredPlace locate(Source& source) const;
};

}  // namespace tailrace::migrate
