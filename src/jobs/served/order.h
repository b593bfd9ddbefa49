#pragma once

#include <string>
#include <vector>

#include "sql/statements.h"

namespace tailrace::served {

// What a statement wants of one job. Its tables are qualified.
struct Order {
  // `restart` is so that it uses an external connection's new URI.
  enum class Verb { pause, resume, cancel, rescan, alter, restart };

  Verb verb = Verb::pause;
  std::string reason;
  Answer answer = Answer::none;
  std::vector<TablePattern> rescanned;
  AlterChangefeed alteration;
};

// The job is not on this node, or is being handed over. Nothing has been done.
class JobElsewhere : public UsageError {
 public:
  explicit JobElsewhere(std::uint64_t job_id)
      : UsageError{"job " + std::to_string(job_id) + " does not exist",
                   Fix{"SHOW JOBS lists them"}} {}
};

}  // namespace tailrace::served
