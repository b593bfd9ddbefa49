#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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
  std::string pause_message;           // Empty unless it is paused.
  std::vector<std::string> decisions;  // Oldest first.
};

// Where jobs outlive the process. Used from one thread at a time.
class JobStore {
 public:
  virtual ~JobStore() = default;

  // Oldest first.
  [[nodiscard]] virtual std::vector<Job> jobs() = 0;
  // Creates the job, or replaces the definition of the one with that identity. Returns its id.
  virtual std::uint64_t define(const JobDefinition& definition) = 0;
  // Valid while this store is. Throws Error if there is no such job.
  [[nodiscard]] virtual std::unique_ptr<FeedStore> feed_store(std::uint64_t job_id) = 0;
};

}  // namespace tailrace
