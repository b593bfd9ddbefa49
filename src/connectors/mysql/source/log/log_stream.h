#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "connectors/mysql/source/log/live_catalog.h"
#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/log/log_state.h"

namespace tailrace::mysql {

// What a stream reads. The pointers outlive it.
struct LogAccess {
  Log* log = nullptr;
  LiveCatalog* catalog = nullptr;  // May be null.
  bool reads_ahead = false;        // Definitions are to be read before their rows come.
  // The stream's start, if that was the log's end a moment ago.
  std::optional<FileCoordinate> recent_start;
  std::stop_token stop;
  // Throws once the log has stopped showing all changes. If set, it is called every `watch_period`.
  std::function<void()> watch;

  static constexpr Duration watch_period = std::chrono::seconds{2};
};

[[nodiscard]] std::unique_ptr<Stream> open_log_stream(const LogAccess& access,
                                                      const Position& position, LogState details,
                                                      const StreamOptions& options);

}  // namespace tailrace::mysql
