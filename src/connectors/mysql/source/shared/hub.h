#pragma once

#include <memory>
#include <thread>

#include "connectors/mysql/source/server_link.h"
#include "connectors/mysql/source/shared/ring.h"

namespace tailrace::mysql {

// Fills a Ring from one dump, on a thread of its own. It does not reconnect: whatever ends the dump
// closes the ring.
class Hub {
 public:
  // Reads the server that `link` has reached.
  Hub(const ServerLink& link, const FileCoordinate& start, std::shared_ptr<Ring> ring);
  ~Hub();
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;

 private:
  void run(const FileCoordinate& start);
  void fill(const FileCoordinate& start);

  std::shared_ptr<Ring> ring_;
  std::stop_source stop_;
  ServerLink link_;
  std::thread thread_;
};

}  // namespace tailrace::mysql
