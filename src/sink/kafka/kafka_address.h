#pragma once

#include "base/url.h"
#include "sink/sink_address.h"

namespace tailrace::kafka {

// Throws UsageError.
[[nodiscard]] SinkAddress sink_address(const Url& url);

}  // namespace tailrace::kafka
