#include "connectors/mysql/sink/mysql_sink.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/sink/row_writer.h"
#include "connectors/mysql/sink/target_tables.h"

// Why the target always holds part of one state of the source, and in the end all of it:
//
//   1. Rows and their checkpoint are one transaction there, which fails unless the epoch beside the
//      checkpoint is still this run's. So the target's checkpoint overrides the store's.
//   2. A scan starts from an empty table. From then on, each row there is the source's as of the
//      checkpoint, whether the log or a chunk brought it.
//   3. Chunks load side by side, but commit in order, and never beside a change from the log.
namespace tailrace::mysql {
namespace {

constexpr std::string_view title = "a MySQL sink";

using Contents = TargetTables::Contents;

bool begins_with_words(std::string_view statement, std::initializer_list<std::string_view> words) {
  const SqlContext context;
  return SqlTokens{statement, context}.accept_phrase(words);
}

class MysqlSink final : public Sink {
 public:
  MysqlSink(Target target, unsigned connections, std::stop_token stop)
      : target_{std::move(target)}, connections_{connections}, stop_{std::move(stop)} {}

  void probe() override try { std::ignore = control(); } catch (const TransientError& error) {
    throw Error{error.what(), error.fix()};
  }

  void widen(TableFilter& filter) override { filter.keeps_json_types = !control().is_mariadb(); }

  std::optional<KeptCheckpoint> take_over(const SinkRun& run) override {
    checkpoints_ = run.store;
    // Throws if this run has lost its job: it must not end its successor's sessions.
    checkpoints_->save_notes(run.notes);
    crash_point("before-take-over");
    progress_ = take_progress(control(), run.job_id, run.epoch);
    // Check again: a run that has just lost its job has the newest epoch, but an old checkpoint.
    checkpoints_->save_notes(run.notes);
    crash_point("during-recovery");
    held_ = HeldParts{progress_.checkpoint};
    rows_.emplace(
        target_, connections_, run.job_id,
        parse_number<std::size_t>(control().value("SELECT @@max_allowed_packet")).value(),
        [this](const TableSchema& rows) { return open_table(rows); }, stop_);

    const std::string notes = notes_at(progress_.sequence);
    is_progress_lost_ = progress_.sequence == 0 && !run.notes.empty();
    if (run.notes.empty() || run.notes == notes || is_progress_lost_) return std::nullopt;
    checkpoints_->save_checkpoint(progress_.checkpoint, notes);
    return KeptCheckpoint{progress_.checkpoint, notes};
  }

  void recover(const SinkRun& run) override {
    if (!rows_) take_over(run);
    attach(run);
    unscanned_ = {run.unscanned.begin(), run.unscanned.end()};
    if (!is_progress_lost_) return;
    if (run.accept_loss) return checkpoints_->save_notes("");
    throw GapError{GapError::Kind::lost_output,
                   control().name() +
                       " has no record of this job in tailrace.checkpoints, so it may "
                       "not have its rows either"};
  }

  [[nodiscard]] bool wants_commit() const override { return rows_ && rows_->wants_commit(); }

  void commit(const Commit& commit) override {
    ++progress_.sequence;
    progress_.checkpoint = {commit.checkpoint.record};
    held_.update(commit.checkpoint, [&](HeldParts::Difference parts) {
      rows_->commit(progress_, std::move(parts), commit.may_lag);
    });
    if (!commit.may_lag)
      checkpoints_->save_checkpoint(commit.checkpoint, notes_at(progress_.sequence));
    if (target_.observer != nullptr) target_.observer->after_commit(stop_);
  }

  // Checks all of the tables, and only then makes those that are missing.
  void begin_feed(const NewFeed& feed, const SinkRun& run) override {
    attach(run);
    if (!run.source->now()) return;  // Binlog files cannot list their tables.
    std::vector<TableName> missing;
    for (const TableName& name : feed.tables) {
      if (!catalog().check(name, feed.will_be_scanned ? Contents::empty : Contents::any))
        missing.push_back(name);
    }
    for (const TableName& name : missing) catalog().create(name);
    admitted_.insert(feed.tables.begin(), feed.tables.end());
  }

  std::size_t write(const RowEvent& row) override {
    if (!unscanned_.contains(row.change.schema->name)) rows_->write(row.change, row.is_scanned);
    std::size_t bytes = 0;
    for (const Value& value : row.change.keyed_row()) {
      bytes += value.has_bytes() ? value.as_bytes().size() + 1 : sizeof(std::uint64_t);
    }
    return bytes;
  }

  std::size_t write(const TableEvent& event) override {
    if (event.kind == TableEvent::Kind::scan_begin) begin_scan(*event.table, event.is_rescan);
    if (event.kind == TableEvent::Kind::ddl) apply_ddl(*event.notice);
    // Both may have emptied a table, whose lock the open transaction then holds.
    return event.kind == TableEvent::Kind::ddl || event.is_rescan ? 1 : 0;
  }

 private:
  void attach(const SinkRun& run) {
    source_ = run.source;
    filter_ = run.filter;
  }

  void begin_scan(const TableName& table, bool is_rescan) {
    rows_->forget(table);
    if (!admitted_.erase(table)) {
      if (!catalog().check(table, is_rescan ? Contents::any : Contents::empty)) {
        catalog().create(table);
      } else if (is_rescan) {
        empty_table(table);
      }
    }
    unscanned_.erase(table);
    if (target_.observer != nullptr) target_.observer->note_reload(table);
  }

  // Other DDL commits by itself, so it could not be applied exactly once; and it may be in words
  // that the target reads differently.
  void apply_ddl(const Notice& notice) {
    const TableName& table = notice.table.value();
    if (table.table.empty() && notice.kind != Notice::Kind::dropped) return;
    if (notice.kind == Notice::Kind::created) return follow_create(notice);
    if (notice.kind != Notice::Kind::truncated ||
        !begins_with_words(notice.statement, {"TRUNCATE"})) {
      throw Refused{"DDL has changed it, which tailrace does not repeat on the target",
                    Fix{"on the target, either drop " + target_.renames.of(table).text() +
                        " for a rescan, or run the same DDL on it for a skip"}};
    }
    if (unscanned_.contains(table)) return;
    empty_table(table);
    if (target_.observer != nullptr) target_.observer->note_reload(table);
  }

  Connection& control() {
    if (!control_) control_ = target_.connect(stop_);
    return *control_;
  }

  TargetTables& catalog() {
    if (!catalog_) catalog_.emplace(target_, control(), *source_, *filter_);
    return *catalog_;
  }

  TargetTable open_table(const TableSchema& rows) {
    if (std::optional<TargetTable> table = catalog().open(rows)) return std::move(*table);
    throw Refused{"the target has no table " + target_.renames.of(rows.name).text(),
                  Fix{"create it there, or let a rescan do that"}};
  }

  void follow_create(const Notice& notice) {
    const TableName& table = notice.table.value();
    const bool may_have_existed = begins_with_words(notice.statement, {"CREATE", "TABLE", "IF"});
    rows_->forget(table);
    const bool may_have_rows = may_have_existed || unscanned_.contains(table);
    if (catalog().check(table, may_have_rows ? Contents::any : Contents::empty)) return;
    catalog().create(table);
    if (target_.observer != nullptr) target_.observer->note_reload(table);
  }

  // Unlike TRUNCATE, DELETE commits with the checkpoint.
  void empty_table(const TableName& table) {
    rows_->run([sql = "DELETE FROM " + quote_name(target_.renames.of(table))](Connection& to) {
      const ApplicationZone zone{to};
      to.execute(sql);
    });
  }

  Target target_;
  unsigned connections_;
  std::stop_token stop_;
  Source* source_ = nullptr;
  const TableFilter* filter_ = nullptr;
  CheckpointStore* checkpoints_ = nullptr;
  std::unique_ptr<Connection> control_;
  std::optional<TargetTables> catalog_;
  std::set<TableName> admitted_;  // Checked in this run, and not yet scanned.
  std::set<TableName> unscanned_;

  Progress progress_;
  HeldParts held_;
  bool is_progress_lost_ = false;
  std::optional<RowWriter> rows_;
};

}  // namespace

std::string notes_at(std::uint64_t sequence) { return fmt::format("mysql-notes 1 {}", sequence); }

SinkAddress sink_address(const Target& target) {
  const auto plan = [target](const OptionList& given, FeedOptions& feed) {
    refuse_any(given, "resolved ddl scan_markers schema_change_policy", title);
    feed.refuse_gap_messages(title);
    feed.full_table_name = feed.scan_markers = true;
    feed.sink.keeps_checkpoint = feed.sink.commits_in_background = feed.sink.applies_ddl = true;
    feed.commit_often();
    return SinkPlan{[target, connections = feed.scan_parallelism](const std::stop_token& stop) {
      return std::make_unique<MysqlSink>(target, connections, stop);
    }};
  };
  return {.redacted = target.redacted,
          .identity = "mysql://" + target.address.name() + "/" + target.renames.text(),
          .plan = plan,
          .title = title};
}

}  // namespace tailrace::mysql

namespace tailrace {

SinkType mysql_sink_type() {
  return {mysql::title, {"mysql", "mariadb"}, "mysql://user@host/db", {}, [](const SinkUri& uri) {
            return mysql::sink_address(
                mysql::Target::of(parse_url(uri.text, "the sink URI"), uri.is_foreign));
          }};
}

}  // namespace tailrace
