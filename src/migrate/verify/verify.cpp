#include "migrate/verify/verify.h"

#include <fmt/core.h>

#include "base/log.h"
#include "feed/scan/progress_bar.h"
#include "format/json/value_writer.h"
#include "migrate/cutover_table.h"
#include "sink/mysql/progress_table.h"
#include "sink/stdout/stdout_sink.h"
#include "source/mysql/describe.h"
#include "source/mysql/server_source.h"

namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_suspects = 100'000;
// A row that flips between two values will not show the same pair this often.
constexpr int steady_looks = 8;
constexpr int most_looks = 3 * steady_looks;
// A feed that runs stores its progress within a second of moving.
constexpr Duration stalled_after = 3s;
constexpr int most_repairs = 3;

class Verifier {
 public:
  Verifier(const TableMove& move, const VerifyOptions& options, const std::stop_token& stop)
      : options_{options},
        filter_{move.filter},
        sides_{move.choose_source(stop), move.target, stop},
        source_{mysql::open_server_source(sides_.source_address(), {.stop = stop})} {}

  bool run() {
    source_->prepare(filter_, {.streams = false, .scans = true});
    const std::vector<TableSummary> tables = source_->tables(filter_);
    if (tables.empty())
      throw Error{"no table matches", Fix{"check the names, and this user's grants"}};
    const bool is_one_server =
        mysql::server_of(sides_.source()) == mysql::server_of(sides_.target());
    for (const TableSummary& table : tables) {
      if (is_one_server && sides_.renames().of(table.name) == table.name) {
        throw UsageError{table.name.text() + " would be compared with itself",
                         Fix{"give the target's server or database in its URL"}};
      }
      require_repairable(table.name);
    }
    for (const TableSummary& table : tables) verify(table);
    if (unsettled_ != 0) log::warn("{} rows changed too often to be compared", unsettled_);
    return left_ == 0;
  }

 private:
  void require_repairable(const TableName& table) {
    if (!options_.repairs || options_.is_despite_cutover) return;
    require_not_cut_over(sides_.target(), sides_.renames().of(table));
  }

  void verify(const TableSummary& table) {
    TablePair pair{sides_, table.name, filter_};
    const std::uint64_t found_before = found_;
    ProgressBar bar;
    for (Sightings suspects; !pair.is_done();) {
      const std::uint64_t before = pair.rows_compared();
      suspects.merge(pair.compare_next());
      bar.add({.table = table.name,
               .estimated_rows = table.estimated_rows,
               .rows = pair.rows_compared()},
              pair.rows_compared() - before);
      if (pair.is_done() || suspects.size() >= most_suspects)
        report(pair, settle(pair, std::exchange(suspects, {})));
    }
    log::show_status("");
    log::info("{}: {} rows compared, {} differ", table.name.text(), pair.rows_compared(),
              found_ - found_before);
  }

  // A difference is real once the target's row has stood still for a while in which the target
  // caught up, and never matched the source's.
  Sightings settle(TablePair& pair, Sightings suspects) {
    std::map<std::string, int> steady;
    Sightings real;
    for (int look = 0; !suspects.empty() && look < most_looks; ++look) {
      if (look > 0) sleep_for(options_.settle / (steady_looks - 1), sides_.stop());
      await_feeds(pair.name());
      Sightings now = pair.look_again(suspects);
      for (auto entry = now.begin(); entry != now.end();) {
        const auto earlier = suspects.find(entry->first);
        int& count = steady[entry->first];
        count = earlier != suspects.end() && earlier->second.target == entry->second.target
                    ? count + 1
                    : 0;
        const auto current = entry++;
        if (count >= steady_looks) real.insert(now.extract(current));
      }
      suspects = std::move(now);
    }
    unsettled_ += suspects.size();
    return real;
  }

  // Until each running feed that writes this table has passed where the source is now.
  void await_feeds(const TableName& table) {
    std::map<CoordinateMode, Coordinate> ends;
    std::string last_seen;
    for (Deadline give_up = Steady::now() + stalled_after; Steady::now() < give_up;
         sleep_for(50ms, sides_.stop())) {
      std::string behind;
      for (const mysql::Progress& progress : mysql::read_all_progress(sides_.target())) {
        const Checkpoint state = Checkpoint::parse(progress.checkpoint);
        const auto topic = state.topics.find(table.text());
        if (!state.bookmark || topic == state.topics.end() ||
            stalled_.contains(progress.checkpoint))
          continue;
        const Coordinate& at = state.bookmark->position.coordinate;
        if (!ends.contains(at.mode()))
          ends[at.mode()] = source_->resolve(Now{}, at.mode()).coordinate;
        if (!at.has_reached(ends[at.mode()])) behind = progress.checkpoint;
      }
      if (behind.empty()) return;
      if (behind != std::exchange(last_seen, behind)) give_up = Steady::now() + stalled_after;
    }
    stalled_.insert(last_seen);
  }

  void report(TablePair& pair, const Sightings& real) {
    const auto may_mend = [&](const Sighting& sighting) {
      return options_.repairs && (sighting.source || options_.deletes_extra);
    };
    // A repair can cross a write, so it is checked like any other row.
    Sightings left = real;
    for (int repair = 0; repair < most_repairs; ++repair) {
      std::vector<std::string_view> keys;
      Sightings mended;
      for (const auto& [key, sighting] : left) {
        if (may_mend(sighting)) keys.emplace_back(mended.emplace(key, sighting).first->first);
      }
      if (keys.empty()) break;
      // A cutover may have come meanwhile. If it has not, later writes wait for the repair's locks.
      pair.repair(keys, [&] { require_repairable(pair.name()); });
      for (const std::string_view key : keys) left.erase(left.find(key));
      left.merge(settle(pair, pair.look_again(mended)));
    }
    for (const auto& [key, sighting] : real)
      print_difference(pair.name(), sighting, !left.contains(key));
    found_ += real.size();
    left_ += left.size();
  }

  const VerifyOptions& options_;
  TableFilter filter_;
  Sides sides_;
  std::unique_ptr<Source> source_;
  std::set<std::string> stalled_;  // Checkpoints of feeds that do not run.
  std::uint64_t found_ = 0;
  std::uint64_t left_ = 0;
  std::uint64_t unsettled_ = 0;
};

}  // namespace

bool verify_tables(const TableMove& move, const VerifyOptions& options,
                   const std::stop_token& stop) {
  return Verifier{move, options, stop}.run();
}

void print_difference(const TableName& table, const Sighting& sighting, bool is_repaired) {
  write_to_stdout(fmt::format(R"({{"difference": "{}", "key": {}, {}"table": {}}})"
                              "\n",
                              sighting.difference(), sighting.shown_key,
                              is_repaired ? R"("repaired": true, )" : "",
                              json_quoted(table.text())));
}

}  // namespace tailrace::migrate
