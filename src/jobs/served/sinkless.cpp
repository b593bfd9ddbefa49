#include "jobs/served/sinkless.h"

#include <utility>

#include "feed/feed.h"
#include "feed/memory_store.h"

namespace tailrace::served {
namespace {

class RowSink final : public Sink {
 public:
  // `has_begun` outlasts a reconnection to the source, as this object does not.
  RowSink(RowStream& rows, bool& has_begun) : rows_{rows}, has_begun_{has_begun} {}

  void probe() override {}
  void recover(const SinkRun& run) override { ledger_ = run.ledger; }
  [[nodiscard]] bool needs_keys() const override { return true; }

  void write(const Message& message) override {
    rows_.write(
        {std::string{message.topic}, text_or_null(message.key), text_or_null(message.value)});
  }

  void idle() override { rows_.flush(); }

  void commit(const Commit& commit) override {
    if (!std::exchange(has_begun_, true)) rows_.begin({"table", "key", "value"});
    if (!commit.resolved.empty()) rows_.write({{}, {}, std::string{commit.resolved}});
    rows_.flush();
    ledger_->save_checkpoint(commit.checkpoint, "");
  }

 private:
  RowStream& rows_;
  bool& has_begun_;
  Ledger* ledger_ = nullptr;
};

}  // namespace

void stream_changefeed(Source& source, std::vector<TablePattern> tables, const FeedOptions& options,
                       const std::vector<TablePattern>& streamable, RowStream& rows,
                       const std::stop_token& stop) {
  require_streamable(tables, streamable);
  TableFilter filter = filter_of(std::move(tables), options);
  filter.bounds = streamable;
  MemoryStore store;
  bool has_begun = false;
  run_feed({.source = &source,
            .store = &store,
            .open_sink = [&] { return std::make_unique<RowSink>(rows, has_begun); },
            .options = options,
            .filter = std::move(filter),
            .stop = stop});
}

}  // namespace tailrace::served
