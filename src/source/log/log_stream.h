#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "source/log/bookmark_details.h"
#include "source/log/catalog.h"
#include "source/log/log.h"

namespace tailrace {

// What a stream reads. The pointers outlive it.
struct LogAccess {
  Log* log = nullptr;
  LiveCatalog* catalog = nullptr;  // May be null.
  std::vector<TableName> read_ahead;
  std::stop_token stop;
};

[[nodiscard]] std::unique_ptr<Stream> open_log_stream(const LogAccess& access,
                                                      const Position& position,
                                                      BookmarkDetails details,
                                                      const StreamOptions& options);

}  // namespace tailrace
