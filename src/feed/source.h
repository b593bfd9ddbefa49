#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <typeindex>
#include <vector>

#include "change/position/log_options.h"
#include "change/table_description.h"
#include "feed/scanner.h"
#include "feed/stream.h"

namespace tailrace {

struct Finding {
  enum class Severity { ok, warning, failure };

  Severity severity = Severity::ok;
  std::string subject;
  std::string text;
  Fix fix;
  bool is_unknown_table = false;
  std::optional<TableName> missing_table;
};

struct TableSummary {
  TableName name;
  std::uint64_t estimated_rows = 0;
};

// What a command is about to do with a source.
struct Intent {
  CoordinateMode mode = CoordinateMode::file;
  bool streams = true;
  bool scans = false;
  bool is_new = true;  // A new feed's named tables must exist; a resumed feed's may have gone.
  bool has_new_exclusions = false;  // They must match something, as a new feed's must.
  bool needs_cascades = false;      // A durable feed must not miss one.
  bool pauses_at_cascades = false;  // If it also indexes them, only until that is done.
  bool indexes_cascades = false;
  LogOptions log;
  std::optional<PositionSpec> start;  // Without a scan, a named table need only exist from here on.
};

// Where changes come from. Used from one thread. A source connects when first needed, and again
// after a TransientError. Streams and scanners must not outlive it.
class Source {
 public:
  virtual ~Source() = default;

  // For messages; holds no secret.
  [[nodiscard]] virtual std::string name() const = 0;
  // Qualifies bare table names. May be empty.
  [[nodiscard]] virtual std::string default_database() const = 0;

  // Everything that bears on streaming `filter`'s tables.
  [[nodiscard]] virtual std::vector<Finding> check(TableFilter filter) = 0;
  // Throws for what would defeat `intent`, and warns of the rest. Tells `filter` how the source
  // compares names.
  virtual void prepare(TableFilter& filter, const Intent& intent) = 0;
  // The watched tables that exist now.
  [[nodiscard]] virtual std::vector<TableSummary> tables(const TableFilter& filter) = 0;
  // A table's columns today, if the source can tell.
  [[nodiscard]] virtual SchemaPtr schema(const TableName& /*table*/) { return nullptr; }
  // Nothing if there is no such table. Throws Error unless the source is a server.
  [[nodiscard]] virtual std::optional<TableDescription> describe_table(const TableName& table);
  // Empty if there is no such table, or no catalog.
  [[nodiscard]] virtual TableTraits column_traits(const TableName& /*table*/) { return {}; }
  // Whether its log has the rows that foreign keys change, as far as its settings tell.
  [[nodiscard]] virtual bool logs_cascades() { return false; }
  // As sql::Dialect::Ask. Throws DecodeError, which quotes no value, if the server refuses.
  [[nodiscard]] virtual std::string evaluate(const std::string& expression);
  // What its sessions mean by the time zone SYSTEM. Empty if that is unknown.
  [[nodiscard]] virtual std::string system_time_zone() { return ""; }

  // A time gives the coordinate before the first commit that may be later. Throws UsageError for a
  // position of another kind of server.
  [[nodiscard]] virtual Position resolve(const PositionSpec& spec, CoordinateMode mode) = 0;
  // Where a stream starts unless told otherwise.
  [[nodiscard]] virtual PositionSpec default_start() const = 0;
  [[nodiscard]] virtual WallTime time() = 0;
  // Nothing for a source that is not live.
  [[nodiscard]] virtual std::optional<Watermark> now() = 0;

  // How long the source keeps its log. Nothing if that is for ever, or unknown.
  [[nodiscard]] virtual std::optional<Duration> retention() { return std::nullopt; }
  // These two give a checkpoint of the same position. `past_unrelayed` accepts that the source has
  // applied changes without logging them. `in_mode` gives nothing if `mode` cannot name the
  // position.
  [[nodiscard]] virtual SourceCheckpoint past_unrelayed(const SourceCheckpoint& at) { return at; }
  [[nodiscard]] virtual std::optional<SourceCheckpoint> in_mode(const SourceCheckpoint& /*at*/,
                                                                CoordinateMode /*mode*/) {
    return std::nullopt;
  }

  // No call is expected soon, so others may have its connection. Streams go on.
  virtual void rest() {}

  // Returns once the source has accepted the start. Throws GapError if it cannot serve it.
  [[nodiscard]] virtual std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                                       const StreamOptions& options) = 0;
  // Reads the server of the latest stream. `stop` also ends its waits.
  [[nodiscard]] virtual std::unique_ptr<Scanner> scanner(const TableFilter& filter,
                                                         std::stop_token stop) = 0;
};

// `spec` is a WallTime or a FromNow.
[[nodiscard]] WallTime time_of(const PositionSpec& spec, Source& source);

// `schema`, with what today's catalog adds to the columns that have kept their name and type.
[[nodiscard]] SchemaPtr with_unlogged_facts(TableSchema schema, Source& source);

// What the Sources of one URL have in common. Safe from any thread, as each part must be.
class SourceShare {
 public:
  template <typename Part>
  [[nodiscard]] Part& part() {
    const std::lock_guard lock{mutex_};
    std::shared_ptr<void>& found = parts_[typeid(Part)];
    if (!found) found = std::make_shared<Part>();
    return *static_cast<Part*>(found.get());
  }

 private:
  std::mutex mutex_;
  std::map<std::type_index, std::shared_ptr<void>> parts_;
};

struct SourceOptions {
  // Log files that stand in for those that the server has purged.
  std::optional<std::filesystem::path> archive;
  // For log files: the tables' definitions where the first begins.
  std::optional<std::string> schema_file;
  std::stop_token stop;  // Makes waits throw Stopped.
  std::shared_ptr<SourceShare> share;
  // The URL is not from whoever runs this process, so it gets no password from the environment or
  // option files, and may name no local file.
  bool is_foreign = false;
};

// A kind of source, as its connector declares it.
struct SourceType {
  std::vector<std::string_view> schemes;
  // Does no I/O beyond a look at the disk. Throws UsageError for a malformed URL.
  std::unique_ptr<Source> (*open)(const std::string& text, const SourceOptions& options);
};

// Filled once, at the program's start. The first also gets any text that has no known scheme.
[[nodiscard]] std::vector<SourceType>& source_types();
// Null if `text` has no source's scheme.
[[nodiscard]] const SourceType* source_type_of(std::string_view text);
[[nodiscard]] std::unique_ptr<Source> open_source(const std::string& text,
                                                  const SourceOptions& options);

}  // namespace tailrace
