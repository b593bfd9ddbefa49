#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "connectors/mysql/source/server_log.h"
#include "connectors/mysql/source/shared/ring.h"

// Following a server whose link has a share. Both calls may wait for long, so make them outside
// any ServerLink::Visit.
namespace tailrace::mysql {

// The events after `from`, which `log` has been found to hold: the shared dump's if it has that
// place, and else those of a dump that catches up. `explain` is as for a Dump.
[[nodiscard]] std::unique_ptr<EventSource> follow_shared(ServerLog& log, ServerLink& link,
                                                         const Coordinate& from,
                                                         std::function<void()> explain);

// All the GTIDs before `place`, if `ring` can tell. That spares a reader its file's head.
[[nodiscard]] std::optional<GtidSet> gtids_in_ring(std::shared_ptr<Ring> ring, ServerLink& link,
                                                   const FileCoordinate& place);

}  // namespace tailrace::mysql
