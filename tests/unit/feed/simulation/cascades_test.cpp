// Runs feeds over random graphs of foreign keys, with a fault at each step in turn.
#include <gmock/gmock.h>

#include "feed/feed.h"
#include "feed/simulation/every_fault.h"
#include "feed/simulation/family_source.h"
#include "feed/simulation/scripted_sink.h"
#include "scratch_folder.h"

namespace tailrace::simulation {
namespace {

// A reader that keeps the tables, and says which promise a message breaks.
class FamilyReader {
 public:
  FamilyReader(const Family& family, const FeedSetup& setup) : family_{family}, setup_{setup} {}

  std::string read(const Seen& seen) {
    if (seen.marker) return sweep(seen);
    if (seen.is_resolved) {
      resolved_ = seen.stamp;
      // A webhook's reader may have later rows, from before a crash.
      if (std::ranges::any_of(stamps_, [&](auto& each) { return each.second > resolved_; }))
        return "";
      is_exact_ = std::ranges::any_of(family_.states, [&](auto& state) { return has(state); });
      return is_exact_ ? "" : "Resolved: the tables never were as the reader has them";
    }
    const Key key{seen.write.table, seen.write.key};
    if (seen.stamp <= stamps_[key])
      return setup_.options.sink.may_repeat ? "" : "Exactly once: a key's stamps do not rise";
    if (seen.stamp <= resolved_) return "Resolved: a change at or before it follows";
    if (!setup_.filter.watches(name_of(key.first))) return "an unwatched table's row has come";
    stamps_[key] = seen.stamp;

    const auto held = rows_.find(key);
    if (is_exact_ && (held == rows_.end()) != seen.before.empty())
      return "Exactly once: a row comes or goes twice";
    if (is_exact_ && setup_.options.shows_old_rows() && held != rows_.end() &&
        held->second != seen.before)
      return "Exactly once: an old row is not the reader's";
    rows_.erase(key);
    if (!seen.after.empty()) rows_[key] = seen.after;
    return "";
  }

  [[nodiscard]] bool has(const Family::Tables& state) const {
    decltype(rows_) watched;
    for (const auto& [key, row] : state) {
      if (setup_.filter.watches(name_of(key.first))) watched[key].assign(row.begin(), row.end());
    }
    return watched == rows_;
  }

 private:
  using Key = Family::Tables::key_type;

  std::string sweep(const Seen& marker) {
    is_exact_ = false;
    const std::size_t table = marker.write.table;
    if (marker.marker == TableEvent::Kind::scan_begin) {
      begun_[table] = marker.stamp;
    } else if (marker.marker == TableEvent::Kind::scan_end) {
      std::erase_if(rows_, [&](const auto& row) {
        return row.first.first == table && stamps_[row.first] < begun_[table];
      });
    }
    return "";
  }

  const Family& family_;
  const FeedSetup& setup_;
  std::map<Key, std::vector<Value>> rows_;
  std::map<Key, Timestamp> stamps_;
  std::map<std::size_t, Timestamp> begun_;
  Timestamp resolved_;
  bool is_exact_ =
      false;  // From `resolved` until a scan or a pause, each message follows from the last.
};

Verdict simulate_family(std::uint32_t seed, const std::map<int, Fault>& faults, Flaw flaw) try {
  Family family{seed};
  World world{seed, faults, flaw, [&] { family.commit(); }};
  Destination destination{static_cast<Protocol>(seed % 3), KeptParts{flaw}};
  const ScratchFolder scratch;
  ScriptedStore store{world};
  store.folder = scratch.path / "job";
  FeedSetup setup{.store = &store, .durable = true, .runtime = world.runtime()};
  std::stop_source stop;
  int drained = 0;
  FamilySource source{world, family, [&] {
                        const bool is_resolved =
                            !destination.visible.empty() && destination.visible.back().is_resolved;
                        if (is_resolved && ++drained % 4 == 0) stop.request_stop();
                      }};
  setup.source = &source;
  setup.open_sink = [&](const std::stop_token&) {
    return std::make_unique<ScriptedSink>(world, destination);
  };
  setup.options = {.sink = {.may_repeat = destination.protocol == Protocol::repeating},
                   .resolved = Duration{},
                   .min_checkpoint_frequency = std::chrono::milliseconds{world.below(3) * 100},
                   .initial_scan = InitialScan::yes,
                   .scan_parallelism = static_cast<unsigned>(1 + world.below(3)),
                   .scan_chunk_rows = 2 + world.below(3)};
  setup.options.sink.tells_gaps = true;
  setup.options.on_cascade = OnGap::deliver;
  setup.options.sink.needs_before_images = world.below(2) == 0;
  setup.options.scan_markers = world.below(2) == 0;
  const std::array watched{"db.*", "db.*", "db.t3", "db.t1, db.t3"};
  setup.filter = filter_of(parse_tables(watched.at(world.below(4)), ""), setup.options);
  const bool loses_index = world.below(4) == 0;

  for (;; world.is_killed = false) {
    stop = {};
    setup.stop = stop.get_token();
    setup.monitor = std::make_shared<FeedMonitor>();
    try {
      run_feed(setup);
      setup.answer = Answer::none;
      if (setup.monitor->view().position == Position{after(world.log.size())}.text() &&
          setup.monitor->view().scans_left == 0)
        break;
    } catch (const Killed&) {
      if (loses_index) std::filesystem::remove_all(store.folder);
    } catch (const TransientError&) {  // NOLINT(bugprone-empty-catch): as before its first commit.
    } catch (const FeedPaused&) {
      if (!loses_index || faults.empty()) throw;
      setup.answer = Answer::rescan;
      destination.visible.push_back({.marker = TableEvent::Kind::gap});
    }
  }

  FamilyReader reader{family, setup};
  for (const Seen& seen : destination.visible) {
    if (const std::string broken = reader.read(seen); !broken.empty()) return {broken};
  }
  return {reader.has(family.states.back()) ? "" : "Right or stopped: the tables differ",
          world.steps};
} catch (const std::exception& error) {
  return {error.what()};
}

TEST_F(Simulation, CascadesKeepThePromisesThroughFaults) {
  EXPECT_EQ(first_failure(simulate_family, chosen_seeds({1, 18}), Flaw::none, 37), "");
}

TEST_F(Simulation, AChunkFromBeforeADoubtStaysInDoubt) {
  EXPECT_EQ(simulate_family(249, {}, Flaw::none).broken, "");
}

TEST_F(Simulation, NoticesAScanThatMissesACascade) {
  EXPECT_THAT(first_failure(simulate_family, {1, 30}, Flaw::stale_snapshot, 1000),
              testing::HasSubstr("the tables"));
}

}  // namespace
}  // namespace tailrace::simulation
