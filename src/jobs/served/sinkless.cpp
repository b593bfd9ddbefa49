#include <utility>

#include "feed/feed.h"
#include "feed/memory_store.h"
#include "format/message_sink.h"
#include "jobs/served/executor.h"

namespace tailrace::served {
namespace {

constexpr std::string_view sinkless_title = "a changefeed that has no INTO";

class RowSink final : public MessageSink {
 public:
  // `has_begun` outlasts a reconnection to the source, which replaces this object.
  RowSink(const MessageShape& shape, RowStream& rows, bool& has_begun)
      : MessageSink{shape, Keys::apart}, rows_{rows}, has_begun_{has_begun} {}

  void probe() override {}
  void recover(const SinkRun& run) override { checkpoints_ = run.store; }

  void send(const Message& message) override {
    rows_.write(
        {std::string{message.topic}, text_or_null(message.key), text_or_null(message.value)});
  }

  Deadline poll() override {
    rows_.flush();
    return Deadline::max();
  }

  void commit_messages(const Commit& commit, Bytes resolved) override {
    if (!std::exchange(has_begun_, true)) rows_.begin({"table", "key", "value"});
    if (!resolved.empty()) rows_.write({{}, {}, std::string{resolved}});
    rows_.flush();
    checkpoints_->save_checkpoint(commit.checkpoint, "");
  }

 private:
  RowStream& rows_;
  bool& has_begun_;
  CheckpointStore* checkpoints_ = nullptr;
};

}  // namespace

SinkAddress row_sink(RowStream& rows) {
  const auto plan = [&rows](const OptionList& given, FeedOptions& feed) {
    refuse_any(given, "csv_header", sinkless_title);
    feed.sink.orders_by_key = feed.sink.shows_keys = true;
    return SinkPlan{[&rows, shape = read_shape(given, feed),
                     has_begun = std::make_shared<bool>()](const std::stop_token&) {
      return std::make_unique<RowSink>(shape, rows, *has_begun);
    }};
  };
  return {.plan = plan, .title = sinkless_title, .options = shape_options()};
}

void stream_changefeed(Source& source, std::vector<TablePattern> tables, const FeedPlan& plan,
                       const std::vector<TablePattern>& streamable, const std::stop_token& stop) {
  require_streamable(tables, streamable);
  TableFilter filter = filter_of(std::move(tables), plan.options);
  filter.bounds = streamable;
  MemoryStore store;

  run_feed({.source = &source,
            .store = &store,
            .open_sink = plan.sink.open,
            .options = plan.options,
            .filter = std::move(filter),
            .stop = stop});
}

}  // namespace tailrace::served
