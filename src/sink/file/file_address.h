#pragma once

#include <string_view>

#include "base/url.h"
#include "sink/sink_address.h"

// Both throw UsageError.
namespace tailrace {

// `file:///folder`
[[nodiscard]] SinkAddress file_address(const Url& url);

// `nodelocal://1/folder`, which cannot leave `external_io_dir`.
[[nodiscard]] SinkAddress nodelocal_address(const Url& url, std::string_view external_io_dir);

}  // namespace tailrace
