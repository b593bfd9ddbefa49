#pragma once

#include "base/io/temporary_folder.h"
#include "copy/verify/lake/recording_sink.h"
#include "copy/verify/lake/verify_lake.h"
#include "feed/feed_setup.h"
#include "feed/memory_store.h"

namespace tailrace::migrate {

// The source's tables as a feed into the lake would send them: as they are at one coordinate, and
// as they were after each transaction since their scans began. Calls throw Error and Stopped.
class SourceHistory {
 public:
  // Lists the tables. `check` outlives this.
  SourceHistory(const LakeCheck& check, const std::stop_token& stop);

  // Erase those that are of no more use. After `advance`, none has a gap.
  [[nodiscard]] std::map<TableName, RecordedTable>& tables() { return recording_.tables; }
  [[nodiscard]] const Hmac& hmac() const { return hmac_; }

  // Reads on to the end of the log, with whatever scans that takes.
  void advance();
  // Whether the log ends no earlier than this, so that the next `advance` passes it.
  [[nodiscard]] bool has_logged(const Coordinate& coordinate);
  // The changes from `start` to where `advance` has ended. A table is left out if the log does not
  // give all of them by the deadline.
  [[nodiscard]] std::map<TableName, RecordedTable> changes_since(
      const Position& start, const std::vector<TableName>& names, Deadline deadline);

 private:
  [[nodiscard]] FeedSetup setup_for(Recording& recording, Source& source, FeedStore& store) const;

  const LakeCheck& check_;
  std::stop_token stop_;
  Hmac hmac_{random_key()};
  std::unique_ptr<Source> source_;
  TemporaryFolder index_folder_;
  MemoryStore store_{index_folder_.path()};
  Recording recording_;
  FeedSetup setup_;
};

}  // namespace tailrace::migrate
