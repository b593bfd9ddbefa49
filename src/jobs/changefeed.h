#pragma once

#include <string_view>

#include "feed/feed_setup.h"
#include "feed/sink_type.h"
#include "jobs/job_store.h"
#include "sql/statement.h"

namespace tailrace {

// A CREATE CHANGEFEED that has passed every check that needs no I/O.
struct Changefeed {
  std::vector<TablePattern> tables;
  FeedOptions options;
  SinkAddress sink;
  SinkPlan plan;
  JobDefinition definition;
  bool has_made_key = false;  // It needs a hash_key, and was given none.

  // Throws UsageError.
  [[nodiscard]] static Changefeed of(std::vector<TablePattern> tables, SinkAddress sink,
                                     const OptionList& options);

  // Finds this statement's job, or makes it, takes over its hash_key, and returns its id. Throws
  // UsageError if the job has started with options that would give other messages, and as
  // `refuse_tables_of` does.
  [[nodiscard]] std::uint64_t register_in(JobStore& store, Source& source);

  // For a new feed: throws Error if `other`, a job with the same destination, has one of its
  // tables. The checkpoint of `other` tells, even while the destination is empty. The error's fix
  // starts with `first_fix`.
  void refuse_tables_of(const Job& other, std::string_view other_name,
                        std::string_view first_fix) const;

  // Leaves the source and the store unset. A checkpoint in `jobs` may give the exact position of a
  // cursor that is a timestamp.
  [[nodiscard]] FeedSetup setup(const std::vector<Job>& jobs, const std::stop_token& stop) const;
};

// Sorted, and in a form that parse_tables reads back.
[[nodiscard]] std::string table_list(const std::vector<TablePattern>& tables);

}  // namespace tailrace
