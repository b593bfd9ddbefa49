#pragma once

#include "copy/write_gate.h"

namespace tailrace::migrate {

// Runs --unlock for a cutover that an earlier run has recorded. That run's lock may have ended with
// it, so this throws Error if either server has been written since, so that they differ.
void finish_cutover(const CopyOptions& options, Sides& sides, Source& source, WriteGate& gate);

}  // namespace tailrace::migrate
