#include "base/io/file.h"
#include "base/text/text.h"
#include "cli/commands.h"
#include "feed/feed.h"
#include "feed/memory_store.h"
#include "feed/sink_type.h"
#include "format/message_sink.h"

namespace tailrace::cli {
namespace {

constexpr std::size_t block_bytes = 128 << 10;

// One message a line, written in blocks and whenever the source is quiet. Output cannot be taken
// back, so a failed write is never a TransientError.
class StdoutSink final : public MessageSink {
 public:
  explicit StdoutSink(const MessageShape& shape) : MessageSink{shape, Keys::in_value} {}

  void probe() override {}
  void recover(const SinkRun& run) override { checkpoints_ = run.store; }

  void send(const Message& /*message*/) override {
    keep_line();
    if (kept_bytes() >= block_bytes) write_to_stdout(take_lines());
  }

  Deadline poll() override {
    kept_bytes() == 0 ? check_stdout_is_read() : write_to_stdout(take_lines());
    return Deadline::max();
  }

  void commit_messages(const Commit& commit, Bytes resolved) override {
    if (!resolved.empty()) keep_line();
    write_to_stdout(take_lines());
    checkpoints_->save_checkpoint(commit.checkpoint, "");
  }

 private:
  CheckpointStore* checkpoints_ = nullptr;
};

// A line always has the key and the full table name.
SinkPlan plan_stdout(const OptionList& given, FeedOptions& feed) {
  const auto format = given.find("format");
  if (format != given.end() &&
      !equal_ignoring_case(trim(format->second.value_or("json")), "json")) {
    throw UsageError{"tail writes only JSON", Fix{"`run` a changefeed WITH format = 'parquet', or "
                                                  "WITH format = 'csv', initial_scan = 'only'"}};
  }
  MessageShape shape = read_shape(given, feed);
  shape.key_in_value = shape.topic_in_value = shape.never_null = feed.full_table_name = true;
  feed.sink.omits_keys = false;
  return {[shape](const std::stop_token&) { return std::make_unique<StdoutSink>(shape); }};
}

CoordinateMode parse_mode(std::string_view text) {
  if (equal_ignoring_case(text, "file")) return CoordinateMode::file;
  if (equal_ignoring_case(text, "gtid")) return CoordinateMode::gtid;
  throw UsageError{"--coordinates is neither file nor gtid", Fix{"give one of the two"}};
}

}  // namespace

ExitStatus tail(const TailArguments& arguments, const std::stop_token& stop) {
  OptionList given;
  for (const std::string& text : arguments.options) parse_option_list(text, given);
  add_hash_key(given);
  auto [options, sink] = plan_tail({.plan = plan_stdout, .options = shape_options()}, given);
  if (arguments.since) options.cursor = parse_position_spec(*arguments.since);
  if (arguments.coordinates) options.log.coordinates = parse_mode(*arguments.coordinates);

  const std::unique_ptr<Source> source =
      open_source(arguments.source, {.schema_file = arguments.schema, .stop = stop});
  std::vector<std::string> tables = arguments.tables;
  if (const auto& query = options.transform.query; query && tables.empty())
    tables = {query->table.database.name().empty() ? query->table.table.text()
                                                   : query->table.text()};
  MemoryStore store;
  FeedSetup setup{.source = source.get(),
                  .store = &store,
                  .open_sink = sink.open,
                  .options = options,
                  .filter = filter_of(tables_of(tables, source->default_database()), options),
                  .stop = stop};
  if (arguments.until) setup.until = parse_position_spec(*arguments.until);
  try {
    run_feed(std::move(setup));
  } catch (const OutputClosed&) {  // NOLINT(bugprone-empty-catch): the reader has all it wants.
  }
  return done;
}

}  // namespace tailrace::cli
