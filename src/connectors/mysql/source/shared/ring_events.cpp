#include "connectors/mysql/source/shared/ring_events.h"

#include <tuple>
#include <utility>

#include "base/log.h"

namespace tailrace::mysql {

std::unique_ptr<RingEvents> RingEvents::open(std::shared_ptr<Ring> ring, const Coordinate& from,
                                             const FileCoordinate& log_end, Duration patience,
                                             const std::stop_token& stop) {
  std::unique_ptr<Ring::Reader> reader = ring->enter(from, log_end, patience, stop);
  if (!reader) return nullptr;
  std::unique_ptr<RingEvents> events{new RingEvents{std::move(ring), std::move(reader), stop}};
  return events->skip_to(from) ? std::move(events) : nullptr;
}

RingEvents::RingEvents(std::shared_ptr<Ring> ring, std::unique_ptr<Ring::Reader> reader,
                       const std::stop_token& stop)
    : ring_{std::move(ring)},
      reader_{std::move(reader)},
      wake_at_stop_{stop, [this] { reader_->wake(); }},
      start_{reader_->mark()} {}

// Each file has a mark at its head, so the way from a mark to `from` stays within one file.
bool RingEvents::skip_to(const Coordinate& from) {
  if (from == Coordinate{start_.coordinate}) return true;
  binlog::Decoder decoder{{{Coordinate{start_.coordinate}}, start_.gtids}, {.rows = false}};
  decoder.enter_dump(start_.coordinate, start_.format);
  for (;;) {
    const Coordinate& here = *decoder.streamed().in(from.mode());
    if (!decoder.in_group() && here == from) break;
    const std::optional<Bytes> event = from.has_reached(here) ? next(Deadline{}) : std::nullopt;
    if (!event || binlog::parse_type(*event) == binlog::EventType::rotate) return false;
    std::ignore = decoder.feed(*event);
  }
  start_.coordinate = decoder.coordinate();
  if (const GtidSet* gtids = decoder.streamed().gtids()) start_.gtids = *gtids;
  return true;
}

std::optional<Bytes> RingEvents::next(Deadline deadline) {
  if (unread_.empty()) {
    batch_.reset();
    batch_ = reader_->next(deadline);
    if (!batch_) return std::nullopt;
    unread_ = *batch_;
  }
  const Bytes event = unread_.substr(0, binlog::parse_header(unread_).size);
  unread_.remove_prefix(event.size());
  return event;
}

Stream::Step RingEvents::feed(binlog::Decoder& decoder, Deadline deadline) {
  using enum Stream::Step::State;
  if (!std::exchange(has_begun_, true)) {
    decoder.enter_dump(start_.coordinate, start_.format);
    return {busy};
  }
  if (const std::optional<Bytes> event = next(deadline)) return {busy, decoder.feed(*event)};
  if (!reader_->has_ended()) return {idle};

  const std::optional<Ring::Ending> ending = ring_->ending();
  if (!ending)
    log::info("fell behind the shared dump at {}", decoder.streamed().coordinate().text());
  if (ending && ending->cut) throw TransientError{ending->cut->what(), ending->cut->fix()};
  return {ended};
}

}  // namespace tailrace::mysql
