// Why a switch between the ring and a dump of one's own loses nothing and repeats nothing.
//
//   Start     The events returned here begin exactly at `from`. A dump does by the server's word.
//             The ring is one unbroken dump by file and offset, and is entered only at a boundary
//             that equals `from`. For GTIDs that means that the log up to there holds that very
//             set: nothing that the reader lacks lies before it, and nothing that it has can
//             follow.
//   Run       A reader takes the ring's batches in order, and ends at the first one that is gone.
//   Switch    The decoder stays. It drops the group that it has only a part of, of which nothing
//             has come out, and LogReader opens the log again at the file place of its last
//             boundary. By Start, that group or the next comes first.
//   Skipping  A dump by GTID leaves out what the reader has, and one by file place does not. So the
//             former hands over only past a place before which all of its start was logged.
//   Server    A file place holds on one log only. The link lets the reader, its dumps and its ring
//             reach one server identity, and LogReader checks the file's stamp at each switch.

#include "connectors/mysql/source/shared/shared_log.h"

#include <utility>

#include "connectors/mysql/source/dump.h"
#include "connectors/mysql/source/shared/catch_up.h"
#include "connectors/mysql/source/shared/ring_events.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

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
  // The URL's server-id is the hub's, and a second dump with it would end the first.
  auto dump = std::make_unique<Dump>(link, from, random_replica_id(), std::move(explain));
  return std::make_unique<CatchUp>(
      std::move(dump), std::move(slot), std::move(ring),
      [&log, &link, from] { return earliest_hand_over(log, link, from); });
}

std::optional<GtidSet> gtids_in_ring(std::shared_ptr<Ring> ring, ServerLink& link,
                                     const FileCoordinate& place) {
  const auto events = enter(std::move(ring), link, Coordinate{place});
  return events ? events->gtids() : std::nullopt;
}

}  // namespace tailrace::mysql
