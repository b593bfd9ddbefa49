#pragma once

#include "copy/objects/object_plan.h"

// What is done about objects while no ObjectMover runs, or beside it.
namespace tailrace::migrate {

// What would become of each object. Writes nothing. Throws UsageError for a slip in --leave.
[[nodiscard]] ObjectPlan plan_objects(const CopyOptions& options,
                                      const mysql::ServerAddress& source, std::uint64_t job_id,
                                      const std::stop_token& stop);

// Before a feed starts: tells what blocks the cutover, as an Error if that is to come by itself,
// and makes the sequences.
void begin_objects(const CopyOptions& options, const mysql::ServerAddress& source,
                   std::uint64_t job_id, const std::stop_token& stop);

// The next two are for the feed's thread, when the source's DDL comes.
// Makes the sequences that the target lacks, as a table's default may be about to name one.
void follow_sequences(const CopyOptions& options, std::uint64_t job_id,
                      const std::stop_token& stop);
// Drops any view or sequence of ours whose name has gone to one of the source's `tables`.
void make_way_for(const std::vector<TableName>& tables, const mysql::Target& target,
                  mysql::Connection& connection, std::uint64_t job_id, const std::stop_token& stop);

// Drops the triggers of a cutover that does not stand; with `was_cut_over`, its events too.
void withdraw_objects(const mysql::Target& target, std::uint64_t job_id, bool was_cut_over = false);

// Enables the events of a cutover that stands, unless that has been done.
void start_events(const mysql::Target& target, std::uint64_t job_id);
// For a recorded cutover that cannot be finished.
void warn_of_waiting_events(mysql::Connection& target, std::uint64_t job_id);

}  // namespace tailrace::migrate
