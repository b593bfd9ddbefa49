#include "base/text.h"
#include "cli/commands.h"
#include "feed/feed.h"
#include "feed/memory_store.h"
#include "jobs/statement.h"
#include "sink/stdout/stdout_sink.h"

namespace tailrace::cli {
namespace {

CoordinateMode parse_mode(std::string_view text) {
  if (equal_ignoring_case(text, "file")) return CoordinateMode::file;
  if (equal_ignoring_case(text, "gtid")) return CoordinateMode::gtid;
  throw UsageError{"--coordinates is neither file nor gtid", Fix{"give one of the two"}};
}

FeedOptions options_of(const TailArguments& arguments) {
  OptionList list;
  for (const std::string& text : arguments.options) parse_option_list(text, list);
  FeedOptions options = tail_options(list);
  if (arguments.since) options.cursor = parse_place(*arguments.since);
  if (arguments.coordinates) options.coordinates = parse_mode(*arguments.coordinates);
  return options;
}

}  // namespace

ExitStatus tail(const TailArguments& arguments, const std::stop_token& stop) {
  const FeedOptions options = options_of(arguments);
  const std::unique_ptr<Source> source = open_source(arguments.source, {.stop = stop});
  MemoryStore store;
  FeedSetup setup{
      .source = source.get(),
      .store = &store,
      .open_sink = make_stdout_sink,
      .options = options,
      .filter = filter_of(tables_of(arguments.tables, source->default_database()), options),
      .stop = stop};
  if (arguments.until) setup.until = parse_place(*arguments.until);
  try {
    run_feed(std::move(setup));
  } catch (const OutputClosed&) {  // NOLINT(bugprone-empty-catch): the reader has all it wants.
  }
  return done;
}

}  // namespace tailrace::cli
