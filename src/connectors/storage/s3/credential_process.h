#pragma once

#include <stop_token>
#include <string>

#include "connectors/storage/s3/credentials.h"

namespace tailrace {

// Runs a profile's `credential_process` line with /bin/sh, for up to a minute, and reads the JSON
// that it prints. Throws TransientError if it fails, Error if it prints something else, and
// Stopped. Neither the command nor its output is ever shown, as both may hold secrets.
[[nodiscard]] Credentials run_credential_process(const std::string& command,
                                                 const std::string& origin,
                                                 const std::stop_token& stop);

}  // namespace tailrace
