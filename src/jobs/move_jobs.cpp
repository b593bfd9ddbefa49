#include <algorithm>

#include "base/log.h"
#include "feed/checkpoint/checkpoint.h"
#include "jobs/job_store.h"

namespace tailrace {
namespace {

void copy_connections(const std::map<std::string, std::string>& connections, JobStore& to) {
  for (const auto& [name, uri] : to.connections()) {
    const auto own = connections.find(name);
    if (own == connections.end() || own->second == uri) continue;
    throw Error{"both stores have a connection named " + name + ", with different URIs",
                Fix{"make them equal with ALTER EXTERNAL CONNECTION, or drop one"}};
  }
  for (const auto& [name, uri] : connections) to.put_connection(name, uri);
}

// A job that lacks its index builds another, so a failure here stops nothing.
void copy_files(const JobStore& from, const JobStore& to, std::uint64_t job_id) {
  namespace fs = std::filesystem;
  const fs::path source = from.folder_of(job_id);
  const fs::path target = to.folder_of(job_id);
  std::string cause = "no --external-io-dir is given";
  if (!source.empty() && !target.empty()) {
    std::error_code error;
    fs::create_directories(target, error);
    fs::copy(source, target, fs::copy_options::recursive | fs::copy_options::overwrite_existing,
             error);
    if (!error) return;
    cause = "it cannot be copied: " + error.message();
  }
  log::warn("job {} will build its index of cascades anew, as {}", job_id, cause);
}

}  // namespace

std::size_t move_jobs(JobStore& from, JobStore& to) {
  // Two names may lead to one store, whose jobs would then all be removed as moved.
  const std::string probe = fmt::format("move-{}", random_job_id());
  to.put_connection(probe, "nodelocal://1/" + probe);
  const std::map<std::string, std::string> connections = from.connections();
  to.remove_connection(probe);
  if (connections.contains(probe)) throw UsageError{"the two stores are one", Fix{"name another"}};
  copy_connections(connections, to);

  const std::vector<Job> arrived = to.jobs();
  std::size_t moved = 0;
  for (const Job& job : from.jobs()) {
    if (job.definition.served.empty()) {
      log::warn("leaving behind a job of tailrace run: {}", job.definition.description);
      continue;
    }
    StoredFeed state = from.feed_store(job.id)->begin_epoch();
    const auto whole = [](const StoredCheckpoint& stored) {
      return stored.has_parts() ? Checkpoint::parse(stored).store([] { return false; }) : stored;
    };
    if (state.checkpoint.has_parts() && !to.takes_parts())
      state.checkpoint = whole(state.checkpoint);
    const bool has_index =
        !state.checkpoint.empty() && Checkpoint::parse(state.checkpoint).has_index();
    if (has_index && !to.takes_parts()) {
      throw Error{
          fmt::format(
              "job {} has an index of cascades, which a node of the other store cannot read",
              job.id),
          Fix{"upgrade all of its nodes first"}};
    }
    const auto copied = std::ranges::find(arrived, job.id, &Job::id);
    if (copied == arrived.end()) {
      to.restore(job, state);
    } else if (whole(copied->checkpoint).record != whole(state.checkpoint).record) {
      throw Error{fmt::format("job {} is in both stores, and has run since it was copied", job.id),
                  Fix{"go on with the store that it has run from, and cancel it in the other"}};
    }
    if (has_index) copy_files(from, to, job.id);
    from.remove(job.id);  // Run from two stores, the job would deliver everything twice.
    ++moved;
  }
  return moved;
}

}  // namespace tailrace
