#pragma once

#include "sink/mysql/target.h"
#include "sink/sink_address.h"

namespace tailrace::mysql {

[[nodiscard]] SinkAddress sink_address(const Target& target);

// The sink's notes, for a store that has the checkpoint of that commit.
[[nodiscard]] std::string notes_at(std::uint64_t sequence);

}  // namespace tailrace::mysql
