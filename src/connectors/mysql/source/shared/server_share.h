#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/shared/connection_pool.h"
#include "connectors/mysql/source/shared/ring.h"
#include "feed/source.h"

namespace tailrace::mysql {

class Hub;
class ServerLink;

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
  // A `lasting` one knows the GTIDs at its marks and starts with the recent past, at the price of
  // reading a file from its head.
  [[nodiscard]] std::shared_ptr<Ring> ring(Log& log, ServerLink& link, bool lasting);

  // What `ask` says of how far the server has replicated, or has said within the last second.
  [[nodiscard]] std::string replicated(const std::function<std::string()>& ask);

 private:
  struct Current {
    std::weak_ptr<Hub> hub;
    std::shared_ptr<Ring> ring;
    std::string server;
    std::optional<FileCoordinate> lasting_start;  // Even if it had to start later.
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

}  // namespace tailrace::mysql
