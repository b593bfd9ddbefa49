#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "change/position/log_options.h"
#include "change/table_filter.h"
#include "feed/routing/route_options.h"
#include "sql/statement.h"
#include "sql/transform.h"

namespace tailrace {

inline constexpr std::uint64_t max_chunk_rows = 100'000;

enum class InitialScan { yes, no, only };
enum class OnError { pause, fail };
// What a feed does where rows have changed that it cannot deliver.
enum class OnGap { pause, skip, gap, deliver };
enum class SchemaChangePolicy { nobackfill, backfill, stop };
// Which DDL that policy is for: what changes rows' values, or also any new column.
enum class SchemaChangeEvents { values, columns };

// What a feed must know of its sink.
struct SinkTraits {
  // Readers see rows before their commit, and so again after a failure.
  bool may_repeat = false;
  bool keeps_output = false;           // A new feed could write again what is there.
  bool writes_files = false;           // So it can hold dead letters.
  bool keeps_checkpoint = false;       // Its checkpoint may be later than the store's.
  bool commits_in_background = false;  // It makes use of `Commit::may_lag`.
  // The sink keeps tables equal to the source's. It gets all DDL, and asks for the scans it needs.
  bool keeps_tables = false;
  // It does so by repeating DDL and cascades, and refuses what it cannot apply. That DDL would wait
  // for the sink's own open transaction.
  bool applies_ddl = false;
  // A transaction is split between commits only once it has written this much.
  std::uint64_t whole_transaction_bytes = 0;
  bool shows_whole_transactions = false;  // Even then, readers see none before its end.
  bool tells_gaps = true;
  bool splits_topics = false;  // Readers get each topic apart, and not one run of messages.
  bool orders_by_key = false;
  bool shows_keys = false;  // Readers get a key beside the value.
  bool has_headers = false;
  bool omits_keys = false;            // A value has only the columns that a query selects.
  bool shows_declared_types = false;  // INT and BIGINT differ, as do DECIMALs of two precisions.
  bool needs_position = false;
  bool needs_before_images = false;
  bool needs_origins = false;
  bool needs_unlogged_facts = false;  // See Declaration::Unlogged.
  ColumnTest masks;  // If set: the columns that the format itself masks or leaves out.

  // It goes by the schema that DDL has led to, and has a scan replace a table when it ends.
  [[nodiscard]] bool rebuilds_tables() const { return keeps_tables && !applies_ddl; }
};

class Sink;

// Where the rows go that the sink refuses.
struct DeadLetterPlace {
  std::string identity;  // As in SinkAddress.
  std::function<std::unique_ptr<Sink>(const std::stop_token&)> open;
};

struct FeedOptions {
  std::string source;  // The name of one that a server knows; empty for its default.
  SinkTraits sink;
  LogOptions log;
  RouteOptions routing;
  Transform transform;
  bool full_table_name = false;
  bool ddl = false;
  bool scan_markers = false;
  bool reuse_sink = false;           // A new feed may write where another has.
  std::optional<Duration> resolved;  // The least gap between two; zero for "at every advance".
  std::optional<Duration> min_checkpoint_frequency;  // Unset: CommitSchedule's default.

  std::vector<TablePattern> excluded_tables;
  std::vector<ColumnPattern> excluded_columns;
  std::vector<TablePattern> ignored_statement_tables;

  std::optional<PositionSpec> cursor;
  std::optional<PositionSpec> end_time;  // A WallTime or a FromNow.

  InitialScan initial_scan = InitialScan::no;
  std::optional<std::uint64_t> scan_rate;          // Rows a second.
  unsigned scan_parallelism = 2;                   // Connections.
  std::uint64_t scan_chunk_rows = max_chunk_rows;  // At most; wide rows make a chunk shorter.

  OnError on_error = OnError::pause;
  std::string dead_letters_uri;                 // It may hold secrets.
  std::optional<DeadLetterPlace> dead_letters;  // Planning makes it of that.
  OnGap on_truncate = OnGap::pause;
  OnGap on_cascade = OnGap::pause;
  std::optional<SchemaChangePolicy> schema_change_policy;  // Unset: see Checkpoint::backfills.
  // Unset: a backfill is for `values`, and a stop for `columns`.
  std::optional<SchemaChangeEvents> schema_change_events;
  std::string metrics_label;

  // Passes over the options that are not the feed's own. Throws UsageError.
  [[nodiscard]] static FeedOptions read(const OptionList& given, bool is_tail);
  [[nodiscard]] OptionList spelled() const;
  [[nodiscard]] static std::vector<OptionName> names();

  // Whether a message may show what a row was.
  [[nodiscard]] bool shows_old_rows() const {
    return sink.needs_before_images || transform.asks_for_events();
  }
  // For a sink's plan. `setting` names what has no gap message.
  void refuse_gap_messages(std::string_view setting);
  // For a sink that readers watch. A commit sends the open batch, so commits are at least
  // `batch_period` apart.
  void commit_often(Duration batch_period = {});
};

// A cursor says where another feed has left off.
[[nodiscard]] inline bool may_reuse_destination(const FeedOptions& options) {
  return options.reuse_sink || options.cursor;
}

// One text for all spellings of a list, which reads back as that list.
[[nodiscard]] std::string spelling(const std::vector<TablePattern>& tables);
[[nodiscard]] std::string spelling(const std::vector<ColumnPattern>& columns);

}  // namespace tailrace
