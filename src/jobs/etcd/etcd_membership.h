#pragma once

#include <atomic>
#include <memory>

#include "jobs/etcd/client.h"
#include "jobs/membership.h"

namespace tailrace::etcd {

// What a node's keys are bound to.
struct NodeLease {
  NodeLease();

  const NodeId id;
  std::atomic<std::int64_t> lease = 0;  // Replaced when it has expired.
};

// `client` outlives it.
[[nodiscard]] std::unique_ptr<Membership> make_membership(Client& client,
                                                          std::shared_ptr<NodeLease> node,
                                                          const std::string& name);

}  // namespace tailrace::etcd
