#pragma once

#include <cstddef>
#include <string>

#include "connectors/mysql/binlog/decoder.h"
#include "connectors/mysql/source/shared/ring.h"

namespace tailrace::mysql {

// Cuts a dump by file and offset into a Ring's batches. Every boundary between groups is a mark,
// or lies less than `mark_gap_bytes` after one. Used from one thread.
class RingWriter {
 public:
  // `ring` outlives this.
  RingWriter(Ring& ring, const FileCoordinate& start, std::size_t mark_gap_bytes = 64 << 10);

  // Leaves out heartbeats. Throws as Decoder::feed, and then is of no more use.
  void add(Bytes event);
  [[nodiscard]] bool has_unpublished() const { return !events_.empty(); }
  void publish(std::optional<RingMark> mark = std::nullopt);

  [[nodiscard]] const FileCoordinate& coordinate() const { return decoder_.coordinate(); }

 private:
  void publish_with_mark(const FileCoordinate& coordinate);

  Ring& ring_;
  std::size_t mark_gap_bytes_;
  binlog::Decoder decoder_;
  std::string events_;
  std::string format_;
  FileCoordinate head_;
  std::size_t unmarked_bytes_ = 0;
};

}  // namespace tailrace::mysql
