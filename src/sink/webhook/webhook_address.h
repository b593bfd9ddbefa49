#pragma once

#include "base/url.h"
#include "sink/sink_address.h"

namespace tailrace {

// `text` is the URI as typed, whose path and parameters reach the receiver as they are. Throws
// UsageError.
[[nodiscard]] SinkAddress webhook_address(const Url& url, std::string_view text);

// Has only a digest of the path, which is given percent-encoded.
[[nodiscard]] std::string webhook_identity(std::string_view host_and_port, std::string_view path);

}  // namespace tailrace
