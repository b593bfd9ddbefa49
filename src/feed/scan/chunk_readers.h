#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "feed/feed_setup.h"

namespace tailrace {

// One chunk on its way from a reader's thread to the feed's. A field may be read once the flag
// above it is set.
struct ChunkOrder {
  ChunkRequest request;

  std::atomic<bool> is_planned = false;
  std::optional<std::string> next_cursor;

  std::atomic<bool> is_read = false;
  std::unique_ptr<Chunk> chunk;
};

// Reads chunks on threads of their own, each with one Scanner. Used from one thread.
class ChunkReaders {
 public:
  // `on_news` is called from those threads whenever an order has moved on, or failed.
  ChunkReaders(const FeedSetup& setup, const TableFilter& filter, std::function<void()> on_news);

  // Dropping the result cancels an order that no thread has taken yet.
  [[nodiscard]] std::shared_ptr<ChunkOrder> order(ChunkRequest request);

  // Throws what a reader threw. The readers are then of no further use.
  void check() { pool_.check(); }

 private:
  std::function<void()> on_news_;
  std::vector<std::unique_ptr<Scanner>> scanners_;
  WorkerPool pool_;
};

// Rethrows the current exception as an error of that table's scan.
[[noreturn]] void rethrow_for_scan(const TableName& table);

}  // namespace tailrace
