#include "jobs/served/executor.h"

#include <set>

#include "base/log.h"
#include "base/text/typed_text.h"

namespace tailrace::served {
namespace {

Cell id_cell(std::uint64_t id) { return static_cast<std::int64_t>(id); }

std::vector<std::uint64_t> jobs_using(const ServerParts& server,
                                      const Connections::Listed& connection) {
  std::vector<std::uint64_t> ids = server.connections.jobs_with_option_for(connection.name);
  for (const auto& [id, record] : server.jobs.records()) {
    // An ended job keeps its sink until its last commit is published.
    if (record.sink_uri == std::string{external_scheme} + connection.name ||
        (record.source == connection.name && !has_ended(record.status))) {
      ids.push_back(id);
    }
  }
  return ids;
}

Result altered(Jobs& jobs, std::uint64_t job_id) {
  return {.tag = "ALTER CHANGEFEED",
          .columns = {"job_id", "job_description"},
          .rows = {{id_cell(job_id), jobs.report(job_id).description}}};
}

// What a job has staged, and the names that it has used, belong to one destination.
void require_same_destination(const ServerParts& server, const Connections::Listed& old,
                              const std::string& uri, std::uint64_t user) {
  const Connections& connections = server.connections;
  const bool is_registry = Connections::is_registry(old.shown_uri);
  const bool is_sink = !old.is_source && !is_registry;
  if (old.is_source == Connections::is_source(uri) &&
      is_registry == Connections::is_registry(uri) &&
      (!is_sink || connections.sink(uri).identity ==
                       connections.sink(std::string{external_scheme} + old.name).identity)) {
    return;
  }
  throw UsageError{fmt::format("job {} uses {}, which must therefore lead to the same {}", user,
                               old.name, is_sink ? "folder" : "kind of thing"),
                   Fix{"to move a job, pause it and use ALTER CHANGEFEED id SET sink = 'uri', or "
                       "SET the option that names it"}};
}

UsageError no_connection(const std::string& name) {
  return UsageError{"there is no external connection named " + quoted_excerpt(name),
                    Fix{"SHOW EXTERNAL CONNECTIONS lists them"}};
}

}  // namespace

void Executor::qualify(TablePattern& table, const std::string& source) const {
  if (table.database.has_wildcard() || !table.database.name().empty()) return;
  const std::string database = !session.database.empty()
                                   ? session.database
                                   : server.connections.source(source, stop)->default_database();
  if (database.empty()) {
    throw UsageError{fmt::format("the table {} has no database", table.table.text()),
                     Fix{"write it as db.table, or first USE db"}};
  }
  table.database = NamePattern::exactly(database);
}

Result Executor::operator()(CreateChangefeed statement) const {
  const bool has_sink = !statement.sink_uri.empty();
  const SinkAddress sink =
      has_sink ? server.connections.usable_sink(statement.sink_uri) : row_sink(stream);
  const FeedPlan plan = plan_feed(sink, statement.options);
  const FeedOptions& options = plan.options;
  const std::string source_name =
      options.source.empty() ? std::string{default_source} : options.source;
  const std::unique_ptr<Source> source = server.connections.source(source_name, stop);
  std::set<std::string> names;
  for (TablePattern& table : statement.tables) {
    qualify(table, source_name);
    if (names.insert(table.text()).second) continue;
    throw UsageError{table.text() + " is listed twice", Fix{"list it once"}};
  }
  if (!has_sink) {
    refuse_delivered_cascades(statement.options, options, sink.title);
    stream_changefeed(*source, statement.tables, plan, server.options.streamable, stop);
    return {.tag = "CREATE CHANGEFEED", .notices = plan.sink.notices};
  }
  const Changefeed feed = Changefeed::of(statement.tables, sink, statement.options);
  const std::uint64_t id =
      server.own_jobs.create(feed, statement.sink_uri, source_name, *source, stop);
  Result result{.tag = "CREATE CHANGEFEED",
                .columns = {"job_id"},
                .rows = {{id_cell(id)}},
                .notices = feed.plan.notices};
  for (const std::string& topic : server.jobs.report(id).topics) {
    result.notices.push_back("changefeed will emit to topic " + topic);
  }
  return result;
}

Result Executor::operator()(AlterChangefeed statement) const {
  const std::string source = server.jobs.record(statement.job_id).source;
  for (AlterChangefeed::Added& added : statement.add) qualify(added.table, source);
  for (TablePattern& table : statement.drop) qualify(table, source);
  server.jobs.order(statement.job_id, {.verb = Order::Verb::alter, .alteration = statement}, stop);
  Result result = altered(server.jobs, statement.job_id);
  result.notices = idle_option_notices(statement.set);
  return result;
}

Result Executor::operator()(RescanChangefeed statement) const {
  const std::string source = server.jobs.record(statement.job_id).source;
  for (TablePattern& table : statement.tables) qualify(table, source);
  server.jobs.order(statement.job_id, {.verb = Order::Verb::rescan, .rescanned = statement.tables},
                    stop);
  return altered(server.jobs, statement.job_id);
}

Result Executor::operator()(const Show& statement) const {
  Result result;
  if (statement.what == Show::What::external_connections) {
    result = show_connections(server.connections.list());
  } else if (statement.what == Show::What::nodes) {
    result = show_nodes(server.jobs.nodes());
  } else {
    const bool is_changefeeds = statement.what == Show::What::changefeed_jobs;
    std::vector<JobReport> jobs;
    if (statement.job_id) {
      if (statement.when_complete) server.jobs.await_end(*statement.job_id, stop);
      jobs.push_back(server.report(*statement.job_id));
    } else {
      jobs = server.reports(server.jobs, is_changefeeds ? Duration::max() : shown_after_end);
    }
    result = is_changefeeds ? show_changefeed_jobs(jobs) : show_jobs(jobs);
  }
  return statement.selection ? statement.selection(std::move(result)) : result;
}

std::vector<std::uint64_t> Executor::job_ids(const ControlJobs& statement) const {
  const Show* query = std::get_if<Show>(&statement.jobs);
  if (query == nullptr) return std::get<std::vector<std::uint64_t>>(statement.jobs);
  const Result found = (*this)(*query);
  if (found.columns != std::vector<std::string>{"job_id"}) {
    throw UsageError{"the query must give one column, job_id",
                     Fix{"write (SELECT job_id FROM [SHOW CHANGEFEED JOBS] WHERE ...)"}};
  }
  std::vector<std::uint64_t> ids;
  for (const Cells& row : found.rows) {
    const auto* id = std::get_if<std::int64_t>(&row.front());
    ids.push_back(id != nullptr ? static_cast<std::uint64_t>(*id) : 0);
  }
  return ids;
}

Result Executor::operator()(const ControlJobs& statement) const {
  using enum ControlJobs::Verb;
  std::vector<std::uint64_t> jobs;
  for (const std::uint64_t id : job_ids(statement)) {
    const bool is_over = has_ended(server.jobs.record(id).status);
    // A query over SHOW JOBS also finds those that have ended.
    if (!is_over || !std::holds_alternative<Show>(statement.jobs)) jobs.push_back(id);
  }
  const Order order{.verb = statement.verb == pause    ? Order::Verb::pause
                            : statement.verb == resume ? Order::Verb::resume
                                                       : Order::Verb::cancel,
                    .reason = statement.reason,
                    .answer = statement.answer};
  for (const std::uint64_t id : jobs) server.jobs.order(id, order, stop);
  const char* verb = statement.verb == pause    ? "PAUSE"
                     : statement.verb == resume ? "RESUME"
                                                : "CANCEL";
  return {.tag = fmt::format("{} JOBS {}", verb, jobs.size())};
}

Result Executor::operator()(const DefineConnection& statement) const {
  using enum DefineConnection::Verb;
  const std::lock_guard lock{server.connections_mutex};
  const std::optional<Connections::Listed> old = server.connections.find(statement.name);
  Result result{.tag = statement.verb == alter ? "ALTER EXTERNAL CONNECTION"
                                               : "CREATE EXTERNAL CONNECTION"};
  if (old && statement.verb == create_if_absent) return result;
  if (old && statement.verb == create) {
    throw UsageError{"there is already a connection named " + old->name,
                     Fix{"choose another name, or use ALTER EXTERNAL CONNECTION"}};
  }
  if (!old && statement.verb == alter) throw no_connection(statement.name);

  const auto users = old ? jobs_using(server, *old) : std::vector<std::uint64_t>{};
  if (!users.empty()) require_same_destination(server, *old, statement.uri, users.front());
  server.connections.put(statement.name, statement.uri, stop);
  server.sources.refresh();
  for (const std::uint64_t id : users) server.jobs.order(id, {.verb = Order::Verb::restart}, stop);
  return result;
}

Result Executor::operator()(const DropConnection& statement) const {
  const std::lock_guard lock{server.connections_mutex};
  if (const auto old = server.connections.find(statement.name)) {
    if (const auto users = jobs_using(server, *old); !users.empty()) {
      throw UsageError{fmt::format("job {} uses {}", users.front(), old->name),
                       Fix{"first cancel the jobs that use it, until each has published its last "
                           "commit; or UNSET the option that names it"}};
    }
    server.connections.remove(statement.name);
  } else if (!statement.if_exists) {
    throw no_connection(statement.name);
  }
  return {.tag = "DROP EXTERNAL CONNECTION"};
}

Result Executor::operator()(const UseDatabase& statement) const {
  session.database = statement.name;
  return {.tag = "SET"};
}

Result Executor::operator()(const SetClusterSetting& /*statement*/) const {
  return {.tag = "SET CLUSTER SETTING",
          .notices = {"this setting is not needed: tailrace has no cluster settings"}};
}

}  // namespace tailrace::served
