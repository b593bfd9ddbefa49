#pragma once

#include <cstdint>

#include "change/schema_cache.h"
#include "feed/checkpoint/topics.h"
#include "feed/dead_letters.h"
#include "feed/feed_setup.h"
#include "feed/routing/router.h"
#include "feed/selector.h"
#include "sql/projection.h"

namespace tailrace {

// The last stage before the sink: projects each row, and gives rows and events their topics.
//
// An Error from here that leaves `is_broken` false is about that one row or event, of which nothing
// was written.
class SinkWriter {
 public:
  struct Count {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  SinkWriter(const FeedSetup& setup, std::uint64_t epoch, Sink& sink, Checkpoint& state)
      : setup_{setup},
        sink_{sink},
        state_{state},
        topics_{state, setup.options.full_table_name},
        router_{setup.options, state},
        letters_{setup.options, {setup.store->job_id(), epoch, setup.stop}, state},
        selector_{setup.options, setup.filter, state, *setup.source,
                  [this] { is_broken_ = true; }} {}

  // False if the row is not chosen.
  bool write(const Change& row, const Stamp& stamp, bool is_scanned = false) {
    Plan& plan = plans_.get(row.schema, [&] { return plan_for(row.schema); });
    const Change* chosen = choose(plan.projection, row, stamp);
    if (chosen == nullptr) return false;
    const auto& [name, topic] = *plan.topic;
    if (topic.columns_digest != plan.columns_digest) [[unlikely]] {
      topics_.note_columns(name, plan.columns_digest);
    }
    const RowEvent event{*chosen, {name, topic.version}, stamp, is_scanned};
    try {
      if (count(use_sink([&](Sink& sink) { return router_.write(sink, event); }))) ++written_.rows;
    } catch (const RowRefused& refusal) {
      write_letter(event, refusal);
    }
    return true;
  }
  [[nodiscard]] bool would_send(const Change& row) {
    Plan& plan = plans_.get(row.schema, [&] { return plan_for(row.schema); });
    return plan.projection.choose(row, state_.clock) != nullptr;
  }
  // Its `schema` is the table's own.
  void write(TableEvent event);
  void write_marker(const Stamp& stamp) {
    count(use_sink([&](Sink& sink) { return router_.write_marker(sink, stamp); }));
  }
  void follow_routing(const Notice& ddl) { router_.follow(ddl); }
  // For a new feed: throws Error if a table lacks what the routing needs, as far as is known today.
  void check_routing();
  // Of a table or a whole database. Returns the tables of which rows had gone out.
  std::vector<TableName> forget(const TableName& dropped);
  [[nodiscard]] Selector& selector() { return selector_; }
  // Its excluded columns, or what its query names, may have changed.
  void plan_again(const TableName& table) { plans_.forget(table); }

  // Returns when to call it again at the latest.
  Deadline poll() {
    return use_sink([&](Sink& sink) { return sink.poll(); });
  }
  [[nodiscard]] bool takes_parts() {
    return use_sink([&](Sink&) { return setup_.store->takes_parts(); });
  }
  // Fills in `commit.topics`.
  void commit(Commit commit);
  [[nodiscard]] bool has_letters() const { return letters_.uncommitted() != 0; }
  // As DeadLetters::commit.
  void commit_letters(std::function<void()> commit_feed);

  // For any call whose failure, unless it is a refusal, leaves the sink broken.
  template <typename Call>
  std::invoke_result_t<Call, Sink&> use_sink(Call call) try {
    return call(sink_);
  } catch (const Refused&) {
    throw;
  } catch (...) {
    is_broken_ = true;
    throw;
  }

  // The sink or the catalog has failed, so what was written since the last commit is lost.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] bool has_uncommitted() const { return has_uncommitted_; }
  [[nodiscard]] bool wants_commit() const {
    return sink_.wants_commit() || letters_.wants_commit();
  }
  [[nodiscard]] Count written() const { return written_; }

 private:
  struct Plan {
    Projection projection;
    const Topics::Entry* topic = nullptr;
    std::uint64_t columns_digest = 0;
  };

  void write_letter(const RowEvent& row, const RowRefused& refusal);
  [[nodiscard]] Plan plan_for(const SchemaPtr& schema);
  [[nodiscard]] SchemaPtr sent_schema(const SchemaPtr& schema, bool may_be_unknown);

  static const Change* choose(Projection& projection, const Change& row, const Stamp& stamp) try {
    return projection.choose(row, stamp.updated);
  } catch (const DecodeError& error) {
    throw RowRefused{error.what(),
                     Fix{"change the expression to allow for such values, as with IF or CAST"}};
  }

  bool count(std::size_t bytes) {
    written_.bytes += bytes;
    has_uncommitted_ |= bytes != 0;
    return bytes != 0;
  }

  const FeedSetup& setup_;
  Sink& sink_;
  const Checkpoint& state_;
  Topics topics_;
  Router router_;
  DeadLetters letters_;
  Selector selector_;
  SchemaCache<Plan> plans_;
  Count written_;
  bool has_uncommitted_ = false;
  bool is_broken_ = false;
};

}  // namespace tailrace
