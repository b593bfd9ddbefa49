#include "feed/reuse.h"

namespace tailrace {
namespace {

std::vector<TableName> tables_to_write(const Checkpoint& first, const FeedSetup& setup) {
  std::vector<TableName> tables;
  for (const auto& [name, topic] : first.topics) tables.push_back(topic.owner);
  if (!tables.empty() || setup.source->now()) return tables;
  // A source that is not live has no catalog.
  const auto name_of = [](const NamePattern& part) {
    return part.has_wildcard() ? std::string{NewFeed::any_name} : part.name();
  };
  for (const TablePattern& pattern : setup.filter.tables) {
    tables.push_back({name_of(pattern.database), name_of(pattern.table)});
  }
  return tables;
}

}  // namespace

NewFeed new_feed(const Checkpoint& first, const FeedSetup& setup) {
  return {setup.durable ? tables_to_write(first, setup) : std::vector<TableName>{},
          setup.options.full_table_name, !first.scans.empty()};
}

void refuse_used_destination(Sink& sink, const NewFeed& feed, const FeedOptions& options) {
  if (may_reuse_destination(options)) return;
  const std::optional<std::string> found = sink.find_output(feed);
  if (!found) return;
  throw Error{
      "this feed is new, and its destination has another feed's output for its tables, which it "
      "would deliver twice: " +
          *found,
      Fix{"to resume that feed, give its store with --store (by default tailrace.db in the folder "
          "where it ran); to start anew, empty the destination or use another; to write there "
          "anyway, add WITH reuse_sink"}};
}

void follow_earlier_output(Sink& sink, const NewFeed& feed, Checkpoint& first,
                           std::optional<WallTime> end) {
  const Timestamp least = sink.least_clock(feed);
  // The end goes by the clock, which takes a tick for each transaction before `least`.
  if (end && least.wall + std::chrono::seconds{1} >= *end) return;
  first.clock = std::max(first.clock, least);
}

}  // namespace tailrace
