// Runs whole feeds against a scripted source and sink, with a fault at every step in turn, and
// holds what readers saw to the promises.
#include <gmock/gmock.h>

#include "feed/feed.h"
#include "feed/simulation/every_fault.h"
#include "feed/simulation/scripted_sink.h"
#include "feed/simulation/scripted_source.h"

namespace tailrace::simulation {
namespace {

using testing::HasSubstr;

// The first promise that is broken, or nothing.
std::string judge(const World& world, std::size_t start, const Destination& destination,
                  bool has_key_column) {
  const bool may_repeat = destination.protocol == Protocol::repeating;
  std::vector<std::int64_t> streamed;
  std::map<Rows::key_type, Seen> latest;
  Timestamp resolved;
  for (const Seen& seen : destination.visible) {
    if (seen.is_resolved) {
      if (seen.stamp <= resolved) return "Resolved: it does not rise";
      resolved = seen.stamp;
      continue;
    }
    const Rows::key_type key{seen.write.table, seen.write.key};
    if (const auto last = latest.find(key); last != latest.end()) {
      // A webhook's reader passes over what is no later than what it has for the key.
      if (may_repeat && seen.stamp <= last->second.stamp) continue;
      if (seen.stamp <= last->second.stamp) return "Exactly once: a key's stamps do not rise";
      if (seen.write.version < last->second.write.version)
        return "Right or stopped: a key goes back";
      if (!may_repeat && seen.is_scanned && last->second.is_scanned)
        return "Exactly once: a row is scanned twice";
    }
    if (seen.stamp <= resolved) return "Resolved: a change at or before it follows";
    if (has_key_column && seen.is_scanned && !streamed.empty())
      return "Order: a logged row has overtaken a scanned one";
    latest[key] = seen;
    if (!seen.is_scanned) streamed.push_back(seen.write.version);
  }

  std::vector<std::int64_t> logged;
  for (const Logged& transaction : std::span{world.log}.subspan(start)) {
    for (const Write& write : transaction.writes) {
      if (write.kind != Write::Kind::ddl) logged.push_back(write.version);
    }
  }
  if (streamed != logged) return "Exactly once: the changes are not those of the log";
  Rows rebuilt;
  for (const auto& [key, seen] : latest) {
    if (seen.write.kind == Write::Kind::put) rebuilt[key] = seen.write.version;
  }
  if (rebuilt != world.rows_at(world.log.size())) return "Right or stopped: the tables differ";
  return resolved == Timestamp{} ? "Resolved: none was sent" : "";
}

Verdict simulate(std::uint32_t seed, const std::map<int, Fault>& faults, Flaw flaw) try {
  World world{seed, faults, flaw};
  Destination destination{static_cast<Protocol>(seed % 3), KeptParts{flaw}};
  ScriptedStore store{world};
  FeedSetup setup{.store = &store, .durable = true, .runtime = world.runtime()};
  std::stop_source stop;
  ScriptedSource source{
      world, seed % 2 == 0 ? 1U : 1500U, [&] {
        if (setup.monitor->view().committed_at && setup.monitor->view().scans_left == 0)
          stop.request_stop();
      }};
  setup.source = &source;
  setup.open_sink = [&](const std::stop_token&) {
    return std::make_unique<ScriptedSink>(world, destination);
  };
  setup.options = {.sink = {.may_repeat = destination.protocol == Protocol::repeating},
                   .resolved = Duration{},
                   .min_checkpoint_frequency = std::chrono::milliseconds{world.below(3) * 100},
                   .excluded_columns = parse_excluded_columns("secret"),
                   .initial_scan = InitialScan::yes,
                   .scan_parallelism = static_cast<unsigned>(1 + world.below(3)),
                   .scan_chunk_rows = 2 + world.below(3)};
  const bool has_key_column = seed % 7 >= 4;
  if (has_key_column) setup.options.routing.key_column = "version";
  setup.filter = filter_of(parse_tables("db.*", ""), setup.options);

  for (;; world.is_killed = false) {
    stop = {};
    setup.stop = stop.get_token();
    setup.monitor = std::make_shared<FeedMonitor>();
    try {
      run_feed(setup);
      // An outage may have taken the last commit of a feed that was being stopped.
      if (setup.monitor->view().position != Position{after(world.log.size())}.text()) continue;
      return {judge(world, source.start, destination, has_key_column), world.steps};
    } catch (const Killed&) {          // NOLINT(bugprone-empty-catch): it starts again.
    } catch (const TransientError&) {  // NOLINT(bugprone-empty-catch): as before its first commit.
    }
  }
} catch (const std::exception& error) {
  return {error.what()};
}

TEST_F(Simulation, KeepsThePromisesThroughAFaultAtEveryStep) {
  EXPECT_EQ(first_failure(simulate, chosen_seeds({1, 6})), "");
}

TEST_F(Simulation, NoticesWhatBreaksAPromise) {
  EXPECT_THAT(first_failure(simulate, {1, 30}, Flaw::stale_snapshot),
              HasSubstr("Right or stopped"));
  EXPECT_THAT(first_failure(simulate, {1, 30}, Flaw::early_watermark),
              HasSubstr("Right or stopped"));
  EXPECT_THAT(first_failure(simulate, {3, 3}, Flaw::lost_commit),
              testing::ContainsRegex("Exactly once|Right or stopped"));
  EXPECT_THAT(first_failure(simulate, {1, 1}, Flaw::repeated_commit),
              testing::ContainsRegex("Exactly once|Resolved"));
  EXPECT_THAT(first_failure(simulate, {1, 1}, Flaw::lost_part), HasSubstr("the store is corrupt"));
}

}  // namespace
}  // namespace tailrace::simulation
