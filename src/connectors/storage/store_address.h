#pragma once

#include <filesystem>

#include "base/net/url.h"
#include "connectors/storage/s3/s3_settings.h"
#include "feed/sink_type.h"

// What all sinks that write to a folder or a bucket have in their addresses: the redacted URI, the
// identity, and what `serve` guards.
namespace tailrace {

[[nodiscard]] bool has_login_or_port(const Url& url);
// Throws UsageError unless the URL is a full path on this machine.
[[nodiscard]] std::filesystem::path path_of_file_url(const Url& url);

[[nodiscard]] SinkAddress address_of_folder(const Url& url, const std::filesystem::path& path);
// `url` still has the parameters that `s3` was read from.
[[nodiscard]] SinkAddress address_of_bucket(const Url& url, const S3Settings& s3);

}  // namespace tailrace
