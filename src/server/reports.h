#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "jobs/service.h"

// The JSON bodies of the API's GET routes, which docs/server.md describes.
namespace tailrace {

[[nodiscard]] std::string jobs_json(Service& service);
[[nodiscard]] std::string history_json(Service& service, std::uint64_t job_id);
[[nodiscard]] std::string nodes_json(Service& service);
[[nodiscard]] std::string sources_json(Service& service);
[[nodiscard]] std::string tables_json(Service& service, const std::string& source,
                                      const std::stop_token& stop);

[[nodiscard]] inline std::optional<double> in_seconds(const std::optional<Duration>& duration) {
  if (!duration) return std::nullopt;
  return std::chrono::duration<double>{*duration}.count();
}

}  // namespace tailrace
