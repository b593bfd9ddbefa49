#include "base/retry.h"
#include "cli/commands.h"
#include "feed/feed.h"
#include "jobs/changefeed.h"
#include "jobs/sqlite/sqlite_store.h"

namespace tailrace::cli {

ExitStatus run(const RunArguments& arguments, const std::stop_token& stop) {
  const std::unique_ptr<Source> source =
      open_source(arguments.source, {.archive = arguments.archive, .stop = stop});
  const Changefeed changefeed =
      Changefeed::of(parse_create_changefeed(arguments.statement, source->default_database()),
                     arguments.external_io_dir);
  std::optional<Place> until;
  if (arguments.until) until = parse_place(*arguments.until);

  const std::unique_ptr<JobStore> jobs =
      retry(stop, [&] { return open_sqlite_store(arguments.store); });
  const std::unique_ptr<FeedStore> store =
      jobs->feed_store(retry(stop, [&] { return changefeed.register_in(*jobs); }));
  FeedSetup setup = changefeed.setup(jobs->jobs(), stop);
  setup.source = source.get();
  setup.store = store.get();
  setup.until = std::move(until);
  setup.answer = arguments.rescan ? Answer::rescan : arguments.skip ? Answer::skip : Answer::none;
  run_feed(std::move(setup));
  return done;
}

}  // namespace tailrace::cli
