// Plays random changes and DDL into the sink, with failures around every durable step, commits that
// land late, and an index that is lost. Whatever a reader sees must be the source at the position
// that the snapshot names. TAILRACE_SEED chooses another seed.
#include <fstream>
#include <random>

#include "lake/rig.h"
#include "lake/sink/expiry.h"

namespace tailrace::lake {
namespace {

struct Moment {
  SchemaPtr schema;
  Rows rows;
  // What has led to it.
  std::optional<Numbers> before;
  std::optional<Numbers> after;
  std::optional<Notice> ddl;
};

class Simulation {
 public:
  explicit Simulation(std::uint32_t seed)
      : random_{seed}, has_key_{seed % 2 == 0}, has_late_commits_{seed % 4 < 2} {
    lake_.options.kept_snapshots = 3;
    lake_.limits.changes = 1 + below(40);
    log_.push_back({schema_of({"id", "v"}, has_key_)});
    while (log_.size() < 400) log_.push_back(below(25) == 0 ? after_ddl() : after_change());
  }

  void run() {
    lake_.watcher = [&](std::string_view step) {
      if (below(12) == 0) land_late_commit();
      if (below(20) != 0) return;
      if (step == "before commit" && has_late_commits_) late_ = lake_.last_sent;
      throw TransientError{"cut"};
    };
    for (bool has_ended = false; !has_ended && !testing::Test::HasFailure();) {
      try {
        play();
        has_ended = true;
      } catch (const TransientError&) {
        ++restarts_;
      }
      check();
    }
    EXPECT_EQ(lake_.rows(), log_.back().rows);
    EXPECT_GT(restarts_, 0);
    check_nothing_is_left_over();
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  Moment after_change() {
    Moment next{log_.back().schema, log_.back().rows};
    Numbers row{static_cast<std::int64_t>(below(has_key_ ? 60 : 6))};
    while (row.size() < next.schema->columns.size()) row.push_back(static_cast<int>(below(3)) - 1);
    const auto old = next.rows.lower_bound({row[0]});
    if (old != next.rows.end() && old->front() == row[0] && (has_key_ || below(2) == 0)) {
      next.before = *old;
      next.rows.erase(old);
    }
    if (!next.before || below(3) != 0) next.rows.insert(*(next.after = row));
    return next;
  }

  Moment after_ddl() {
    const Moment& last = log_.back();
    std::vector<std::string> names;
    for (const Column& column : last.schema->columns) names.push_back(column.name);
    Notice ddl{Notice::Kind::columns_changed, the_table};
    SchemaChange& change = ddl.schema_change = {.effect = SchemaChange::Effect::values_changed};
    const std::string fresh = "c" + std::to_string(log_.size());
    std::function<void(Numbers&)> edit = [](Numbers&) {};
    const std::size_t kind = below(5);
    if (kind == 0) {
      ddl.kind = Notice::Kind::truncated;
      change.is_emptied = true;
    } else if (kind == 1) {
      ddl.renaming.columns = {{std::exchange(names.back(), fresh), fresh}};
    } else if (kind == 2 && names.size() > 2) {
      ddl.renaming.dropped_columns = {names[1]};
      names.erase(names.begin() + 1);
      edit = [](Numbers& row) { row.erase(row.begin() + 1); };
    } else {
      names.push_back(fresh);
      if (kind == 3) change.rewritten_columns = {fresh};
      edit = [kind](Numbers& row) { row.push_back(kind == 3 ? 5 : -1); };
    }
    Moment next{schema_of(names, has_key_)};
    for (Numbers row : change.is_emptied ? Rows{} : last.rows) {
      edit(row);
      next.rows.insert(row);
    }
    change.before = last.schema;
    change.after = next.schema;
    next.ddl = ddl;
    return next;
  }

  void play() {
    Lake::Run run{lake_};
    for (std::size_t& at = run.at.number;
         at + 1 < log_.size() || run.at.scan != FeedControl::Scan::none;) {
      if (run.at.scan == FeedControl::Scan::in_chunks ||
          (run.at.scan != FeedControl::Scan::none && (below(3) == 0 || at + 1 == log_.size()))) {
        run.scan(log_[at].schema, log_[at].rows, 10);
      } else if (const Moment& next = log_[++at]; next.ddl) {
        run.tell(TableEvent::Kind::ddl, next.schema, &*next.ddl);
      } else {
        run.write(next.schema, next.before, next.after);
      }
      if (below(60) == 0) harm_index();
      if (below(6) != 0) continue;
      run.commit_at(below(5) == 0);
      check();
    }
    run.commit();
  }

  void land_late_commit() {
    if (!late_) return;
    Sent sent = *std::exchange(late_, std::nullopt);
    sent.base.files = lake_.reader->load(the_table).value().files;
    std::ignore = lake_.reader->commit(sent.base, sent.requirements, sent.updates);
  }

  void harm_index() {
    std::vector<std::filesystem::path> runs;
    std::error_code missing;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator{lake_.cache(), missing}) {
      if (entry.is_regular_file()) runs.push_back(entry.path());
    }
    if (runs.empty()) return;
    const std::filesystem::path& run = runs[below(runs.size())];
    const std::size_t harm = below(3);
    if (harm == 0) std::filesystem::remove_all(lake_.cache());
    if (harm == 1) std::filesystem::resize_file(run, below(std::filesystem::file_size(run) + 1));
    if (harm == 2) std::fstream{run}.write("garbage", 7);
  }

  void check() {
    const std::optional<LoadedTable> table = lake_.reader->load(the_table);
    if (!table || !view_of(*table).snapshot_id) return;
    const TableView view = view_of(*table);
    const Moment& then = log_.at(std::stoul(view.position.substr(view.position.find(':') + 1)) - 4);
    ASSERT_EQ(lake_.rows(), then.rows) << "at " << view.position;
    ASSERT_TRUE(view.layout.is_like(RecordWriter{*then.schema, {}}.layout()));
  }

  // One more commit ends the round in which the last run may have left something.
  void check_nothing_is_left_over() {
    lake_.watcher = [](std::string_view) {};
    Lake::Run run{lake_};
    run.write(log_.back().schema, std::nullopt, Numbers(log_.back().schema->columns.size(), 99));
    run.commit();
    const LoadedTable table = lake_.reader->load(the_table).value();
    const Metadata metadata{table};
    EXPECT_LE(metadata.snapshots.size(), 3U);
    std::set<std::string> used;
    for (const auto& [id, snapshot] : metadata.snapshots) {
      Contents contents;
      contents.load(table.files, &snapshot);
      used.merge(files_in(snapshot, contents));
    }
    std::set<std::string> there;
    for (const char* folder : {"/data/00000007-", "/metadata/00000007-"}) {
      for (const std::string& uri : table.files->list(metadata.location + folder))
        there.insert(uri);
    }
    EXPECT_TRUE(std::ranges::includes(there, used));
    // A commit that lands late may end a round that no run sees end.
    if (!has_late_commits_) {
      EXPECT_EQ(there, used);
    }
  }

  std::mt19937 random_;
  bool has_key_;
  bool has_late_commits_;
  std::vector<Moment> log_;
  Lake lake_;
  std::optional<Sent> late_;
  int restarts_ = 0;
};

TEST(LakeSimulation, EverySnapshotIsTheSourceAtItsPosition) {
  const char* chosen = std::getenv("TAILRACE_SEED");
  const std::uint32_t first = chosen != nullptr ? std::stoul(chosen) : 1;
  for (std::uint32_t seed = first; seed < first + 4; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Simulation{seed}.run();
  }
}

}  // namespace
}  // namespace tailrace::lake
