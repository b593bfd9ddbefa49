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
    const auto copied = std::ranges::find(arrived, job.id, &Job::id);
    if (copied == arrived.end()) {
      to.restore(job, state);
    } else if (whole(copied->checkpoint).record != whole(state.checkpoint).record) {
      throw Error{fmt::format("job {} is in both stores, and has run since it was copied", job.id),
                  Fix{"go on with the store that it has run from, and cancel it in the other"}};
    }
    from.remove(job.id);  // Run from two stores, the job would deliver everything twice.
    ++moved;
  }
  return moved;
}

}  // namespace tailrace
