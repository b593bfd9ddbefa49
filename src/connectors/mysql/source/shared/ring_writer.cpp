#include "connectors/mysql/source/shared/ring_writer.h"

#include <tuple>
#include <utility>

namespace tailrace::mysql {

using binlog::EventType;

RingWriter::RingWriter(Ring& ring, const FileCoordinate& start, std::size_t mark_gap_bytes)
    : ring_{ring},
      mark_gap_bytes_{mark_gap_bytes},
      decoder_{{.position = {Coordinate{start}}}, {.rows = false}} {}

void RingWriter::add(Bytes event) {
  const EventType type = binlog::parse_type(event);
  if (type == EventType::heartbeat || type == EventType::heartbeat_v2) return;
  const std::uint64_t offset = decoder_.coordinate().offset;
  std::ignore = decoder_.feed(event);
  events_.append(event);
  unmarked_bytes_ += event.size();

  // Between a ROTATE and the format description, nothing says how to read on.
  if (!decoder_.in_group() && type != EventType::rotate) {
    head_ = decoder_.coordinate();
    if (type == EventType::format_description) {
      // A reader gets this event from the mark, so the mark can have the event's own coordinate.
      format_ = event;
      return publish_with_mark({head_.file, offset});
    }
    if (unmarked_bytes_ >= mark_gap_bytes_ || type == EventType::previous_gtids ||
        type == EventType::gtid_list) {
      return publish_with_mark(head_);
    }
  }
  if (events_.size() >= 4 * mark_gap_bytes_) publish();
}

void RingWriter::publish_with_mark(const FileCoordinate& coordinate) {
  const GtidSet* gtids = decoder_.streamed().gtids();
  unmarked_bytes_ = 0;
  publish(RingMark{coordinate, gtids != nullptr ? std::optional{*gtids} : std::nullopt, format_});
}

void RingWriter::publish(std::optional<RingMark> mark) {
  ring_.publish(std::exchange(events_, {}), head_, std::move(mark));
}

}  // namespace tailrace::mysql
