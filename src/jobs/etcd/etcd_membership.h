#pragma once

#include <atomic>
#include <memory>

#include "jobs/etcd/client.h"
#include "jobs/membership.h"

namespace tailrace::etcd {

// This node's id, and the etcd lease that its keys expire with.
struct NodeLease {
  NodeLease();

  const NodeId id;
  std::atomic<std::int64_t> lease = 0;       // Replaced when it has expired.
  std::atomic<bool> has_older_peer = false;  // As `has_older_node`, by this node's view.
};

// Whether the cluster has a node that cannot read a checkpoint's parts.
[[nodiscard]] bool has_older_node(Client& client);

// `client` outlives the result.
[[nodiscard]] std::unique_ptr<Membership> make_membership(Client& client,
                                                          std::shared_ptr<NodeLease> node,
                                                          const std::string& name);

}  // namespace tailrace::etcd
