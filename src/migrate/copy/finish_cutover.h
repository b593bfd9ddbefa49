#pragma once

#include "migrate/copy/write_gate.h"

namespace tailrace::migrate {

// Runs --unlock for a cutover that an earlier run has recorded. That run's lock may have ended with
// it, so this throws Error if the source has since been written, and now differs from the target.
void finish_cutover(const CopyOptions& options, Sides& sides, Source& source, CopyStore& store,
                    WriteGate& gate);

}  // namespace tailrace::migrate
