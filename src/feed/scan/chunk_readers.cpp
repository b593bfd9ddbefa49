#include "feed/scan/chunk_readers.h"

#include <fmt/core.h>

#include <utility>

#include "feed/pause.h"

namespace tailrace {
namespace {

void read(Scanner& scanner, ChunkOrder& order, const std::function<void()>& on_news) {
  try {
    order.chunk = scanner.read(order.request, [&](std::optional<std::string> next_cursor) {
      order.next_cursor = std::move(next_cursor);
      order.is_planned = true;
      on_news();
    });
  } catch (const Error&) {
    rethrow_for_scan(order.request.table);
  }
  order.is_read = true;
  on_news();
}

}  // namespace

void rethrow_for_scan(const TableName& table) {
  try {
    throw;
  } catch (const Error& error) {
    const std::string cause = fmt::format("cannot scan {}: {}", table.text(), error.what());
    if (dynamic_cast<const TransientError*>(&error) != nullptr) {
      throw TransientError{cause, error.fix()};
    }
    throw TableError{{Pause::Kind::scan, table, cause}, error.fix()};
  }
}

ChunkReaders::ChunkReaders(Source& source, const TableFilter& filter, unsigned count,
                           std::function<void()> on_news)
    : on_news_{std::move(on_news)} {
  try {
    while (threads_.size() < count) {
      threads_.emplace_back(
          [this, scanner = source.scanner(filter, stop_.get_token())] { work(*scanner); });
    }
  } catch (...) {
    stop_.request_stop();
    throw;
  }
}

ChunkReaders::~ChunkReaders() { stop_.request_stop(); }

std::shared_ptr<ChunkOrder> ChunkReaders::order(ChunkRequest request) {
  auto order = std::make_shared<ChunkOrder>();
  order->request = std::move(request);
  const std::lock_guard lock{mutex_};
  orders_.push_back(order);
  has_orders_.notify_one();
  return order;
}

void ChunkReaders::check() const {
  const std::lock_guard lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
}

std::shared_ptr<ChunkOrder> ChunkReaders::take() {
  std::unique_lock lock{mutex_};
  while (has_orders_.wait(lock, stop_.get_token(), [&] { return !orders_.empty(); })) {
    std::shared_ptr<ChunkOrder> order = orders_.front().lock();
    orders_.pop_front();
    if (order) return order;
  }
  return nullptr;
}

void ChunkReaders::work(Scanner& scanner) {
  try {
    while (const std::shared_ptr<ChunkOrder> order = take()) read(scanner, *order, on_news_);
  } catch (...) {
    {
      const std::lock_guard lock{mutex_};
      if (!failure_) failure_ = std::current_exception();
    }
    on_news_();
  }
}

}  // namespace tailrace
