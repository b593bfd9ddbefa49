#include "connectors/mysql/source/server_link.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

// A query on a busy server may be silent for much longer than a dump with its heartbeats.
constexpr int scan_timeout_factor = 6;

}  // namespace

ServerLink::ServerLink(ServerAddress address, std::stop_token stop,
                       std::shared_ptr<ServerShare> share)
    : address_{std::move(address)},
      stop_{std::move(stop)},
      query_timeout_{address_.timeout},
      share_{std::move(share)},
      pool_{share_ ? share_->query_pool() : nullptr} {}

Connection& ServerLink::control() {
  if (pool_ && !control_) {
    if (!slot_) slot_ = pool_->slots().take(stop_);
    control_ = pool_->take_idle(identity_);
    if (control_) {
      control_->stop_with(stop_);
      identity_ = control_->identity();
    }
  }
  if (!control_ || !control_->is_usable()) control_ = connect(query_timeout_);
  return *control_;
}

void ServerLink::rest() {
  if (!slot_ || visits_ > 0) return;
  if (control_) pool_->give_back(std::move(control_));
  slot_.reset();
}

std::unique_ptr<Connection> ServerLink::connect(Duration timeout) {
  auto connection = std::make_unique<Connection>(address_, timeout, stop_);
  if (pool_) pool_->note_server(connection->identity());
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
  ServerLink link{address_, std::move(stop), share_};
  link.identity_ = identity_;
  return link;
}

ServerLink ServerLink::copy_for_scans(std::stop_token stop) const {
  ServerLink link = copy(std::move(stop));
  link.query_timeout_ *= scan_timeout_factor;
  if (share_) link.pool_ = share_->scan_pool();
  return link;
}

void ServerLink::start_over() {
  rest();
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

FileCoordinate log_end(Connection& connection) {
  const std::vector<std::string> status = log_status(connection);
  return {status.at(0), parse_number<std::uint64_t>(status.at(1)).value()};
}

WallTime server_time(Connection& connection) {
  return parse_time(connection.value("SELECT UTC_TIMESTAMP(6)")).value();
}

Watermark server_watermark(Connection& connection) {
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
