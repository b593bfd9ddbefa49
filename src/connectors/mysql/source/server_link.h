#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "change/position/coordinate.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/source/shared/connection_pool.h"
#include "feed/scanner.h"

namespace tailrace::mysql {

class ServerShare;

// Makes connections that all reach one server, even where its address may lead to several.
class ServerLink {
 public:
  // One piece of work with `control`. When the outermost ends, it calls `rest`.
  class Visit {
   public:
    explicit Visit(ServerLink& link) : link_{link} { ++link_.visits_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      --link_.visits_;
      link_.rest();
    }

   private:
    ServerLink& link_;
  };

  // `share` may be null.
  ServerLink(ServerAddress address, std::stop_token stop, std::shared_ptr<ServerShare> share);

  [[nodiscard]] const ServerAddress& address() const { return address_; }
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }
  [[nodiscard]] ServerShare* share() const { return share_.get(); }

  // The connection for queries; a new one if the last was cut. With a share, it may have to be
  // waited for, and is this link's only until it rests.
  [[nodiscard]] Connection& control();
  // Gives that connection back to the share, unless inside a Visit.
  void rest();
  // Throws TransientError if another server answers than the one that did first.
  [[nodiscard]] std::unique_ptr<Connection> connect(Duration timeout);
  // The same link without its connection, for another thread.
  [[nodiscard]] ServerLink copy(std::stop_token stop) const;
  // A copy whose queries may take long, and keep no short one waiting.
  [[nodiscard]] ServerLink copy_for_scans(std::stop_token stop) const;
  // Accepts whichever server answers next.
  void start_over();

 private:
  ServerAddress address_;
  std::stop_token stop_;
  Duration query_timeout_;
  std::string identity_;
  std::shared_ptr<ServerShare> share_;
  std::shared_ptr<ConnectionPool> pool_;
  Slots::Slot slot_;
  std::unique_ptr<Connection> control_;
  unsigned visits_ = 0;
};

// Never behind what a SELECT has seen.
[[nodiscard]] FileCoordinate log_end(Connection& connection);
[[nodiscard]] WallTime server_time(Connection& connection);
[[nodiscard]] Watermark server_watermark(Connection& connection);
// The same in two steps, to share a round trip. The first question is enough for the time.
[[nodiscard]] std::vector<std::string> watermark_questions(const Connection& connection);
[[nodiscard]] Watermark watermark_in(Connection& connection, std::span<const Rows> answers);
// For a reader that has had a position on this address. After a failover, the address may lead for
// a while to a server without a binlog: that is a TransientError, unless it has taken writes.
void await_binlog(Connection& connection, const Variables& settings);
// File, position, binlog_do_db, binlog_ignore_db.
[[nodiscard]] std::vector<std::string> log_status(Connection& connection);
// The GTIDs of the transactions that are logged and not yet committed, on MySQL.
[[nodiscard]] GtidSet owned_gtids(Connection& connection);

}  // namespace tailrace::mysql
