#pragma once

#include "change/schema_cache.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/options.h"
#include "feed/routing/route_plan.h"
#include "feed/sink.h"

namespace tailrace {

// Stands between the projection and the sink, and applies RouteOptions. Its state is in the
// checkpoint, and changes only once the sink has taken a message.
//
// An update that changes a row's topic, or a key that readers see, becomes a removal under the old
// ones and an insert under the new. So no topic or key is left with a row that has moved on.
//
// Calls fail, and return their bytes, as the sink's do.
class Router {
 public:
  // Each costs memory, a part of the checkpoint, and a `resolved` message for every partition.
  static constexpr std::size_t most_topics = 1000;

  // Both outlive this.
  Router(const FeedOptions& options, Checkpoint& state);

  // Whether the options ask anything of a table's columns, and the check that they have it.
  [[nodiscard]] bool reads_columns() const { return reads_columns_; }
  void require_fit(const SchemaPtr& schema) { std::ignore = plan_for(schema); }

  std::size_t write(Sink& sink, const RowEvent& row) {
    if (reads_columns_) [[unlikely]] {
      return route(sink, row);
    }
    return send(sink, row);
  }
  std::size_t write(Sink& sink, TableEvent event);
  // The end of the checkpoint's open transaction.
  std::size_t write_marker(Sink& sink, const Stamp& stamp);

  void follow(const Notice& ddl);
  // Those that are told of `resolved`.
  [[nodiscard]] std::vector<std::string_view> topics() const;

 private:
  struct RoutedRow {
    Change change;
    std::string topic;
    RecordHeaders headers;
  };

  [[nodiscard]] RoutePlan& plan_for(const SchemaPtr& schema);
  [[nodiscard]] std::optional<std::string> topic_of(const RoutePlan& plan, const RowEvent& row,
                                                    Row image) const;
  std::size_t route(Sink& sink, const RowEvent& row);
  std::size_t deliver(Sink& sink, const RowEvent& row, const RoutePlan& plan,
                      const RoutedRow& routed, bool only_checks = false);
  void require_room(const TableName& table, const std::string& topic,
                    const std::string& old_topic) const;
  [[nodiscard]] Topic topic_named(const std::string& name) const;
  [[nodiscard]] bool has_topic_column() const { return !options_.topic_column.empty(); }

  std::size_t send(Sink& sink, const RowEvent& row) {
    const std::size_t bytes = sink.write(row);
    if (state_.open_transaction && bytes != 0) [[unlikely]] {
      ++state_.open_transaction->rows[std::string{row.topic.name}];
    }
    return bytes;
  }

  const RouteOptions& options_;
  const SinkTraits& traits_;
  Checkpoint& state_;
  bool reads_columns_;
  SchemaCache<RoutePlan> plans_;
};

}  // namespace tailrace
