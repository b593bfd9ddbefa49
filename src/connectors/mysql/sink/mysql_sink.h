#pragma once

#include "connectors/mysql/sink/target.h"
#include "feed/sink_type.h"

namespace tailrace::mysql {

[[nodiscard]] SinkAddress sink_address(const Target& target);

// The sink's notes, for a store that has the checkpoint of that commit.
[[nodiscard]] std::string notes_at(std::uint64_t sequence);

}  // namespace tailrace::mysql
