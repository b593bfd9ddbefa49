#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feed/feed_store.h"
#include "feed/options.h"

namespace tailrace {

// Holds no secret.
struct JobDefinition {
  // The tables and the sink's identity: two statements with the same one are one job.
  std::string identity;
  std::string description;  // The statement, redacted.
  OptionList options;
};

struct Job {
  std::uint64_t id = 0;  // Random, positive, and within 63 bits.
  JobDefinition definition;
  std::string checkpoint;
};

// Where jobs outlive the process. Used from one thread at a time.
class JobStore {
 public:
  virtual ~JobStore() = default;

  [[nodiscard]] virtual std::vector<Job> jobs() = 0;
  // Creates the job, or replaces the definition of the one with that identity. Returns its id.
  virtual std::uint64_t define(const JobDefinition& definition) = 0;
  // Valid while this store is.
  [[nodiscard]] virtual std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) = 0;
};

}  // namespace tailrace
