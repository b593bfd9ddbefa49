#include "jobs/changefeed.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/digest.h"
#include "base/log.h"
#include "base/text/text.h"
#include "feed/checkpoint/checkpoint.h"
#include "feed/exclusion_guard.h"
#include "feed/options.h"
#include "feed/selector.h"

namespace tailrace {
namespace {

std::string into(const SinkAddress& sink) { return " INTO " + sink.identity; }

std::string statement_of(const std::string& tables, const SinkAddress& sink, OptionList options,
                         const Transform& transform) {
  options.erase("query");
  const std::string rest = fmt::format("INTO {}{}{}", string_literal(sink.redacted),
                                       options.empty() ? "" : " WITH ", to_text(options));
  return transform.query ? fmt::format("CREATE CHANGEFEED {} AS {}", rest, transform.query_text)
                         : fmt::format("CREATE CHANGEFEED FOR TABLE {} {}", tables, rest);
}

// After a pause, the user may change the exclusions, the masks and the query. The feed itself
// guards excluded columns, but excluded tables must stay so: they would get no scan.
bool may_change_exclusions(const Job& job, const FeedOptions& before, const FeedOptions& now) {
  const auto is_kept = [&](const TablePattern& table) {
    return std::ranges::count(now.excluded_tables, table.text(), &TablePattern::text) != 0;
  };
  return !job.pause_message.empty() && std::ranges::all_of(before.excluded_tables, is_kept);
}

void require_same_messages(const Job& job, const Changefeed& given, Source& source) {
  const JobDefinition& stored = job.definition;
  OptionList before = defining_options(given.sink, stored.options);
  OptionList now = defining_options(given.sink, given.definition.options);
  if (before == now) return;

  const FeedOptions earlier = plan_feed(given.sink, stored.options).options;
  if (may_change_exclusions(job, earlier, given.options)) {
    TableFilter filter = filter_of(given.tables, given.options);
    check_new_exclusions(filter, earlier, source);
    Checkpoint state = Checkpoint::parse(job.checkpoint);
    Selector{given.options, filter, state, source}.check_tables();
    for (const char* name :
         {"exclude_tables", "exclude_columns", "mask_columns", "query", "where"}) {
      before.erase(name);
      now.erase(name);
    }
  }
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

std::optional<SourceCheckpoint> source_at_cursor(const OptionList& options,
                                                 const std::vector<Job>& jobs) {
  const auto cursor = options.find("cursor");
  if (cursor == options.end()) return std::nullopt;
  const std::optional<Timestamp> time = Timestamp::parse(trim(cursor->second.value()));
  for (const Job& job : jobs) {
    if (!time || job.checkpoint.empty()) continue;
    if (auto source = Checkpoint::parse(job.checkpoint).source_at(*time)) return source;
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
  FeedPlan planned = plan_feed(sink, options);
  Transform& transform = planned.options.transform;
  JobDefinition definition{.identity = names + into(sink),
                           .description = statement_of(names, sink, options, transform),
                           .options = options};
  const bool makes_key = transform.needs_hash_key() && transform.hash_key.empty();
  if (makes_key) definition.options["hash_key"] = transform.hash_key = random_key();
  return {std::move(tables),       std::move(planned.options), std::move(sink),
          std::move(planned.sink), std::move(definition),      makes_key};
}

std::uint64_t Changefeed::register_in(JobStore& store, Source& source) {
  JobDefinition stored = definition;
  stored.options = without_secrets(stored.options);
  if (has_made_key) stored.options["hash_key"] = options.transform.hash_key;
  std::vector<Job> started = store.jobs();
  std::erase_if(started, [](const Job& job) { return job.checkpoint.empty(); });
  const auto own = std::ranges::find_if(
      started, [&](const Job& job) { return job.definition.identity == definition.identity; });
  if (own != started.end()) {
    // A key that was made for the job is the only secret that `run` stores, and it is never lost.
    if (const auto key = own->definition.options.find("hash_key");
        key != own->definition.options.end()) {
      stored.options["hash_key"] = key->second;
      if (has_made_key) options.transform.hash_key = key->second.value();
    }
    require_same_hash_key(options.transform, Checkpoint::parse(own->checkpoint));
    require_same_messages(*own, *this, source);
    return store.define(stored);
  }
  for (const Job& other : started) {
    if (!other.definition.identity.ends_with(into(sink))) continue;
    refuse_tables_of(other, "the feed " + other.definition.description,
                     "to resume that feed, give its statement; to add tables, give them a feed of "
                     "their own");
    log::warn(
        "this is a new feed, as its tables are not those of {}; tables in both will be "
        "delivered twice",
        other.definition.description);
  }
  return store.define(stored);
}

void Changefeed::refuse_tables_of(const Job& other, std::string_view other_name,
                                  std::string_view first_fix) const {
  if (!options.sink.keeps_output || may_reuse_destination(options) || other.checkpoint.empty())
    return;
  const TableFilter filter = filter_of(tables, options);
  for (const auto& [name, topic] : Checkpoint::parse(other.checkpoint).topics) {
    if (topic.owner.table.empty() || !filter.watches(topic.owner)) continue;
    throw Error{fmt::format("a new feed would deliver {} twice: {} writes it to this destination",
                            topic.owner.text(), other_name),
                Fix{fmt::format("{}; to start anew, use another destination; to write there "
                                "anyway, add WITH reuse_sink",
                                first_fix)}};
  }
}

FeedSetup Changefeed::setup(const std::vector<Job>& jobs, const std::stop_token& stop) const {
  return {.open_sink = plan.open,
          .options = options,
          .filter = filter_of(tables, options),
          .durable = true,
          .exact_cursor = source_at_cursor(definition.options, jobs),
          .stop = stop};
}

}  // namespace tailrace
