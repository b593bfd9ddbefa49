#include "copy/verify/verify.h"

#include <fmt/core.h>

#include "base/io/file.h"
#include "base/log.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/tenants/tenant_table.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy_store.h"
#include "copy/verify/joined_pair.h"
#include "copy/verify/suspects.h"
#include "feed/scan/progress_bar.h"
#include "format/json/value_writer.h"

namespace tailrace::migrate {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t suspects_at_once = 100'000;
// A row that flips between two values will not show the same pair this often.
constexpr int steady_looks = 8;
constexpr int most_looks = 3 * steady_looks;
// A feed that runs stores its progress within a second of moving.
constexpr Duration stalled_after = 3s;
constexpr int most_repairs = 3;

void print_line(const TableName& table, std::string_view difference, const RowDigest& digest,
                bool is_repaired) {
  const std::string rows =
      digest.lacking == 0 ? "" : fmt::format(R"("rows": {}, )", std::abs(digest.lacking));
  write_to_stdout(fmt::format(R"({{"difference": "{}", "key": {}, {}{}"table": {}}})"
                              "\n",
                              difference, digest.shown_key,
                              is_repaired ? R"("repaired": true, )" : "", rows,
                              json_quoted(table.text())));
}

// Compares every table first, and then looks at the suspects of all of them in rounds, so that they
// share one wait.
class Verifier {
 public:
  Verifier(const TableMove& move, const VerifyOptions& options, const std::stop_token& stop)
      : options_{options},
        target_address_{move.target.address},
        joined_{move.joined},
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
      require_readable(sides_.renames().of(table.name));
      require_repairable(table.name);
    }
    SuspectQueue suspects;
    for (const TableSummary& table : tables) {
      if (std::ranges::count(joined_, table.name, &JoinedTable::name) != 0) continue;
      compare(table,
              TablePair::of(sides_, table.name, filter_,
                            std::bind_front(&Verifier::read_feeds, this, table.name)),
              suspects);
    }
    for (const JoinedTable& table : joined_)
      compare({table.name}, std::make_unique<JoinedPair>(sides_, table, filter_), suspects);
    while (!suspects.was_empty()) {
      suspects = look_at_all(suspects);
      if (!suspects.was_empty()) sleep_for(options_.settle / (steady_looks - 1), sides_.stop());
    }
    for (const Table& table : tables_) log_totals(*table.pair, table.differences);
    if (unsettled_ != 0) {
      throw Error{fmt::format("{} rows were never seen equal, and changed too often to tell "
                              "whether the target is only behind",
                              unsettled_),
                  Fix{"see that nothing else writes to the target, and run again while those rows "
                      "are not written"}};
    }
    return left_ == 0;
  }

 private:
  struct Table {
    std::unique_ptr<TablePair> pair;
    std::uint64_t differences = 0;
  };

  static void log_totals(const TablePair& pair, std::uint64_t differences) {
    log::info("{}: {} rows compared, {} differ", pair.name().text(), pair.rows_compared(),
              differences);
  }

  // The check that a source gets names the grant that is missing.
  void require_readable(const TableName& copy) {
    if (mysql::try_table(sides_.target(), copy) != mysql::Access::denied) return;
    TableFilter only;
    only.tables.push_back({NamePattern::exactly(copy.database), NamePattern::exactly(copy.table)});
    mysql::open_server_source(target_address_, {.stop = sides_.stop()})
        ->prepare(only, {.streams = false});
  }

  void require_repairable(const TableName& table) {
    if (!options_.repairs || options_.is_despite_cutover) return;
    // A joined table's rows go with those that refer to them.
    const auto joined = std::ranges::find(joined_, table, &JoinedTable::name);
    const TableName& copied = joined == joined_.end() ? table : joined->references.front().table;
    require_not_cut_over(sides_.target(), sides_.renames().of(copied), sides_.tenant(copied).sql());
  }

  void compare(const TableSummary& table, std::unique_ptr<TablePair> owned,
               SuspectQueue& suspects) {
    TablePair& pair = *owned;
    if (!pair.has_key()) await_feeds(table.name);
    bool has_suspects = false;
    for (ProgressBar bar; !pair.is_done();) {
      const std::uint64_t before = pair.rows_compared();
      for (const auto& [key, digest] : pair.compare_next()) {
        suspects.add(key, {.history = {.table = tables_.size()}, .last = digest});
        has_suspects = true;
      }
      bar.add({.table = table.name,
               .estimated_rows = table.estimated_rows,
               .rows = pair.rows_compared()},
              pair.rows_compared() - before);
    }
    log::show_status("");
    if (!has_suspects) return log_totals(pair, 0);
    log::info("{}: some rows may differ, and will be looked at again", table.name.text());
    tables_.push_back({std::move(owned)});
  }

  // Returns the suspects that need another look.
  SuspectQueue look_at_all(SuspectQueue& suspects) {
    SuspectQueue open;
    for (Suspects some; !(some = suspects.take(suspects_at_once)).empty();) {
      Table& table = tables_[some.begin()->second.history.table];
      look_at(table, some);
      repair(table, some);
      for (const auto& [key, suspect] : some) open.add(key, suspect);
    }
    return open;
  }

  // Reports and removes the suspects that need no further look.
  void look_at(Table& table, Suspects& suspects) {
    std::vector<std::string_view> keys;
    for (const auto& [key, suspect] : suspects) keys.emplace_back(key);
    await_feeds(table.pair->name());
    const RowDigests now = table.pair->look_at(keys);
    for (auto entry = suspects.begin(); entry != suspects.end();) {
      const auto found = now.find(entry->first);
      const bool is_over =
          judge(table, entry->second, found == now.end() ? nullptr : &found->second);
      entry = is_over ? suspects.erase(entry) : std::next(entry);
    }
  }

  // A difference is real once the target's row has stood still for a while in which the target
  // caught up, and never matched the source's. `now` is null if the rows are equal.
  bool judge(Table& table, Suspect& suspect, const RowDigest* now) {
    Suspect::History& history = suspect.history;
    const auto report = [&](std::string_view difference, bool is_repaired) {
      print_line(table.pair->name(), difference, suspect.first_real, is_repaired);
      ++table.differences;
      left_ += is_repaired ? 0 : 1;
      return true;
    };
    if (now == nullptr)
      return history.repairs == 0 || report(suspect.first_real.difference(), true);
    const bool is_steady = now->target == suspect.last.target && !now->is_in_flight;
    history.steady_looks = is_steady ? history.steady_looks + 1 : 0;
    if (now->is_certain) history.steady_looks = steady_looks;
    suspect.last = *now;
    if (history.steady_looks < steady_looks) {
      if (++history.looks < most_looks) return false;
      ++unsettled_;
      suspect.first_real = *now;
      return report("unsettled", false);
    }
    if (history.repairs == 0) suspect.first_real = *now;
    const bool may_repair = options_.repairs &&
                            (now->difference() != "extra" || options_.deletes_extra) &&
                            history.repairs < most_repairs;
    return !may_repair && report(suspect.first_real.difference(), false);
  }

  // A repair can cross a write, so its rows stay suspects.
  void repair(Table& table, Suspects& suspects) {
    std::vector<std::string_view> keys;
    for (auto& [key, suspect] : suspects) {
      Suspect::History& history = suspect.history;
      if (history.steady_looks < steady_looks) continue;
      keys.emplace_back(key);
      history = {.table = history.table, .repairs = history.repairs + 1};
    }
    if (keys.empty()) return;
    // A cutover may have come meanwhile. If it has not, later writes wait for the repair's locks.
    table.pair->repair(keys, [&] { require_repairable(table.pair->name()); });
  }

  // Without those that write other tenants' rows, perhaps from other servers.
  std::vector<mysql::Progress> feeds_into(const TableName& table) {
    std::vector<mysql::Progress> feeds = mysql::read_all_progress(sides_.target());
    if (!filter_.watches(table) || !sides_.shares(table)) return feeds;
    for (const mysql::TenantJob& job : mysql::tenant_jobs(
             sides_.target(), sides_.renames().of(table), sides_.tenant(table).sql())) {
      if (job.has_same_predicate) continue;
      std::erase_if(feeds, [&](const mysql::Progress& feed) { return feed.job_id == job.job_id; });
    }
    return feeds;
  }

  // A feed that has been cut over never goes on.
  std::vector<mysql::Progress> read_feeds(const TableName& table, bool with_stopped) {
    std::vector<mysql::Progress> feeds = feeds_into(table);
    if (with_stopped && !options_.is_despite_cutover) return feeds;
    std::erase_if(feeds,
                  [&](const auto& feed) { return stalled_.contains(feed.checkpoint.record); });
    return feeds;
  }

  // Waits until each running feed that writes this table has reached the end of the source's log.
  void await_feeds(const TableName& table) {
    std::map<CoordinateMode, Coordinate> ends;
    std::string last_seen;
    for (Deadline give_up = Steady::now() + stalled_after; Steady::now() < give_up;
         sleep_for(50ms, sides_.stop())) {
      std::string behind;
      for (const mysql::Progress& progress : feeds_into(table)) {
        const Checkpoint state = Checkpoint::parse(progress.checkpoint);
        const auto topic = state.topics.find(table.text());
        if (!state.source || topic == state.topics.end() ||
            stalled_.contains(progress.checkpoint.record))
          continue;
        const Coordinate& at = state.source->position.coordinate;
        if (!ends.contains(at.mode()))
          ends[at.mode()] = source_->resolve(Now{}, at.mode()).coordinate;
        if (!at.has_reached(ends[at.mode()])) behind = progress.checkpoint.record;
      }
      if (behind.empty()) return;
      if (behind != std::exchange(last_seen, behind)) give_up = Steady::now() + stalled_after;
    }
    stalled_.insert(last_seen);
  }

  const VerifyOptions& options_;
  const mysql::ServerAddress& target_address_;
  const std::vector<JoinedTable>& joined_;
  TableFilter filter_;
  Sides sides_;
  std::unique_ptr<Source> source_;
  std::set<std::string> stalled_;  // Checkpoints of feeds that do not run.
  std::vector<Table> tables_;      // Those with suspects.
  std::uint64_t left_ = 0;
  std::uint64_t unsettled_ = 0;
};

}  // namespace

bool verify_tables(const TableMove& move, const VerifyOptions& options,
                   const std::stop_token& stop) {
  return Verifier{move, options, stop}.run();
}

bool are_equal(Sides& sides, const std::vector<TableSummary>& tables, const TableMove& move) {
  const auto has_copy = [&](const TableName& table) {
    return mysql::try_table(sides.target(), sides.renames().of(table)) != mysql::Access::missing;
  };
  const auto is_equal = [](const std::unique_ptr<TablePair>& pair) {
    while (!pair->is_done()) {
      if (!pair->compare_next().empty()) return false;
    }
    return true;
  };
  return std::ranges::all_of(tables,
                             [&](const TableSummary& table) {
                               return has_copy(table.name) &&
                                      is_equal(TablePair::of(sides, table.name, move.filter));
                             }) &&
         std::ranges::all_of(move.joined, [&](const JoinedTable& table) {
           return has_copy(table.name) &&
                  is_equal(std::make_unique<JoinedPair>(sides, table, move.filter));
         });
}

void print_difference(const TableName& table, const RowDigest& digest) {
  print_difference(table, digest.difference(), digest);
}

void print_difference(const TableName& table, std::string_view difference,
                      const RowDigest& digest) {
  print_line(table, difference, digest, false);
}

}  // namespace tailrace::migrate
