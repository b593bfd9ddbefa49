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

  // Throws UsageError.
  [[nodiscard]] static Changefeed of(std::vector<TablePattern> tables, SinkAddress sink,
                                     const OptionList& options);

  // Finds this statement's job, or makes it, and returns its id. Throws UsageError if the job has
  // started with options that would give other messages, and as `refuse_tables_of` does.
  [[nodiscard]] std::uint64_t register_in(JobStore& store, Source& source) const;

  // For a new feed: throws Error if `other`, a job with the same destination, has one of its
  // tables. Its store knows that even while the destination is empty. `way_back` is a fix.
  void refuse_tables_of(const Job& other, std::string_view its_name,
                        std::string_view way_back) const;

  // All of a setup but its source and its store. `jobs` may know where a cursor's time was.
  [[nodiscard]] FeedSetup setup(const std::vector<Job>& jobs, const std::stop_token& stop) const;
};

// Sorted, and in a form that parse_tables reads back.
[[nodiscard]] std::string table_list(const std::vector<TablePattern>& tables);

}  // namespace tailrace
