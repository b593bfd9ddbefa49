#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "source/source.h"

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
  ChunkReaders(Source& source, const TableFilter& filter, unsigned count,
               std::function<void()> on_news);
  ~ChunkReaders();

  // Letting go of the result cancels an order that no thread has taken yet.
  [[nodiscard]] std::shared_ptr<ChunkOrder> order(ChunkRequest request);

  // Throws what a reader threw. They are then of no further use.
  void check() const;

 private:
  void work(Scanner& scanner);
  [[nodiscard]] std::shared_ptr<ChunkOrder> take();

  std::function<void()> on_news_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_orders_;
  std::deque<std::weak_ptr<ChunkOrder>> orders_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

// Throws what is being handled, as an error of that table's scan.
[[noreturn]] void rethrow_for_scan(const TableName& table);

}  // namespace tailrace
