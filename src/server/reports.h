#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "jobs/service.h"

// The bodies of the API's GET routes, which docs/server.md describes.
namespace tailrace {

[[nodiscard]] std::string jobs_json(Service& service);
[[nodiscard]] std::string history_json(Service& service, std::uint64_t job_id);
[[nodiscard]] std::string nodes_json(Service& service);
[[nodiscard]] std::string sources_json(Service& service);
[[nodiscard]] std::string tables_json(Service& service, const std::string& source,
                                      const std::stop_token& stop);

inline constexpr std::string_view metrics_content_type = "text/plain; version=0.0.4; charset=utf-8";

// Prometheus's text format. What is unknown has no sample.
[[nodiscard]] std::string metrics_text(std::span<const JobReport> jobs,
                                       std::span<const SourceReport> sources);

[[nodiscard]] inline std::optional<double> in_seconds(const std::optional<Duration>& duration) {
  if (!duration) return std::nullopt;
  return std::chrono::duration<double>{*duration}.count();
}

}  // namespace tailrace
