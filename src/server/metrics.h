#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jobs/report.h"

namespace tailrace {

inline constexpr std::string_view metrics_content_type = "text/plain; version=0.0.4; charset=utf-8";

// Prometheus's text format. What is unknown has no sample.
[[nodiscard]] std::string metrics_text(std::span<const JobReport> jobs,
                                       std::span<const SourceReport> sources);

}  // namespace tailrace
