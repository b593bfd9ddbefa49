#include <cmath>
#include <span>

#include "base/text/text.h"
#include "jobs/served/executor.h"

namespace tailrace::served {
namespace {

using Job = const JobReport&;

struct JobColumn {
  const char* name;
  Cell (*of)(Job);
};

// `2026-01-31 12:00:00.5+00`
Cell time_cell(const std::optional<WallTime>& time) {
  if (!time) return {};
  std::string text = to_text(std::chrono::floor<std::chrono::microseconds>(*time));
  text[text.find('T')] = ' ';
  text.pop_back();
  return text + "+00";
}

Cell error_cell(Job job) { return job.fix.empty() ? job.error : job.error + "; fix: " + job.fix; }

// As SQL shows an array of strings.
Cell table_names(Job job) {
  std::vector<std::string> items;
  for (const std::string& table : job.tables) {
    std::string& item = items.emplace_back();
    if (table.find_first_of("{}\",\\ ") == std::string::npos) {
      item = table;
      continue;
    }
    item = '"';
    for (const char c : table) item.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
    item += '"';
  }
  return "{" + join(items, ",") + "}";
}

Cell fraction_completed(Job job) { return job.status == JobStatus::succeeded ? Cell{1.0} : Cell{}; }

Cell lag(Job job) {
  if (!job.lag) return {};
  return std::round(std::chrono::duration<double, std::milli>{*job.lag}.count()) / 1000;
}

// clang-format off
constexpr JobColumn id{"job_id", [](Job job) -> Cell { return static_cast<std::int64_t>(job.id); }};
constexpr JobColumn description{"description", [](Job job) -> Cell { return job.description; }};
constexpr JobColumn user_name{"user_name", [](Job) -> Cell { return "root"; }};
constexpr JobColumn status{"status", [](Job job) -> Cell { return std::string{to_text(job.status)}; }};
constexpr JobColumn running_status{"running_status", [](Job job) { return text_or_null(job.running_status); }};
constexpr JobColumn created{"created", [](Job job) { return time_cell(job.created); }};
constexpr JobColumn started{"started", created.of};
constexpr JobColumn finished{"finished", [](Job job) { return time_cell(job.finished); }};
constexpr JobColumn modified{"modified", [](Job job) { return time_cell(job.modified); }};
constexpr JobColumn error{"error", error_cell};

constexpr JobColumn job_columns[] = {
    id,
    {"job_type", [](Job) -> Cell { return "CHANGEFEED"; }},
    description,
    {"statement", description.of},
    user_name, status, running_status, created, started, finished, modified,
    {"fraction_completed", fraction_completed},
    error,
    {"coordinator_id", [](Job job) { return job.node_id != 0 ? Cell{static_cast<std::int64_t>(job.node_id)} : Cell{}; }},
    {"trace_id", [](Job) { return Cell{}; }},
    {"execution_errors", [](Job) -> Cell { return "{}"; }},
};

constexpr JobColumn changefeed_columns[] = {
    id, description, user_name, status, running_status, created, started, finished, modified,
    {"high_water_timestamp", [](Job job) { return job.high_water ? Cell{job.high_water->text()} : Cell{}; }},
    {"readable_high_water_timestamptz", [](Job job) { return job.high_water ? time_cell(job.high_water->wall) : Cell{}; }},
    error,
    {"sink_uri", [](Job job) -> Cell { return job.sink_uri; }},
    {"full_table_names", table_names},
    {"topics", [](Job job) { return text_or_null(join(job.topics, ",")); }},
    {"format", [](Job job) -> Cell { return job.format; }},
    {"lag", lag},
    {"coordinate", [](Job job) { return job.position ? Cell{*job.position} : Cell{}; }},
    {"source", [](Job job) -> Cell { return job.source; }},
};
// clang-format on

Result tabulate(std::span<const JobColumn> columns, const std::vector<JobReport>& jobs) {
  Result result{.tag = "SHOW"};
  for (const JobColumn& column : columns) result.columns.emplace_back(column.name);
  for (const JobReport& job : jobs) {
    Cells& row = result.rows.emplace_back();
    for (const JobColumn& column : columns) row.push_back(column.of(job));
  }
  return result;
}

}  // namespace

Result show_jobs(const std::vector<JobReport>& jobs) { return tabulate(job_columns, jobs); }

Result show_changefeed_jobs(const std::vector<JobReport>& jobs) {
  return tabulate(changefeed_columns, jobs);
}

Result show_nodes(const std::vector<NodeReport>& nodes) {
  Result result{.tag = "SHOW", .columns = {"node_id", "name", "status", "started", "running_jobs"}};
  for (const NodeReport& node : nodes) {
    result.rows.push_back({static_cast<std::int64_t>(node.id), node.name,
                           node.is_leaving ? "leaving" : "live", time_cell(node.started),
                           static_cast<std::int64_t>(node.running_jobs)});
  }
  return result;
}

Result show_connections(const std::vector<Connections::Listed>& connections) {
  Result result{.tag = "SHOW", .columns = {"connection_name", "connection_uri", "connection_type"}};
  for (const auto& [name, uri, is_source] : connections) {
    result.rows.push_back({name, uri, is_source ? "SOURCE" : "STORAGE"});
  }
  return result;
}

}  // namespace tailrace::served
