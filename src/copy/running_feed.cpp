#include "copy/running_feed.h"

#include "connectors/mysql/source/failover_source.h"
#include "feed/feed.h"

namespace tailrace::migrate {

RunningFeed::RunningFeed(const CopyOptions& options, FeedStore& store, const std::stop_token& stop)
    : servers_{options.move.sources},
      server_{&servers_.front()},
      on_stop_{stop, [this] { stop_.request_stop(); }},
      source_{mysql::open_servers(servers_, {.stop = stop_.get_token()},
                                  std::bind_front(&RunningFeed::move_to, this))},
      setup_{.source = source_.get(),
             .store = &store,
             .open_sink = options.plan().sink.open,
             .options = options.plan().options,
             .filter = options.move.filter,
             .durable = true,
             .answer = options.answer,
             .stop = stop_.get_token()} {
  thread_ = std::jthread{[this] {
    try {
      run_feed(setup_);
    } catch (...) {
      failure_ = std::current_exception();
    }
    has_ended_ = true;
    stay_.request_stop();
  }};
}

RunningFeed::~RunningFeed() { stop_.request_stop(); }

RunningFeed::Stay RunningFeed::stay() const {
  const std::lock_guard lock{mutex_};
  return {*server_, stay_.get_token()};
}

void RunningFeed::move_to(const mysql::ServerAddress& server) {
  const std::lock_guard lock{mutex_};
  if (server == *server_) return;
  server_ = &*std::ranges::find(servers_, server);
  std::exchange(stay_, {}).request_stop();
}

void RunningFeed::finish() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tailrace::migrate
