#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "sink/sink.h"
#include "sink/sink_options.h"

namespace tailrace {

// A sink URI, parsed and checked without any I/O.
struct SinkAddress {
  // The URI for showing and storing: secrets read `redacted`.
  std::string redacted;
  // The same for two URIs exactly when they deliver to one place, whatever their credentials,
  // tuning or spelling. Holds no secret.
  std::string identity;
  std::optional<std::filesystem::path> folder;  // If it writes on this machine.
  // Makes a sink for one run. A stop cuts its waits between retries short, with Stopped.
  std::function<std::unique_ptr<Sink>(const SinkOptions&, std::stop_token)> open;
  // What the destination calls a feed's topic, if it has topics.
  std::function<std::string(std::string_view)> topic_of;
  SinkKind kind = SinkKind::storage;
  // The endpoint, unless it is Amazon's, that gets requests signed with this machine's credentials.
  std::optional<std::string> implicit_auth_endpoint;
};

// `nodelocal://` names folders under `external_io_dir`. `is_foreign` is as in SourceOptions. Throws
// UsageError.
[[nodiscard]] SinkAddress parse_sink_address(std::string_view uri,
                                             std::string_view external_io_dir = "extern",
                                             bool is_foreign = false);

}  // namespace tailrace
