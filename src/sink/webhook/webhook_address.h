#pragma once

#include "base/url.h"
#include "sink/sink_address.h"

namespace tailrace {

// `text` is the URI as typed, whose path and parameters reach the receiver as they are. Throws
// UsageError.
[[nodiscard]] SinkAddress webhook_address(const Url& url, std::string_view text);

}  // namespace tailrace
