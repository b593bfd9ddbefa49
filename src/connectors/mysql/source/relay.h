#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/client/connection.h"
#include "feed/source.h"

// A replica without log_replica_updates applies its primary's changes and logs none of them, so its
// binlog looks like that of a quiet server.
namespace tailrace::mysql {

// `log_replica_updates`, or the older name if the server has only that.
[[nodiscard]] std::string relay_setting(const Variables& settings);

[[nodiscard]] bool is_replica(Connection& server, const Variables& settings);

// How far the server has applied other servers' changes. It stays the same on one that is no
// replica.
[[nodiscard]] std::string replicated_so_far(Connection& server);

// A failure if the server is such a replica now.
[[nodiscard]] std::optional<Finding> check_relay(Connection& server, const Variables& settings);

// Throws that failure. Throws GapError if the server has replicated anything since `unlogged_at`.
// Returns what to pass next time: nothing while it logs what it replicates.
std::optional<std::string> require_relay(Connection& server,
                                         const std::optional<std::string>& unlogged_at);

}  // namespace tailrace::mysql
