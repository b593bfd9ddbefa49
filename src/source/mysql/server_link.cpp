#include "source/mysql/server_link.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/typed_text.h"

namespace tailrace::mysql {

Connection& ServerLink::control() {
  if (!control_ || !control_->is_usable()) control_ = connect(address_.timeout);
  return *control_;
}

std::unique_ptr<Connection> ServerLink::connect(Duration timeout) {
  auto connection = std::make_unique<Connection>(address_, timeout, stop_);
  if (identity_.empty()) identity_ = connection->identity();
  if (connection->identity() != identity_) {
    const std::string earlier = std::exchange(identity_, "");
    control_.reset();
    throw TransientError{fmt::format("{} led to the server with {}, and now to the one with {}",
                                     address_.name(), earlier, connection->identity()),
                         Fix{"give the address of one server, not of a load balancer"}};
  }
  return connection;
}

ServerLink ServerLink::copy(std::stop_token stop) const {
  ServerLink link{address_, std::move(stop)};
  link.identity_ = identity_;
  return link;
}

void ServerLink::start_over() {
  identity_.clear();
  control_.reset();
}

std::vector<std::string> log_status(Connection& connection) {
  const bool renamed = !connection.is_mariadb() && connection.version() >= 80200;
  Rows rows = connection.query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) {
    throw Error{connection.name() + " has log_bin=OFF, so it keeps no binlog",
                Fix{"add log_bin to my.cnf under [mysqld], and restart the server"}};
  }
  return std::move(rows.front());
}

FileOffset log_end(Connection& connection) {
  const std::vector<std::string> status = log_status(connection);
  return {status.at(0), parse_number<std::uint64_t>(status.at(1)).value()};
}

WallTime server_time(Connection& connection) {
  return parse_time(connection.value("SELECT UTC_TIMESTAMP(6)")).value();
}

Moment server_moment(Connection& connection) {
  const WallTime time = server_time(connection);
  return {time, Coordinate{log_end(connection)}};
}

// Each GTID is followed by its owner's thread: `uuid:8#41:9#42`.
GtidSet owned_gtids(Connection& connection) {
  std::string text;
  bool in_thread = false;
  for (const char c : connection.value("SELECT @@GLOBAL.gtid_owned")) {
    in_thread = c == '#' || (in_thread && is_digit(c));
    if (!in_thread) text += c;
  }
  return GtidSet::parse(text);
}

}  // namespace tailrace::mysql
