#include "jobs/changefeed.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "feed/checkpoint.h"

namespace tailrace {
namespace {

std::string into(const SinkAddress& sink) { return " INTO " + sink.identity; }

void require_same_messages(const JobDefinition& stored, const JobDefinition& given, SinkKind sink) {
  const OptionList before = defining_options(stored.options, sink);
  const OptionList now = defining_options(given.options, sink);
  if (before == now) return;
  const auto only_in = [](const OptionList& a, const OptionList& b) {
    OptionList rest;
    std::ranges::set_difference(a, b, std::inserter(rest, rest.end()));
    return rest.empty() ? "nothing" : to_text(rest);
  };
  throw UsageError{
      fmt::format("this feed has started with other options, which decide what it delivers: the "
                  "statement adds {} and leaves out {}",
                  only_in(now, before), only_in(before, now)),
      Fix{"to resume, give those of " + stored.description +
          "; to start anew, use another destination"}};
}

std::optional<Bookmark> bookmark_at_cursor(const OptionList& options,
                                           const std::vector<Job>& jobs) {
  const auto cursor = options.find("cursor");
  if (cursor == options.end()) return std::nullopt;
  const std::optional<Timestamp> time = Timestamp::parse(trim(cursor->second.value()));
  for (const Job& job : jobs) {
    if (!time || job.checkpoint.empty()) continue;
    if (auto bookmark = Checkpoint::parse(job.checkpoint).bookmark_at(*time)) return bookmark;
  }
  return std::nullopt;
}

}  // namespace

std::string table_list(const std::vector<TablePattern>& tables) {
  std::set<std::string> names;
  for (const TablePattern& table : tables) names.insert(table.text());
  return join(std::vector(names.begin(), names.end()), ", ");
}

Changefeed Changefeed::of(std::vector<TablePattern> tables, SinkAddress sink,
                          const OptionList& options) {
  const std::string names = table_list(tables);
  JobDefinition definition{
      .identity = names + into(sink),
      .description = fmt::format("CREATE CHANGEFEED FOR TABLE {} INTO {}{}{}", names,
                                 string_literal(sink.redacted), options.empty() ? "" : " WITH ",
                                 to_text(options)),
      .options = options};
  FeedOptions read = changefeed_options(options, sink.kind);
  return {std::move(tables), std::move(read), std::move(sink), std::move(definition)};
}

std::uint64_t Changefeed::register_in(JobStore& store) const {
  JobDefinition stored = definition;
  stored.options = without_secrets(stored.options);
  std::vector<Job> started = store.jobs();
  std::erase_if(started, [](const Job& job) { return job.checkpoint.empty(); });
  const auto own = std::ranges::find_if(
      started, [&](const Job& job) { return job.definition.identity == definition.identity; });
  if (own != started.end()) {
    require_same_messages(own->definition, definition, sink.kind);
    return store.define(stored);
  }
  for (const Job& other : started) {
    if (!other.definition.identity.ends_with(into(sink))) continue;
    log::warn(
        "this is a new feed, as its tables are not those of {}; tables in both will be "
        "delivered twice",
        other.definition.description);
  }
  return store.define(stored);
}

FeedSetup Changefeed::setup(const std::vector<Job>& jobs, const std::stop_token& stop) const {
  return {.open_sink = [open = sink.open, how = options.sink, stop] { return open(how, stop); },
          .options = options,
          .filter = filter_of(tables, options),
          .durable = true,
          .exact_cursor = bookmark_at_cursor(definition.options, jobs),
          .stop = stop};
}

}  // namespace tailrace
