#include "base/log.h"
#include "base/workers/retry.h"
#include "cli/commands.h"
#include "feed/clock.h"
#include "feed/feed.h"
#include "jobs/changefeed.h"
#include "jobs/sqlite/sqlite_store.h"

namespace tailrace::cli {
namespace {

Changefeed changefeed_of(const RunArguments& arguments, const Source& source) {
  CreateChangefeed statement =
      parse_create_changefeed(arguments.statement, source.default_database());
  if (statement.sink_uri.empty()) {
    throw UsageError{"the statement has no INTO",
                     Fix{"add INTO 'file:///folder' or INTO 's3://bucket/folder'; to watch "
                         "changes here, use tailrace tail"}};
  }
  if (statement.options.contains("source")) {
    throw UsageError{"the option source is for tailrace serve",
                     Fix{"leave it out: run reads the SOURCE on its command line"}};
  }
  add_hash_key(statement.options);
  return Changefeed::of(statement.tables,
                        parse_sink_address(statement.sink_uri, arguments.external_io_dir),
                        statement.options);
}

bool has_reached_end_time(const Job& job) {
  if (job.checkpoint.empty()) return false;
  const Checkpoint state = Checkpoint::parse(job.checkpoint);
  return state.end_time && !state.is_scanning() && !state.in_transaction &&
         state.clock.wall + FeedClock::tick >= *state.end_time;
}

}  // namespace

ExitStatus run(const RunArguments& arguments, const std::stop_token& stop) {
  const std::unique_ptr<Source> source =
      open_source(arguments.source,
                  {.archive = arguments.archive, .schema_file = arguments.schema, .stop = stop});
  Changefeed changefeed = changefeed_of(arguments, *source);
  for (const std::string& notice : changefeed.plan.notices) log::info("notice: {}", notice);
  if (!changefeed.options.metrics_label.empty())
    log::info("notice: the option metrics_label has no effect: only tailrace serve has metrics");
  std::optional<PositionSpec> until;
  if (arguments.until) until = parse_position_spec(*arguments.until);

  const std::unique_ptr<JobStore> jobs =
      retry(stop, [&] { return open_sqlite_store(arguments.store); });
  const std::unique_ptr<FeedStore> store =
      jobs->feed_store(retry(stop, [&] { return changefeed.register_in(*jobs, *source); }));
  jobs->remove_stray_files();
  FeedSetup setup = changefeed.setup(jobs->jobs(), stop);
  setup.source = source.get();
  setup.store = store.get();
  setup.until = std::move(until);
  setup.answer = arguments.rescan ? Answer::rescan : arguments.skip ? Answer::skip : Answer::none;
  run_feed(std::move(setup));
  if (has_reached_end_time(jobs->job(store->job_id()))) jobs->remove_files(store->job_id());
  return done;
}

}  // namespace tailrace::cli
