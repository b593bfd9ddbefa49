#include "migrate/copy/running_feed.h"

#include "feed/feed.h"
#include "sink/mysql/mysql_sink.h"

namespace tailrace::migrate {

RunningFeed::RunningFeed(const CopyOptions& options, FeedStore& store, const std::stop_token& stop)
    : on_stop_{stop, [this] { stop_.request_stop(); }},
      source_{open_source(options.move.source_url, {.stop = stop_.get_token()})},
      setup_{.source = source_.get(),
             .store = &store,
             .options = changefeed_options(options.feed_options, SinkKind::mysql),
             .filter = options.move.filter,
             .durable = true,
             .answer = options.answer,
             .stop = stop_.get_token()} {
  setup_.open_sink = [this, sink = mysql::sink_address(options.move.target)] {
    return sink.open(setup_.options.sink, setup_.stop);
  };
  thread_ = std::jthread{[this] {
    try {
      run_feed(setup_);
    } catch (...) {
      failure_ = std::current_exception();
    }
    end_.request_stop();
  }};
}

RunningFeed::~RunningFeed() { stop_.request_stop(); }

void RunningFeed::finish() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tailrace::migrate
