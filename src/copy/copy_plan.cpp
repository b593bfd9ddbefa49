#include "copy/copy_plan.h"

#include "base/log.h"
#include "change/cascade_graph.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/sink/copyable.h"
#include "connectors/mysql/sink/progress_table.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/source/checks.h"
#include "connectors/mysql/source/server_source.h"
#include "copy/copy.h"
#include "copy/copy_watch.h"
#include "copy/objects/object_report.h"
#include "copy/objects/object_stages.h"
#include "copy/shared_counters.h"
#include "copy/target_grants.h"
#include "copy/verify/joined_pair.h"
#include "jobs/changefeed.h"

namespace tailrace::migrate {
namespace {

// Each step adds to the findings, and goes on whatever the others have found.
class Planner {
 public:
  enum class Purpose { dry_run, start };

  Planner(CopyOptions& options, Sides& sides, Purpose purpose)
      : options_{options},
        move_{options.move},
        sides_{sides},
        purpose_{purpose},
        is_resumed_{purpose == Purpose::dry_run && !options.restarts && has_begun(move_, sides)},
        source_{mysql::open_server_source(sides.source_address(), {.stop = sides.stop()})} {}

  Plan run(WriteGate* gate) {
    Findings& findings = plan_.findings;
    source_->prepare(move_.filter, {.streams = false, .is_new = false});
    findings.attempt([&] { check_source(); });
    if (gate != nullptr) findings.attempt([&] { gate->check(sides_); });
    if (purpose_ == Purpose::dry_run)
      findings.attempt([&] { CopyWatch{options_}.check_replica(sides_.stop()); });
    const std::vector<TableSummary> tables = list_tables();
    check_tables(tables);
    findings.attempt([&] { check_cascades(tables); });
    if (sides_.is_shared())
      findings.attempt([&] { warn_of_shared_counters(tables, sides_, findings); });
    // These block only the cutover, so a copy that is to wait for that may begin.
    if (purpose_ == Purpose::dry_run || options_.cuts_over)
      findings.attempt([&] { check_objects(); });
    return std::move(plan_);
  }

 private:
  void check_objects() {
    const std::uint64_t job_id = CopyStore::id_of(identity_of(move_));
    const ObjectPlan objects =
        plan_objects(options_, sides_.source_address(), job_id, sides_.stop());
    for (const Error& blocker : objects.blockers()) plan_.findings.block(blocker);
    if (purpose_ == Purpose::dry_run) add_to_plan(objects, plan_);
  }

  void check_source() {
    const FeedOptions feed = options_.plan().options;
    const Intent intent{.mode = feed.log.coordinates.value_or(CoordinateMode::file),
                        .scans = true,
                        .is_new = !is_resumed_,
                        .log = feed.log};
    mysql::ServerLink link{sides_.source_address(), sides_.stop(), nullptr};
    const mysql::Variables settings = mysql::read_variables(link.control());
    for (Finding finding : mysql::check_for(intent, link, settings, move_.filter)) {
      // The feed gives these warnings itself when it starts.
      if (purpose_ == Purpose::start && finding.severity != Finding::Severity::failure) continue;
      finding.text = source_->name() + ": " + finding.text;
      plan_.findings.add(std::move(finding));
    }
  }

  std::vector<TableSummary> list_tables() {
    std::vector<TableSummary> tables;
    plan_.findings.attempt([&] {
      tables = source_->tables(move_.filter);
      if (tables.empty() || purpose_ == Purpose::dry_run) tables = tables_to_copy(move_, *source_);
    });
    return tables;
  }

  void check_tables(const std::vector<TableSummary>& tables) {
    mysql::TargetTables catalog{move_.target, sides_.target(), *source_, move_.filter};
    TargetGrants grants{sides_.target(), !sides_.is_shared()};
    for (const TableSummary& table : tables) {
      const TableName copy = move_.target.renames.of(table.name);
      std::string action = "blocked";
      grants.need(copy, {"INSERT", "UPDATE", "DELETE"});
      if (!sides_.is_shared()) grants.need(copy, {"ALTER"});
      if (grants.need(copy, {"SELECT"})) {
        plan_.findings.attempt([&] { action = check_table(table.name, catalog, grants); });
      } else {
        grants.need(copy, {"CREATE", "REFERENCES"});
      }
      plan_.tables.rows.push_back({table.name.text(), copy.text(),
                                   static_cast<std::int64_t>(table.estimated_rows), action});
    }
    for (const JoinedTable& table : move_.joined)
      plan_.findings.attempt([&] { require_joinable(sides_, table, move_.filter); });
    grants.report(plan_.findings);
  }

  // A child's definition names its parents, so this walks upward from the copied tables.
  void check_cascades(const std::vector<TableSummary>& tables) {
    if (mysql::logs_cascades(mysql::read_variables(sides_.source()))) return;
    std::vector<TableName> copied;
    for (const TableSummary& table : tables) copied.push_back(table.name);
    std::set<TableName> seen{copied.begin(), copied.end()};
    CascadeGraph graph;
    for (std::vector<TableName> unread = copied; !unread.empty();) {
      const TableName child = std::move(unread.back());
      unread.pop_back();
      const auto keys =
          mysql::read_cascading_keys(sides_.source(), child, /*waits_for_locks=*/false);
      for (const ForeignKey& key : keys.value_or(std::vector<ForeignKey>{})) {
        if (seen.insert(key.parent).second) unread.push_back(key.parent);
        graph.add(child, key);
      }
    }
    for (const Error& error : mysql::missing_middle_tables(copied, graph)) {
      const std::string also =
          sides_.is_shared() ? "; with --where 'TABLE: FALSE', none of its rows is copied" : "";
      plan_.findings.block(Error{error.what(), Fix{error.fix().text + also}});
    }
  }

  // Returns what would be done with it.
  std::string check_table(const TableName& table, mysql::TargetTables& catalog,
                          TargetGrants& grants) {
    using enum mysql::TargetTables::Contents;
    const mysql::TargetTables::Report report = catalog.inspect(table, is_resumed_ ? ours : empty);
    grants.need(move_.target.renames.of(table), report.privileges);
    for (const std::string& change : report.changes) plan_.findings.change(table.text(), change);
    if (sides_.is_shared() && move_.target.tenant->predicate_of(table) == nullptr)
      plan_.findings.change(table.text(), "it gets every tenant's rows, as no --where is for it");
    if (options_.keeps_engines && report.can_restore_engine)
      plan_.findings.change(table.text(), "its engine is converted back while writes are stopped");
    for (const std::string& change : report.database_changes)
      plan_.findings.change(table.database, change);
    for (const Error& blocker : report.blockers) plan_.findings.block(blocker);
    if (!report.blockers.empty()) return "blocked";
    if (is_resumed_) return "resume, unless cut over";
    if (move_.joins(table)) return "add the rows that are referred to";
    return report.exists ? "copy" : "create and copy";
  }

  CopyOptions& options_;
  TableMove& move_;
  Sides& sides_;
  Purpose purpose_;
  bool is_resumed_;
  std::unique_ptr<Source> source_;
  Plan plan_{.tables = {.columns = {"source", "target", "estimated_rows", "action"}}};
};

}  // namespace

std::string identity_of(const TableMove& move) {
  const TableFilter& filter = move.filter;
  std::string identity = table_list(filter.tables);
  if (filter.bounds) identity += " in " + table_list(*filter.bounds);
  if (move.sharding)
    return identity + " with " + move.sharding->text() + " as " + move.target.renames.text();
  if (!filter.excluded_tables.empty()) identity += " but " + table_list(filter.excluded_tables);
  if (move.target.is_shared()) identity += " where " + move.target.tenant->spelled_predicates();
  return identity + " as " + move.target.renames.text();
}

std::vector<TableSummary> tables_to_copy(TableMove& move, Source& source) {
  std::vector<TableSummary> tables = source.tables(move.filter);
  if (tables.empty()) {
    source.prepare(move.filter, {.streams = false, .scans = true});  // It suggests a name.
    throw Error{"no table matches", Fix{"check the names, and this user's grants"}};
  }
  move.target.renames.warn_of_unused(tables);
  return tables;
}

void require_all_visible(TableFilter filter, Source& source) {
  source.prepare(filter, {.streams = false, .scans = true, .is_new = false});
}

bool has_begun(const TableMove& move, Sides& sides) {
  const auto progress = mysql::read_progress(sides.target(), CopyStore::id_of(identity_of(move)));
  return progress && progress->sequence != 0;
}

Plan plan_copy(CopyOptions options, const std::stop_token& stop) {
  std::ignore = options.plan();
  Sides sides{options.move.choose_source(stop), options.move.target, stop};
  WriteGate gate{options};
  return Planner{options, sides, Planner::Purpose::dry_run}.run(&gate);
}

void require_no_blockers(CopyOptions& options, Sides& sides, WriteGate* gate) {
  const Findings findings = Planner{options, sides, Planner::Purpose::start}.run(gate).findings;
  for (const std::string& change : findings.changes()) log::info("on the target, {}", change);
  findings.report();
}

}  // namespace tailrace::migrate
