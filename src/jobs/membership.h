#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/text/time_text.h"
#include "base/workers/wait.h"

namespace tailrace {

using NodeId = std::uint64_t;  // Random, and new with each process. 0 stands for none.

// Who is in a cluster, and who has which job.
struct ClusterView {
  struct Node {
    std::string name;
    WallTime started;
    bool is_leaving = false;
    bool reads_parts = true;  // Of checkpoints. Release 52203d1 does not.
  };
  struct Listed {
    std::int64_t age_rank = 0;  // Higher for a newer job.
    bool is_running = false;
  };

  std::map<NodeId, Node> nodes;
  std::map<std::uint64_t, Listed> jobs;
  std::map<std::uint64_t, NodeId> owners;
  std::uint64_t connection_changes = 0;

  [[nodiscard]] NodeId owner_of(std::uint64_t job_id) const {
    const auto found = owners.find(job_id);
    return found == owners.end() ? 0 : found->second;
  }
};

// This process as a node of a cluster. A node that loses the store for too long joins again,
// without its jobs. Safe from any thread. Calls that need the store throw TransientError while it
// is unavailable.
class Membership {
 public:
  // Runs on a thread of its own, and must not throw. `stop` says that the asker has gone.
  using Answerer = std::function<std::string(const std::string&, const std::stop_token& stop)>;

  // Waits for the answerers, and frees the jobs that this node still owns.
  virtual ~Membership() = default;

  [[nodiscard]] virtual NodeId id() const = 0;

  // Cached, so it may lag. Waits at most `timeout` for a change since the last call.
  [[nodiscard]] virtual ClusterView next_view(Duration timeout, const std::stop_token& stop) = 0;
  // These two are up to date.
  [[nodiscard]] virtual ClusterView read_view() = 0;
  [[nodiscard]] virtual NodeId read_owner(std::uint64_t job_id) = 0;

  // Tries to take jobs that have no owner. The view will show which this node got.
  virtual void claim(const std::vector<std::uint64_t>& job_ids) = 0;
  // Then waits for the job to commit on another node: until `timeout` or `stop`.
  virtual void release(std::uint64_t job_id, Duration timeout, const std::stop_token& stop) = 0;
  // From now on, this node is given no jobs.
  virtual void announce_leaving() = 0;

  // Questions go through the store, so nodes need not reach or trust each other. Nothing if `node`
  // leaves or the time passes first; it may have acted nonetheless.
  [[nodiscard]] virtual std::optional<std::string> ask(NodeId node, const std::string& question,
                                                       Duration timeout,
                                                       const std::stop_token& stop) = 0;
  // Until this is called, questions wait. An empty answerer ends the answering, and waits for that.
  virtual void answer_with(Answerer answerer) = 0;
};

}  // namespace tailrace
