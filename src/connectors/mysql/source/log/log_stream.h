#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "connectors/mysql/source/log/catalog.h"
#include "connectors/mysql/source/log/log.h"
#include "connectors/mysql/source/log/log_state.h"

namespace tailrace::mysql {

// What a stream reads. The pointers outlive it.
struct LogAccess {
  Log* log = nullptr;
  LiveCatalog* catalog = nullptr;  // May be null.
  // The watched tables, if their definitions are to be read before their rows come.
  std::optional<std::vector<TableName>> read_ahead;
  std::stop_token stop;
  // Throws once the log has stopped showing all changes. If set, it is called every `watch_period`.
  std::function<void()> watch;

  static constexpr Duration watch_period = std::chrono::seconds{2};
};

[[nodiscard]] std::unique_ptr<Stream> open_log_stream(const LogAccess& access,
                                                      const Position& position, LogState details,
                                                      const StreamOptions& options);

}  // namespace tailrace::mysql
