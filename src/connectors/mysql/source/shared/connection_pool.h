#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/source/shared/slots.h"

namespace tailrace::mysql {

// Connections to one address between their uses. A user takes a slot first, and connects by itself
// if none is idle. Safe from any thread.
class ConnectionPool {
 public:
  explicit ConnectionPool(Slots::Limits limits) : slots_{limits} {}

  [[nodiscard]] Slots& slots() { return slots_; }

  // A connection to the server with `identity`, or to any if that is empty. May be null.
  [[nodiscard]] std::unique_ptr<Connection> take_idle(const std::string& identity);
  // The connection must be outside a transaction, or cut.
  void give_back(std::unique_ptr<Connection> connection);
  // The address leads to this server now, so connections to another are not used again.
  void note_server(const std::string& identity);

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    Deadline since;
  };

  Slots slots_;
  std::mutex mutex_;
  std::deque<Idle> idle_;  // The latest is used first, so that spare ones grow old.
  std::string server_;
};

}  // namespace tailrace::mysql
