#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/position.h"
#include "change/table_filter.h"
#include "format/encoder.h"
#include "sink/sink_address.h"

namespace tailrace {

// Options as typed: names in lower case, each with its value if it was given one.
using OptionList = std::map<std::string, std::optional<std::string>, std::less<>>;

enum class InitialScan { yes, no, only };
enum class OnError { pause, fail };
// What a feed does where rows have changed that it cannot deliver.
enum class OnGap { pause, skip, gap };
enum class SchemaChangePolicy { nobackfill, backfill, stop };

struct FeedOptions {
  std::string source;  // The name of one that a server knows; empty for its default.
  MessageShape shape;
  SinkOptions sink;
  bool full_table_name = false;
  bool ddl = false;
  bool scan_markers = false;
  bool reuse_sink = false;           // A new feed may write where another has.
  std::optional<Duration> resolved;  // The least gap between two; zero for "at every advance".
  std::optional<Duration> min_checkpoint_frequency;  // Unset: that of files.

  std::vector<TablePattern> excluded_tables;
  std::vector<ColumnPattern> excluded_columns;
  std::vector<TablePattern> vouched_tables;
  bool accept_binlog_filter = false;
  // Without logged column names, use today's definition even though DDL lies in between.
  bool accept_current_schema = false;

  std::optional<CoordinateMode> coordinates;  // As given, or as a cursor implies.
  std::optional<Place> cursor;
  std::optional<Place> end_time;  // A WallTime or a FromNow.

  InitialScan initial_scan = InitialScan::no;
  std::optional<std::uint64_t> scan_rate;   // Rows a second.
  unsigned scan_parallelism = 2;            // Connections.
  std::uint64_t scan_chunk_rows = 100'000;  // At most; wide rows make a chunk shorter.

  OnError on_error = OnError::pause;
  OnGap on_truncate = OnGap::pause;
  OnGap on_cascade = OnGap::pause;
  SchemaChangePolicy schema_change_policy = SchemaChangePolicy::nobackfill;
};

// Each of these three throws UsageError for an unknown option (suggesting the nearest), one that
// CockroachDB has and we lack, one that does not apply here, a bad value, or options that exclude
// each other.

// Always with the key and the full table name.
[[nodiscard]] FeedOptions tail_options(const OptionList& options);
// With what that kind of sink adds by itself, such as the key in the value.
[[nodiscard]] FeedOptions changefeed_options(const OptionList& options,
                                             SinkKind sink = SinkKind::storage);
// For a changefeed without a sink, whose keys come beside the values.
[[nodiscard]] FeedOptions sinkless_options(const OptionList& options);

void require_known_option(std::string_view name);

// The options that decide what a feed delivers, and so cannot change when it is resumed, each in
// one spelling and with defaults left out. The others (`resolved`, `on_error`, rates) may.
[[nodiscard]] OptionList defining_options(const OptionList& options,
                                          SinkKind sink = SinkKind::storage);

[[nodiscard]] OptionList without_secrets(OptionList options);

// In single quotes, as a statement has it.
[[nodiscard]] std::string string_literal(std::string_view value);

// As in a statement: `diff, envelope = 'wrapped'`. Secrets and unknown options read `redacted`.
[[nodiscard]] std::string to_text(const OptionList& options);

}  // namespace tailrace
