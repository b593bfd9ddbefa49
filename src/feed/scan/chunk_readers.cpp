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

ChunkReaders::ChunkReaders(const FeedSetup& setup, const TableFilter& filter,
                           std::function<void()> on_news)
    : on_news_{std::move(on_news)}, pool_{setup.options.scan_parallelism, setup.runtime.scheduler} {
  pool_.on_failure = on_news_;
  while (scanners_.size() < setup.options.scan_parallelism) {
    scanners_.push_back(setup.source->scanner(filter, pool_.closing().get_token()));
  }
}

std::shared_ptr<ChunkOrder> ChunkReaders::order(ChunkRequest request) {
  auto order = std::make_shared<ChunkOrder>();
  order->request = std::move(request);
  pool_.post([this, wanted = std::weak_ptr{order}](unsigned worker) {
    if (const auto own = wanted.lock()) read(*scanners_[worker], *own, on_news_);
  });
  return order;
}

}  // namespace tailrace
