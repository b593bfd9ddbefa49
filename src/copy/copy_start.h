#pragma once

#include "copy/write_gate.h"

namespace tailrace::migrate {

// Takes the copy for this process, and settles a cutover that the last run left open. Null if
// nothing is left to do. `options` outlives the store. Throws Error.
[[nodiscard]] std::unique_ptr<CopyStore> begin_copy(CopyOptions& options, WriteGate& gate,
                                                    const std::stop_token& stop);

}  // namespace tailrace::migrate
