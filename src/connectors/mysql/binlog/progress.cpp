#include "connectors/mysql/binlog/progress.h"

namespace tailrace::mysql::binlog {

Progress::Progress(const std::optional<GtidSet>& gtids) {
  if (gtids) streamed_.gtids_.emplace(*gtids);
  resumable_ = streamed_;
}

void Progress::pass(const EventHeader& header, bool in_group) {
  if (header.end_offset != 0) {
    pass_to(header.end_offset);
  } else if (in_group) {
    // MariaDB 11.4 writes 0 inside transactions. Elsewhere it marks an event that the server
    // made up, or sent again from the head of the file.
    coordinate_.offset += header.size;
  }
}

void Progress::pass_to(std::uint32_t low_bits) {
  // Headers wrap when one transaction takes a file past 4 GiB. No event is as long as 2 GiB, so
  // the distance modulo 2^32 tells a step forward from a look back.
  const auto distance =
      static_cast<std::int32_t>(low_bits - static_cast<std::uint32_t>(coordinate_.offset));
  if (distance > 0) coordinate_.offset += distance;
}

void Progress::add_earlier(const GtidSet& earlier) {
  for (Boundary* boundary : {&streamed_, &resumable_}) {
    if (!boundary->gtids_) {
      boundary->gtids_.emplace(earlier);
    } else if (earlier.mariadb().empty()) {
      // SET gtid_purged adds to a MySQL's set without logging anything.
      boundary->gtids_->gtids().add(earlier);
    }
  }
}

void Progress::end_group(const std::optional<Gtid>& gtid) {
  streamed_.coordinate_.file() = coordinate_;
  if (gtid && streamed_.gtids_) {
    streamed_.gtids_->gtids().add(*gtid);
    unsettled_ = gtid;
  }
}

void Progress::settle() {
  resumable_.coordinate_.file() = streamed_.coordinate();
  if (unsettled_ && resumable_.gtids_) resumable_.gtids_->gtids().add(*unsettled_);
  unsettled_.reset();
}

}  // namespace tailrace::mysql::binlog
