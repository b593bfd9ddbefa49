#include "jobs/cluster/cluster_jobs.h"

#include <algorithm>
#include <set>

#include "base/log.h"

namespace tailrace::served {
namespace {

using namespace std::chrono_literals;

constexpr Duration report_timeout = 2s;
// Longer than a job waits for its feed to stop.
constexpr Duration order_timeout = 15min;
constexpr Duration hand_over_timeout = 30s;
constexpr Duration hand_over_check_period = 50ms;
constexpr Duration end_check_period = 500ms;

bool can_be_repeated(const Order& order) {
  return order.verb != Order::Verb::alter && order.verb != Order::Verb::rescan &&
         order.answer == Answer::none;
}

}  // namespace

std::unique_ptr<ClusterJobs> ClusterJobs::join(JobStore& store, const std::string& name,
                                               Connections& connections, JobList& own) {
  std::unique_ptr<Membership> membership = store.enrol(name);
  if (!membership) return nullptr;
  log::info("joined the cluster as node {}, {}", membership->id(), name);
  return std::make_unique<ClusterJobs>(store, std::move(membership), connections, own);
}

ClusterJobs::ClusterJobs(JobStore& store, std::unique_ptr<Membership> membership,
                         Connections& connections, JobList& own)
    : store_{store}, connections_{connections}, own_{own}, membership_{std::move(membership)} {
  scheduler_.emplace(store, *membership_, connections, own);
  membership_->answer_with(std::bind_front(&ClusterJobs::answer_peer, this));
}

ClusterJobs::~ClusterJobs() {
  scheduler_.reset();
  membership_->answer_with({});
}

void ClusterJobs::catch_up() {
  try {
    connections_.reload();
  } catch (const TransientError& error) {
    log::warn("{}", error.what());  // A statement that needs the store will fail by itself.
  }
}

Reply ClusterJobs::answer(const Question& question, const std::stop_token& stop) try {
  switch (question.kind) {
    case Question::Kind::reports: return {.reports = own_.reports()};
    case Question::Kind::report: return {.reports = {own_.report(question.job_id)}};
    case Question::Kind::history: return {.samples = own_.history(question.job_id)};
    case Question::Kind::order:
      connections_.reload();
      own_.order(question.job_id, question.order, stop);
      return {};
  }
  throw Error{"the job's node cannot do that", Fix{"run one release on all nodes"}};
} catch (const JobElsewhere&) {
  return {.outcome = Reply::Outcome::elsewhere};
}

std::string ClusterJobs::answer_peer(const std::string& question, const std::stop_token& stop) {
  using enum Reply::Outcome;
  Reply reply;
  std::vector<std::string> warnings;
  try {
    const log::WarningCollector collector{warnings};
    const Question asked = Question::parse(question);
    std::optional<log::JobScope> scope;  // Each question has a thread of its own.
    if (asked.job_id != 0) scope.emplace(asked.job_id);
    reply = answer(asked, stop);
  } catch (const UsageError& error) {
    reply = {wrong_usage, error.what(), error.fix().text};
  } catch (const Error& error) {
    reply = {failed, error.what(), error.fix().text};
  } catch (const std::exception& error) {
    reply = {failed, error.what()};
  }
  reply.warnings = std::move(warnings);
  return reply.text();
}

// Nothing if the node is silent. Throws what the node has thrown.
std::optional<Reply> ClusterJobs::ask(NodeId node, const Question& question,
                                      const std::stop_token& stop) {
  if (node == 0) return Reply{.outcome = Reply::Outcome::elsewhere};
  Reply reply;
  if (node == membership_->id()) {
    reply = answer(question, stop);
  } else {
    const Duration timeout =
        question.kind == Question::Kind::order ? order_timeout : report_timeout;
    const std::optional<std::string> text = membership_->ask(node, question.text(), timeout, stop);
    if (!text) return std::nullopt;
    reply = Reply::parse(*text);
  }
  for (const std::string& warning : reply.warnings) log::warn("{}", warning);
  if (reply.outcome == Reply::Outcome::wrong_usage) throw UsageError{reply.error, Fix{reply.fix}};
  if (reply.outcome == Reply::Outcome::failed) throw Error{reply.error, Fix{reply.fix}};
  for (JobReport& report : reply.reports) report.node_id = node;
  return reply;
}

Job ClusterJobs::stored_job(std::uint64_t job_id) {
  try {
    if (Job job = store_.job(job_id); !job.checkpoint.empty()) return job;
  } catch (const TransientError&) {
    throw;
  } catch (const Error&) {
    if (membership_->read_view().jobs.contains(job_id)) throw;
  }
  throw JobElsewhere{job_id};
}

JobRecord ClusterJobs::record(std::uint64_t job_id) {
  return JobRecord::parse(stored_job(job_id).definition.served);
}

std::map<std::uint64_t, JobRecord> ClusterJobs::records() {
  std::map<std::uint64_t, JobRecord> records;
  for (const Job& job : store_.jobs()) records[job.id] = JobRecord::parse(job.definition.served);
  return records;
}

void ClusterJobs::order(std::uint64_t job_id, const Order& order, const std::stop_token& stop) {
  const Question question{Question::Kind::order, job_id, order};
  for (Deadline deadline = Deadline::max(); Steady::now() < deadline;) {
    const std::optional<Reply> reply = ask(membership_->read_owner(job_id), question, stop);
    if (reply && reply->outcome == Reply::Outcome::done) return;
    if (!reply && !can_be_repeated(order)) {
      throw Error{
          fmt::format("the node of job {} went silent, and may or may not have done it", job_id),
          Fix{fmt::format("see SHOW CHANGEFEED JOB {}, and repeat it if need be", job_id)}};
    }
    deadline = std::min(deadline, Steady::now() + hand_over_timeout);
    std::ignore = stored_job(job_id);
    sleep_for(hand_over_check_period, stop);
  }
  throw Error{fmt::format("no node has taken up job {}", job_id),
              Fix{"see SHOW NODES and the nodes' logs, then try again"}};
}

void ClusterJobs::await_end(std::uint64_t job_id, const std::stop_token& stop) {
  while (!has_ended(record(job_id).status) || !has_ended(report(job_id).status)) {
    sleep_for(end_check_period, stop);
  }
}

JobReport ClusterJobs::report_from_store(const Job& job, NodeId owner) {
  JobReport report = ServedJob{store_, connections_, job}.report();
  report.node_id = owner;
  if (report.status == JobStatus::running) report.running_status = "waiting for a node";
  return report;
}

JobReport ClusterJobs::report(std::uint64_t job_id) {
  const NodeId owner = membership_->read_owner(job_id);
  std::optional<Reply> reply = ask(owner, {Question::Kind::report, job_id});
  if (reply && !reply->reports.empty()) return std::move(reply->reports.front());
  return report_from_store(stored_job(job_id), owner);
}

std::vector<JobReport> ClusterJobs::reports() {
  const ClusterView view = membership_->read_view();
  std::vector<std::future<std::optional<Reply>>> replies;
  for (const auto& node : view.nodes) {
    replies.push_back(
        std::async(std::launch::async, [this, id = node.first] { return ask(id, {}); }));
  }
  std::vector<JobReport> reports;
  std::set<std::uint64_t> reported;
  for (auto& awaited : replies) {
    Reply reply = awaited.get().value_or(Reply{});
    for (JobReport& report : reply.reports) {
      if (view.owner_of(report.id) != report.node_id) continue;
      reported.insert(report.id);
      reports.push_back(std::move(report));
    }
  }
  for (const auto& [id, listed] : view.jobs) {
    try {
      if (!reported.contains(id))
        reports.push_back(report_from_store(stored_job(id), view.owner_of(id)));
    } catch (const JobElsewhere&) {  // NOLINT(bugprone-empty-catch): not yet made, or forgotten.
    }
  }
  std::ranges::sort(reports, {}, &JobReport::created);
  return reports;
}

std::vector<JobSample> ClusterJobs::history(std::uint64_t job_id) {
  return ask(membership_->read_owner(job_id), {Question::Kind::history, job_id})
      .value_or(Reply{})
      .samples;
}

std::vector<NodeReport> ClusterJobs::nodes() {
  const ClusterView view = membership_->read_view();
  std::map<NodeId, std::size_t> running;
  for (const auto& [id, job] : view.jobs) running[view.owner_of(id)] += job.is_running ? 1 : 0;
  std::vector<NodeReport> nodes;
  nodes.reserve(view.nodes.size());
  for (const auto& [id, node] : view.nodes) {
    nodes.push_back(
        {id, node.name, node.started, node.is_leaving, id == membership_->id(), running[id]});
  }
  std::ranges::sort(nodes, {}, &NodeReport::started);
  return nodes;
}

}  // namespace tailrace::served
