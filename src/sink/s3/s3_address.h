#pragma once

#include "base/url.h"
#include "sink/sink_address.h"

namespace tailrace {

// `s3://bucket/prefix?...`. Throws UsageError.
[[nodiscard]] SinkAddress s3_address(const Url& url);

}  // namespace tailrace
