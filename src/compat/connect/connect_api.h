#pragma once

#include <stop_token>
#include <string>

#include "base/error.h"

namespace tailrace::migrate {

// No connection could be made.
class ConnectUnreachable : public Error {
 public:
  using Error::Error;
};

// Asks Kafka Connect's REST API whether the connector may have tasks. A paused one has, and keeps
// its position in memory. Throws Error.
[[nodiscard]] bool is_connector_live(const std::string& connect_url, const std::string& connector,
                                     const std::stop_token& stop);

}  // namespace tailrace::migrate
