#include "connectors/mysql/sink/mysql_sink.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/text/text.h"
#include "change/gap.h"
#include "change/sequence.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/cascades/cascade_writer.h"
#include "connectors/mysql/sink/copyable.h"
#include "connectors/mysql/sink/ddl/ddl_applier.h"
#include "connectors/mysql/sink/ddl/repeatable.h"
#include "connectors/mysql/sink/row_writer.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/sink/tenants/shared_ddl.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/sink/tenants/tenant_table.h"
#include "connectors/mysql/sink/versioned_rows.h"

// Why the target always holds part of one state of the source, and in the end all of it:
//
//   1. Rows and their checkpoint are one transaction there, which fails unless the epoch beside the
//      checkpoint is still this run's. So the target's checkpoint overrides the store's.
//   2. A scan starts from an empty table. From then on, each row there is the source's as of the
//      checkpoint, whether the log or a chunk brought it.
//   3. Chunks load side by side, but commit in order, and never beside a change from the log.
//   4. DDL runs once (ddl/ddl_intent.h), on the rows that the source had. A table for which that
//      is not enough takes no rows until a scan has begun it anew.
//   5. Cascades run in their transaction, on tables that are whole (feed/cascade/scan_order.h).
//
// With predicates, all of that is said of one tenant's rows (tenants/tenant_rows.h).
namespace tailrace::mysql {
namespace {

constexpr std::string_view title = "a MySQL sink";

// Memory does not grow with it, but the target's undo log and a restart's lost work do.
constexpr std::uint64_t whole_transaction_bytes = 256 << 20;

constexpr Duration check_period = std::chrono::seconds{1};

enum class OnDrop { pause, apply };
constexpr std::string_view drop_answers[] = {"pause", "apply"};

struct MysqlOptions {
  OnDrop on_drop = OnDrop::pause;
  unsigned connections = 4;  // With fewer, a distant target waits for them.
  bool is_query = false;
};

constexpr OptionRule<MysqlOptions> mysql_rules[] = {
    {{"on_drop"}, read_word<&MysqlOptions::on_drop, drop_answers>}};

class MysqlSink final : public Sink {
 public:
  MysqlSink(Target target, MysqlOptions options, std::stop_token stop)
      : target_{std::move(target)}, options_{options}, stop_{std::move(stop)} {}

  void probe() override try { std::ignore = control(); } catch (const TransientError& error) {
    throw Error{error.what(), error.fix()};
  }

  void widen(TableFilter& filter) override {
    if (options_.is_query) return;  // It reads what a SELECT would.
    filter.keeps_json_types = !control().is_mariadb();
    filter.keeps_history = takes_history(control());
  }

  std::optional<KeptCheckpoint> take_over(const SinkRun& run) override {
    checkpoints_ = run.store;
    // Throws if this run has lost its job: it must not end its successor's sessions.
    checkpoints_->save_notes(run.notes);
    crash_point("before-take-over");
    rows_.emplace(target_, options_.connections, run.job_id,
                  parse_number<std::size_t>(control().value("SELECT @@max_allowed_packet")).value(),
                  std::bind_front(&MysqlSink::open, this), stop_);
    progress_ = take_progress(control(), run.job_id, run.epoch);
    // Check again: a run that has just lost its job has the newest epoch, but an old checkpoint.
    checkpoints_->save_notes(run.notes);
    crash_point("during-recovery");
    held_ = HeldParts{progress_.checkpoint};

    const std::string notes = notes_at(progress_.sequence);
    is_progress_lost_ = progress_.sequence == 0 && !run.notes.empty();
    if (run.notes.empty() || run.notes == notes || is_progress_lost_) return std::nullopt;
    checkpoints_->save_checkpoint(progress_.checkpoint, notes);
    return KeptCheckpoint{progress_.checkpoint, notes};
  }

  void recover(const SinkRun& run) override {
    if (!rows_) take_over(run);
    attach(run);

    if (!is_progress_lost_) return;
    if (run.accept_loss) return checkpoints_->save_notes("");
    throw GapError{GapError::Kind::lost_output,
                   control().name() +
                       " has no record of this job in tailrace.checkpoints, so it may "
                       "not have its rows either"};
  }

  [[nodiscard]] bool wants_commit() const override { return rows_ && rows_->wants_commit(); }

  void commit(const Commit& commit) override {
    if (cascades_) cascades_->flush();
    has_uncommitted_ = false;
    ++progress_.sequence;
    progress_.checkpoint = {commit.checkpoint.record};
    held_.update(commit.checkpoint, [&](HeldParts::Difference parts) {
      rows_->commit(progress_, std::move(parts), commit.may_lag);
    });
    if (!commit.may_lag)
      checkpoints_->save_checkpoint(commit.checkpoint, notes_at(progress_.sequence));
    if (target_.observer != nullptr) target_.observer->after_commit(stop_);
  }

  // Tables are made only after the first commit, which fixes the position that they are to fit.
  void begin_feed(const NewFeed& feed, const SinkRun& run) override {
    attach(run);
    is_new_ = true;
    if (run.source->now()) require_copyable(feed, *run.stream, catalog(), options_.is_query);
  }

  void start(FeedControl& feed) override {
    feed_ = &feed;
    TableFilter watched = *filter_;
    watched.watches_shadows = !target_.is_shared();
    catalog().follow(feed);
    if (target_.is_shared()) ensure_tenant_table(control());
    cascades_.emplace(target_, control(), catalog(), *rows_, feed, std::move(watched));
    keeper_.emplace(parts());
    keeper_->make_missing(is_new_);
    if (!is_new_) cascades_->resume();
  }

  bool prepare_scan(const TableName& table, bool is_rescan) override {
    if (is_rescan) require_same_tenant(table);
    bool has_old_rows = false;
    forget(table);
    if (!keeper_->prepare_scan(table, is_rescan, has_old_rows)) return false;
    if (has_old_rows) empty_table(table);
    note_tenant(table);
    note_reload(table);
    return true;
  }

  // A check may have had to wait for DDL that does not come here, as on a parent that is not
  // copied.
  Deadline poll() override {
    const Deadline now = Steady::now();
    if (has_uncommitted_) return Deadline::max();
    if (now < next_check_ || keeper_->own().unchecked().empty()) return cascades_->poll();
    keeper_->check_definitions();
    next_check_ = Steady::now() + std::max<Duration>(check_period, 10 * (Steady::now() - now));
    return now;
  }

  void report_cascades() override { cascades_->report(); }

  std::size_t write(const RowEvent& row) override {
    has_uncommitted_ = true;
    is_scanned_ = row.is_scanned;
    cascades_->before_row(row.change.schema->name);
    rows_->write(row.change, row.is_scanned);
    std::size_t bytes = 0;
    for (const Value& value : row.change.keyed_row()) {
      bytes += value.has_bytes() ? value.as_bytes().size() + 1 : sizeof(std::uint64_t);
    }
    return bytes;
  }

  std::size_t write(const TableEvent& event) override {
    using enum TableEvent::Kind;
    has_uncommitted_ |= event.notice != nullptr || event.is_rescan;
    if (event.kind == gap && event.table != nullptr) note_reload(*event.table);
    if (event.kind == cascade) add_cascade(*event.notice);
    if (event.kind == ddl && event.notice->ddl) apply_ddl(*event.notice->ddl);
    return event.notice != nullptr || event.is_rescan ? 1 : 0;
  }

 private:
  void attach(const SinkRun& run) {
    source_ = run.source;
    filter_ = run.filter;
    job_id_ = run.job_id;
    derive_ = run.derive;
  }

  void add_cascade(const Notice& cascade) {
    catalog().derived().require_followable(cascade.path, [&](const TableName& table) {
      const FeedControl::Scan scan = feed_->scan_of(table);
      return filter_->watches(table) &&
             (scan == FeedControl::Scan::none || scan == FeedControl::Scan::in_chunks);
    });
    cascades_->add(cascade);
  }

  // `copy` moves a sequence's position at the cutover.
  bool is_sequence(const TableSchema& rows) {
    if (!looks_like_sequence(rows)) return false;
    if (sequences_.contains(rows.name)) return true;
    const std::string table = from_catalog("TABLES", target_.renames.of(rows.name));
    if (!control().query("SELECT 1" + table + " AND TABLE_TYPE <> 'SEQUENCE'").empty())
      return false;
    sequences_.insert(rows.name);
    return true;
  }

  // A rescan deletes the rows of today's predicate, which may be other tenants' if that has
  // changed.
  void require_same_tenant(const TableName& table) {
    const TableName copy = target_.renames.of(table);
    for (const TenantJob& job : tenant_jobs(control(), copy, catalog().predicate_of(table))) {
      if (job.job_id != job_id_ || job.has_same_predicate) continue;
      throw Refused{
          "this feed has written " + copy.text() +
              " on the target under another predicate, and other tenants may share that table",
          Fix{"put the option where back; or delete this feed's rows there, and create a new "
              "feed"}};
    }
  }

  void note_tenant(const TableName& table) {
    if (!target_.is_shared() || !keeper_->is_there(table)) return;
    record_tenant(control(), job_id_, target_.renames.of(table), catalog().predicate_of(table));
  }

  std::optional<TargetTable> open(const TableSchema& rows) {
    if (is_sequence(rows)) return std::nullopt;
    std::optional<TargetTable> table = catalog().open(rows);
    note_tenant(rows.name);
    if (table) return table;
    if (is_scanned_) {
      throw Refused{"the target no longer has " + target_.renames.of(rows.name).text(),
                    Fix{"see that nothing else drops it, and let a rescan make it anew"}};
    }
    keeper_->copy_anew(rows.name, "the target does not have it");
    return std::nullopt;
  }

  void apply_ddl(const DdlStatement& ddl) {
    const DdlVerb verb = verb_of(ddl);
    std::vector<TableName> names;
    for (const Notice& notice : ddl.notices) names.push_back(notice.table.value());
    if (target_.observer != nullptr && verb != DdlVerb::truncate)
      target_.observer->expect_ddl(control(), names, verb == DdlVerb::on_sequence, stop_);
    if (verb == DdlVerb::on_sequence || ddl.notices.empty()) return;
    if (target_.is_shared() && !may_repeat_when_shared(ddl, parts(), keeper_->own())) return;
    for (const Notice& notice : ddl.notices) {
      const TableName& table = notice.table.value();
      if (!table.table.empty() && may_change_table(verb, notice)) catalog().admit(table);
      forget(table);
    }
    if (verb != DdlVerb::truncate) {
      const std::unique_ptr<Connection> session = target_.connect(stop_);
      DdlApplier{ddl,
                 {parts(), *keeper_, *session, progress_.epoch, options_.on_drop == OnDrop::apply}}
          .apply();
    }
    keeper_->check_definitions();
    const TableName& first = ddl.notices.front().table.value();
    if (verb == DdlVerb::truncate && keeper_->is_there(first)) empty_table(first);
    for (const Notice& notice : ddl.notices) note_reload(notice.table.value());
  }

  void empty_table(const TableName& table) {
    rows_->run([copy = target_.renames.of(table), predicate = catalog().predicate_of(table)](
                   Connection& to) { delete_rows(to, copy, predicate); });
  }

  // Of a table, or a whole database.
  void forget(const TableName& scope) {
    cascades_->forget(scope);
    sequences_.clear();
    catalog().derived().forget();
    if (!scope.table.empty()) return rows_->forget(scope);
    for (const TableName& table : feed_->tables()) {
      if (table.is_within(scope)) rows_->forget(table);
    }
  }

  void note_reload(const TableName& table) const {
    if (target_.observer != nullptr) target_.observer->note_reload(table);
  }

  Connection& control() {
    if (!control_) control_ = target_.connect(stop_, Connection::Statements::many);
    return *control_;
  }

  TargetTables& catalog() {
    if (!catalog_) catalog_.emplace(target_, control(), *source_, *filter_, derive_);
    return *catalog_;
  }

  TableKeeper::Parts parts() { return {target_, control(), catalog(), *source_, *feed_, job_id_}; }

  Target target_;
  MysqlOptions options_;
  std::stop_token stop_;
  Source* source_ = nullptr;
  const TableFilter* filter_ = nullptr;
  Derive derive_;
  CheckpointStore* checkpoints_ = nullptr;
  FeedControl* feed_ = nullptr;
  std::uint64_t job_id_ = 0;
  bool is_new_ = false;
  bool has_uncommitted_ = false;
  Deadline next_check_;
  bool is_scanned_ = false;  // The row that is being written.
  std::unique_ptr<Connection> control_;
  std::optional<TargetTables> catalog_;
  std::optional<TableKeeper> keeper_;
  std::set<TableName> sequences_;

  Progress progress_;
  HeldParts held_;
  bool is_progress_lost_ = false;
  std::optional<RowWriter> rows_;
  std::optional<CascadeWriter> cascades_;
};

}  // namespace

std::string notes_at(std::uint64_t sequence) { return fmt::format("mysql-notes 1 {}", sequence); }

SinkAddress sink_address(const Target& target) {
  const auto plan = [target](const OptionList& given, FeedOptions& feed) {
    refuse_any(given, "resolved ddl scan_markers schema_change_policy", title);
    feed.refuse_gap_messages(title);
    feed.full_table_name = feed.scan_markers = true;
    feed.sink.keeps_checkpoint = feed.sink.commits_in_background = true;
    feed.sink.keeps_tables = feed.sink.applies_ddl = true;
    feed.commit_often();
    feed.sink.whole_transaction_bytes = whole_transaction_bytes;
    MysqlOptions options;
    if (given.contains("scan_parallelism")) options.connections = feed.scan_parallelism;
    read_options(mysql_rules, given, options);
    options.is_query = feed.transform.query.has_value();
    if (feed.transform.has(&sql::Expr::depends_on_event)) {
      throw UsageError{
          "a table on a MySQL target holds rows, and this query asks for events or their times",
          Fix{"leave out cdc_prev, event_op() and crdb_internal_mvcc_timestamp, or send it to "
              "Kafka, files or a webhook"}};
    }
    Target chosen = target;
    chosen.choose_rows(feed.transform);
    return SinkPlan{[chosen, options](const std::stop_token& stop) {
      return std::make_unique<MysqlSink>(chosen, options, stop);
    }};
  };
  std::optional<std::string> token_receiver;
  if (target.address.rds_login) token_receiver = "https://" + lower_case(target.address.name());
  return {.redacted = target.redacted,
          .identity = "mysql://" + target.address.name() + "/" + target.renames.text(),
          .plan = plan,
          .implicit_auth_endpoint = token_receiver,
          .title = title,
          .options = option_names(mysql_rules)};
}

}  // namespace tailrace::mysql

namespace tailrace {

SinkType mysql_sink_type() {
  return {mysql::title,
          {"mysql", "mariadb"},
          "mysql://user@host/db",
          option_names(mysql::mysql_rules),
          [](const SinkUri& uri) {
            return mysql::sink_address(
                mysql::Target::of(parse_url(uri.text, "the sink URI"), uri.is_foreign));
          }};
}

}  // namespace tailrace
