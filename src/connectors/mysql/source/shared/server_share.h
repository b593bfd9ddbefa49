#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "connectors/mysql/source/server_log.h"
#include "connectors/mysql/source/shared/connection_pool.h"
#include "connectors/mysql/source/shared/ring.h"
#include "feed/source.h"

namespace tailrace::mysql {

class SharedDump;

// What the Sources of one address have in common. Safe from any thread.
//
// Its slots cannot deadlock: whoever holds a connection for queries or for a chunk waits for no
// other slot.
class ServerShare {
 public:
  ServerShare();

  [[nodiscard]] const std::shared_ptr<ConnectionPool>& query_pool() const { return query_pool_; }
  // Its connections close when the last scanner lets go of it.
  [[nodiscard]] std::shared_ptr<ConnectionPool> scan_pool();
  // For the dumps of those who are catching up.
  [[nodiscard]] Slots& dump_slots() { return dump_slots_; }

  // The ring of the server that `link` has reached, which is filled for as long as anyone holds it.
  // With `tracks_gtids`, the ring knows the GTIDs at its marks and starts with the recent past, at
  // the price of reading a file from its head.
  [[nodiscard]] std::shared_ptr<Ring> ring(Log& log, ServerLink& link, bool tracks_gtids);

  // What `ask` says of how far the server has replicated, or has said within the last second.
  [[nodiscard]] std::string replicated(const std::function<std::string()>& ask);

 private:
  struct Current {
    std::weak_ptr<SharedDump> dump;
    std::shared_ptr<Ring> ring;
    std::string server;
    std::optional<FileCoordinate> file_start;  // Even if it had to start later.
  };

  void close_if_ahead_of_log(ServerLink& link);

  std::shared_ptr<ConnectionPool> query_pool_;
  Slots dump_slots_;
  std::mutex mutex_;
  std::weak_ptr<ConnectionPool> scan_pool_;
  Current current_;
  std::optional<FileCoordinate> unreadable_start_;
  std::optional<std::string> replicated_;
  Deadline replicated_holds_until_;
};

// Null without a `share`. One URL may give several addresses, as its password may come from
// elsewhere, and a connection is shared only among those who could have made it.
[[nodiscard]] std::shared_ptr<ServerShare> share_of(SourceShare* share,
                                                    const ServerAddress& address);

// These two follow a server whose link has a share. Both may wait for long, so call them outside
// any ServerLink::Visit.

// The events after `from`, which `log` has been found to hold: the shared dump's if it has that
// coordinate, and else those of a dump that catches up. `explain` is as for a Dump.
[[nodiscard]] std::unique_ptr<EventSource> follow_shared(ServerLog& log, ServerLink& link,
                                                         const Coordinate& from,
                                                         std::function<void()> explain);

// All the GTIDs before `coordinate`, if `ring` can tell. Saves reading the file from its head.
[[nodiscard]] std::optional<GtidSet> gtids_in_ring(std::shared_ptr<Ring> ring, ServerLink& link,
                                                   const FileCoordinate& coordinate);

}  // namespace tailrace::mysql
