#include "feed/reuse.h"

namespace tailrace {
namespace {

std::vector<TableName> tables_to_write(const Checkpoint& first, const FeedSetup& setup) {
  std::vector<TableName> tables;
  for (const auto& [name, topic] : first.topics) tables.push_back(topic.owner.value());
  if (!tables.empty() || setup.source->now()) return tables;
  // Binlog files have no catalog.
  const auto name_of = [](const NamePattern& part) {
    return part.has_wildcard() ? std::string{NewFeed::any_name} : part.name();
  };
  for (const TablePattern& pattern : setup.filter.tables) {
    tables.push_back({name_of(pattern.database), name_of(pattern.table)});
  }
  return tables;
}

std::set<std::string> routes_of(const FeedOptions& options, const TableName& table) {
  if (options.shape.is_borrowed()) return borrowed_topics(options.shape, table);
  return {options.full_table_name ? table.text() : table.table};
}

NewFeed new_feed(const Checkpoint& first, const FeedSetup& setup) {
  return {.tables = tables_to_write(first, setup),
          .routes_of = std::bind_front(routes_of, std::cref(setup.options))};
}

}  // namespace

void refuse_used_destination(Sink& sink, const Checkpoint& first, const FeedSetup& setup) {
  if (may_reuse_destination(setup.options)) return;
  const std::optional<std::string> found = sink.find_output(new_feed(first, setup));
  if (!found) return;
  throw Error{
      "this feed is new, and its destination has another feed's output for its tables, which it "
      "would deliver twice: " +
          *found,
      Fix{"to resume that feed, give its store with --store (by default tailrace.db in the folder "
          "where it ran); to start anew, empty the destination or use another; to write there "
          "anyway, add WITH reuse_sink"}};
}

void follow_earlier_output(Sink& sink, Checkpoint& first, const FeedSetup& setup,
                           std::optional<WallTime> end) {
  if (!setup.options.cursor) return;
  const Timestamp least = sink.least_clock(new_feed(first, setup));
  // The end goes by the clock, which takes a tick for each transaction before `least`.
  if (end && least.wall + std::chrono::seconds{1} >= *end) return;
  first.clock = std::max(first.clock, least);
}

}  // namespace tailrace
