#include "connectors/mysql/source/server_link.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/source/shared/server_share.h"

namespace tailrace::mysql {
namespace {

// A query on a busy server may be silent for much longer than a dump with its heartbeats.
constexpr int scan_timeout_factor = 6;

constexpr const char* time_sql = "SELECT UTC_TIMESTAMP(6)";

std::string log_status_sql(const Connection& connection) {
  const bool renamed = !connection.is_mariadb() && connection.version() >= 80200;
  return renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS";
}

TransientError no_binlog_error(const Connection& connection) {
  return TransientError{connection.name() + " has log_bin=OFF, so it keeps no binlog",
                        Fix{"if it is a reader, give the writer's address; else add log_bin to "
                            "my.cnf under [mysqld], and restart the server"}};
}

std::vector<std::string> status_in(Connection& connection, const Rows& rows) {
  if (rows.empty()) connection.abandon(no_binlog_error(connection));
  return rows.front();
}

FileCoordinate end_in(const std::vector<std::string>& status) {
  return {status.at(0), parse_number<std::uint64_t>(status.at(1)).value()};
}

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
  return status_in(connection, connection.query(log_status_sql(connection)));
}

FileCoordinate log_end(Connection& connection) { return end_in(log_status(connection)); }

WallTime server_time(Connection& connection) {
  return parse_time(connection.value(time_sql)).value();
}

std::vector<std::string> watermark_questions(const Connection& connection) {
  return {time_sql, log_status_sql(connection)};
}

Watermark watermark_in(Connection& connection, std::span<const Rows> answers) {
  Watermark watermark{parse_time(answers[0].at(0).at(0)).value()};
  if (answers.size() > 1) watermark.log_end = Coordinate{end_in(status_in(connection, answers[1]))};
  return watermark;
}

Watermark server_watermark(Connection& connection) {
  return watermark_in(connection, connection.query_all(watermark_questions(connection)));
}

void await_binlog(Connection& connection, const Variables& settings) {
  if (settings["log_bin"] == "ON") return;
  // Admins and replication write through read_only. MySQL counts replicated rows only in InnoDB.
  const bool has_been_written =
      settings["innodb_read_only"] != "ON" &&
      !connection
           .query(
               "SHOW GLOBAL STATUS WHERE Value <> '0' AND Variable_name REGEXP "
               "'^(Com_(insert|update|delete|replace|load|truncate|(drop|rename)_table$)|"
               "Innodb_rows_(inserted|updated|deleted))'")
           .empty();
  if (!has_been_written) connection.abandon(no_binlog_error(connection));
  throw Error{connection.name() + " has log_bin=OFF and has taken writes, which are in no binlog",
              Fix{"add log_bin to my.cnf under [mysqld], and restart the server; then rescan, "
                  "unless those writes were to other tables"}};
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
