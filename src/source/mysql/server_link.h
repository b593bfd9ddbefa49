#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "change/coordinate.h"
#include "source/mysql/connection.h"
#include "source/scanner.h"

namespace tailrace::mysql {

// Makes connections that all reach one server, even where its address may lead to several.
class ServerLink {
 public:
  ServerLink(ServerAddress address, std::stop_token stop)
      : address_{std::move(address)}, stop_{std::move(stop)} {}

  [[nodiscard]] const ServerAddress& address() const { return address_; }
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

  // The connection for short queries; a new one if the last was cut.
  [[nodiscard]] Connection& control();
  // Throws TransientError if another server answers than the one that did first.
  [[nodiscard]] std::unique_ptr<Connection> connect(Duration timeout);
  // The same link without its connection, for another thread.
  [[nodiscard]] ServerLink copy(std::stop_token stop) const;
  // Accepts whichever server answers next.
  void start_over();

 private:
  ServerAddress address_;
  std::stop_token stop_;
  std::string identity_;
  std::unique_ptr<Connection> control_;
};

// Never behind what a SELECT has seen.
[[nodiscard]] FileOffset log_end(Connection& connection);
[[nodiscard]] WallTime server_time(Connection& connection);
[[nodiscard]] Moment server_moment(Connection& connection);
// File, position, binlog_do_db, binlog_ignore_db.
[[nodiscard]] std::vector<std::string> log_status(Connection& connection);
// The GTIDs of the transactions that are logged and not yet committed, on MySQL.
[[nodiscard]] GtidSet owned_gtids(Connection& connection);

}  // namespace tailrace::mysql
