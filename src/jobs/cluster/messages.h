#pragma once

#include <string>
#include <vector>

#include "jobs/report.h"
#include "jobs/served/jobs.h"

// What nodes say to each other, as JSON. Unknown members are ignored and missing ones keep their
// defaults, so that two releases can share a cluster. Parsing throws Error.
namespace tailrace::served {

struct Question {
  enum class Kind { reports, report, history, order };

  Kind kind = Kind::reports;
  std::uint64_t job_id = 0;
  Order order;

  [[nodiscard]] static Question parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

struct Reply {
  enum class Outcome { done, elsewhere, wrong_usage, failed };

  Outcome outcome = Outcome::done;
  std::string error;
  std::string fix;
  std::vector<std::string> warnings;
  std::vector<JobReport> reports;
  std::vector<JobSample> samples;

  [[nodiscard]] static Reply parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

}  // namespace tailrace::served
