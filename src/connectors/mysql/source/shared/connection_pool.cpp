#include "connectors/mysql/source/shared/connection_pool.h"

#include <utility>

namespace tailrace::mysql {
namespace {

constexpr std::chrono::seconds longest_idle_time{30};

}  // namespace

std::unique_ptr<Connection> ConnectionPool::take_idle(const std::string& identity) {
  const std::lock_guard lock{mutex_};
  while (!idle_.empty() && idle_.front().since + longest_idle_time < Steady::now()) {
    idle_.pop_front();
  }
  while (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back().connection);
    idle_.pop_back();
    const std::string& found = connection->identity();
    if (found == server_ && (identity.empty() || found == identity) && connection->is_quiet()) {
      return connection;
    }
  }
  return nullptr;
}

void ConnectionPool::give_back(std::unique_ptr<Connection> connection) {
  connection->stop_with({});
  const std::lock_guard lock{mutex_};
  if (connection->is_usable()) {
    idle_.push_back({std::move(connection), Steady::now()});
  } else {
    // If the server has gone silent, each of the others would cost a timeout too.
    idle_.clear();
  }
}

void ConnectionPool::note_server(const std::string& identity) {
  const std::lock_guard lock{mutex_};
  server_ = identity;
}

}  // namespace tailrace::mysql
