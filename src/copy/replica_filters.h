#pragma once

#include "copy/copy_options.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {

// A replica counts a change that it filters out as applied, so it would seem to have caught up.
// Throws Error if a change to the copied tables may not get from `primary`, which is that of
// `options`, into the binlog of the source of `sides`.
void require_unfiltered(const CopyOptions& options, Sides& sides, mysql::Connection& primary);

}  // namespace tailrace::migrate
