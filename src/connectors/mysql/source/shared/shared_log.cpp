// Why a switch between the ring and a reader's own dump loses nothing and repeats nothing.
//
//   Start     The events returned here begin exactly at `from`. For a dump, the server sees to it.
//             The ring is one unbroken dump by file and offset, and is entered only at a boundary
//             that equals `from`. For GTIDs, the log up to there then holds exactly that set:
//             nothing that the reader lacks lies before it, and nothing that it has can follow.
//   Run       A reader takes the ring's batches in order, and ends at the first one that is gone.
//   Switch    The decoder stays. It drops its unfinished group, of which nothing has come out, and
//             LogReader opens the log again at the file coordinate of the last boundary. By Start,
//             that group or the next comes first.
//   Skipping  A dump by GTID leaves out what the reader has, and a dump by file does not. So the
//             former hands over only after all the GTIDs of its start have been logged.
//   Server    A file coordinate holds on one log only. The link keeps the reader, its dumps and its
//             ring on one server, and LogReader checks the file's stamp at each switch.

#include <mutex>
#include <utility>

#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/shared/ring_events.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

constexpr unsigned groups_per_check = 64;
constexpr Duration retry_period = std::chrono::seconds{5};

// A reader's own dump. It hands over at a boundary that is near the ring.
class CatchUp final : public EventSource {
 public:
  // The first coordinate at which it may hand over; nothing if that cannot be told yet.
  using FindEarliest = std::function<std::optional<FileCoordinate>()>;

  CatchUp(std::unique_ptr<EventSource> dump, Slots::Slot slot, std::shared_ptr<Ring> ring,
          FindEarliest find_earliest)
      : slot_{std::move(slot)},
        dump_{std::move(dump)},
        ring_{std::move(ring)},
        find_earliest_{std::move(find_earliest)},
        earliest_{find_earliest_()},
        next_retry_{Steady::now() + retry_period} {
    // The reader may keep this dump for good, and must not keep others from catching up.
    if (!earliest_) slot_.reset();
  }

  Stream::Step feed(binlog::Decoder& decoder, Deadline deadline) override {
    using enum Stream::Step::State;
    if (groups_unchecked_ >= groups_per_check && !decoder.in_group() && decoder.file_stamp()) {
      groups_unchecked_ = 0;
      if (has_caught_up(decoder.streamed().coordinate())) {
        const std::lock_guard lock{dump_mutex_};
        dump_.reset();
        slot_.reset();
        return {ended};
      }
    }
    const Stream::Step step = dump_->feed(decoder, deadline);
    if (!decoder.in_group()) groups_unchecked_ += step.state == idle ? groups_per_check : 1;
    return step;
  }

  void wake() override {
    const std::lock_guard lock{dump_mutex_};
    if (dump_) dump_->wake();
  }

  [[nodiscard]] bool skips_by_gtid() const override { return true; }
  [[nodiscard]] bool hands_over() const override { return true; }

 private:
  bool has_caught_up(const FileCoordinate& coordinate) {
    const bool may_retry = Steady::now() >= next_retry_;
    if (!earliest_ && may_retry) {
      earliest_ = find_earliest_();
      next_retry_ = Steady::now() + retry_period;
    }
    if (!earliest_ || coordinate < *earliest_) return false;
    // Handing over starts a new ring in place of a closed one.
    return ring_->ending() ? may_retry : ring_->is_near(coordinate);
  }

  Slots::Slot slot_;
  std::mutex dump_mutex_;  // Lets `wake` run while `dump_` is closed.
  std::unique_ptr<EventSource> dump_;
  std::shared_ptr<Ring> ring_;
  FindEarliest find_earliest_;
  std::optional<FileCoordinate> earliest_;
  Deadline next_retry_;
  unsigned groups_unchecked_ = 0;
};

std::unique_ptr<RingEvents> enter(std::shared_ptr<Ring> ring, ServerLink& link,
                                  const Coordinate& from) {
  FileCoordinate end;
  {
    const ServerLink::Visit visit{link};
    Connection& server = link.control();
    // A set says nothing of transactions without a GTID. The server refuses such a dump.
    if (from.mode() == CoordinateMode::gtid && !server.is_mariadb() &&
        server.value("SELECT @@GLOBAL.gtid_mode") != "ON") {
      return nullptr;
    }
    end = log_end(server);
  }
  return RingEvents::open(std::move(ring), from, end, 2 * link.address().timeout, link.stop());
}

std::optional<FileCoordinate> earliest_hand_over(ServerLog& log, ServerLink& link,
                                                 const Coordinate& from) {
  // The ring has just refused `from` itself.
  if (from.mode() == CoordinateMode::file) {
    return FileCoordinate{from.file().file, from.file().offset + 1};
  }
  const ServerLink::Visit visit{link};
  if (!log.logged_gtids().contains(from.gtids())) return std::nullopt;
  return log_end(link.control());
}

}  // namespace

std::unique_ptr<EventSource> follow_shared(ServerLog& log, ServerLink& link, const Coordinate& from,
                                           std::function<void()> explain) {
  ServerShare& share = *link.share();
  const bool by_gtid = from.mode() == CoordinateMode::gtid;
  std::shared_ptr<Ring> ring = share.ring(log, link, by_gtid);
  if (auto events = enter(ring, link, from)) return events;
  if (const auto ending = ring->ending(); ending && ending->cut) {
    throw TransientError{ending->cut->what(), ending->cut->fix()};
  }
  if (!by_gtid && !can_dump_from(from.file())) {
    throw TransientError{"a dump cannot start at " + from.text() + ", so its file is read again"};
  }

  Slots::Slot slot = share.dump_slots().take(link.stop(), Steady::now() + link.address().timeout);
  if (!slot) {
    throw TransientError{
        "all the dumps that may catch up with " + link.address().name() + " are taken",
        Fix{"wait, or end the jobs and clients that are stalled far behind"}};
  }
  // The URL's server-id is the shared dump's, and a second dump with it would end the first.
  auto dump = std::make_unique<Dump>(link, from, random_replica_id(), std::move(explain));
  return std::make_unique<CatchUp>(
      std::move(dump), std::move(slot), std::move(ring),
      [&log, &link, from] { return earliest_hand_over(log, link, from); });
}

std::optional<GtidSet> gtids_in_ring(std::shared_ptr<Ring> ring, ServerLink& link,
                                     const FileCoordinate& coordinate) {
  const auto events = enter(std::move(ring), link, Coordinate{coordinate});
  return events ? events->gtids() : std::nullopt;
}

}  // namespace tailrace::mysql
