#include <utility>

#include "base/text/typed_text.h"
#include "change/exclusion_check.h"
#include "connectors/mysql/source/files/file_log.h"
#include "connectors/mysql/source/log/log_state.h"
#include "connectors/mysql/source/log/log_stream.h"
#include "connectors/mysql/source/log/seek.h"

namespace tailrace::mysql {
namespace {

class FilesSource final : public BinlogSource {
 public:
  FilesSource(const std::filesystem::path& path, const SourceOptions& options)
      : name_{path.string()}, log_{path}, stop_{options.stop} {
    if (options.schema_file) dump_ = {*options.schema_file, read_typed_file(*options.schema_file)};
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::string default_database() const override { return {}; }

  std::vector<Finding> check(TableFilter) override {
    throw UsageError{"check examines a server, and " + name_ + " is on disk",
                     Fix{"give a mysql:// URL; tail reads files, and reports any damage in them"}};
  }

  void prepare(TableFilter& filter, const Intent& intent) override {
    filter.may_ignore_case = true;
    if (intent.scans) refuse_scan();
    if (intent.is_new || intent.has_new_exclusions) check_exclusions(filter);
  }
  std::vector<TableSummary> tables(const TableFilter&) override { return {}; }

  Position resolve(const PositionSpec& spec, CoordinateMode mode) override {
    if (const auto* position = std::get_if<Position>(&spec)) return *position;
    if (std::holds_alternative<Earliest>(spec)) return seek_earliest(log_, mode, stop_);
    if (std::holds_alternative<Now>(spec)) {
      const LogFile last = log_.files().back();
      if (mode == CoordinateMode::file) return {Coordinate{FileCoordinate{last.name, last.size}}};
      return seek_time(log_, WallTime::max(), mode, stop_, 0);
    }
    if (const auto* start = std::get_if<StartingWith>(&spec)) {
      return seek_number(log_, *start, mode, stop_);
    }
    if (const auto* around = std::get_if<Around>(&spec)) {
      return seek_around(log_, around->coordinate, mode, stop_);
    }
    return seek_time(log_, time_of(spec, *this), mode, stop_);
  }
  [[nodiscard]] PositionSpec default_start() const override { return Earliest{}; }
  WallTime time() override { return std::chrono::system_clock::now(); }
  std::optional<Watermark> now() override { return std::nullopt; }

  std::unique_ptr<Stream> stream(const SourceCheckpoint& from,
                                 const StreamOptions& options) override {
    LogState details = LogState::of(from);
    // With them, the head of each later file shows whether transactions are missing before it.
    if (!details.gtids && from.position.coordinate.mode() == CoordinateMode::file) {
      details.gtids = gtids_before(log_, from.position.coordinate.file(), stop_);
    }
    if (dump_) add_dump(details, from.position.coordinate, options.filter);
    return open_log_stream({.log = &log_, .stop = stop_}, from.position, std::move(details),
                           options);
  }
  std::unique_ptr<Scanner> scanner(const TableFilter&, std::stop_token) override { refuse_scan(); }

 private:
  // What a checkpoint has comes first.
  void add_dump(LogState& details, const Coordinate& start, const TableFilter& filter) {
    PastTables past = History{log_, filter, stop_}.at(start, dump_.value());
    for (auto& [name, table] : past.tables) {
      if (table.declared())
        details.foreign_keys.try_emplace(name, TableKeys::of(*table.declared()));
      if (KnownTable& known = details.known.tables[name]; !known.definition)
        known = std::move(table);
    }
    for (const TableDefinition& late : past.too_late) {
      details.foreign_keys.try_emplace(late.name, TableKeys::of(*late.declared));
    }
    details.known.charsets.merge(past.charsets);
    details.known.too_late = std::move(past.too_late);
  }

  // Files have no catalog, so their rows are read until every exclusion has matched.
  void check_exclusions(const TableFilter& filter) {
    ExclusionCheck check{filter};
    if (check.is_settled()) return;
    const Position start{Coordinate{log_.files().front().begin()}};
    const std::unique_ptr<Stream> all = stream({start}, {.filter = check.scope()});
    for (SchemaPtr last; !check.is_settled();) {
      const Stream::Step step = all->advance(Deadline::max());
      if (step.state == Stream::Step::State::ended) break;
      if (step.transaction == nullptr) continue;
      while (const Change* change = step.transaction->next()) {
        if (change->kind == Change::Kind::notice || change->schema == last) continue;
        last = change->schema;
        for (const Column& column : last->columns) check.note(last->name, column.name);
      }
    }
    if (const std::optional<Error> failure = check.failure()) throw Error{*failure};
  }

  [[noreturn]] void refuse_scan() const {
    throw UsageError{"tables cannot be scanned from the binlog files at " + name_,
                     Fix{"use initial_scan = 'no', or give the server as the source and these "
                         "files with --archive"}};
  }

  std::string name_;
  FileLog log_;
  std::stop_token stop_;
  std::optional<SchemaDump> dump_;
};

}  // namespace

std::unique_ptr<Source> open_files_source(const std::filesystem::path& path,
                                          const SourceOptions& options) {
  if (options.archive) {
    throw UsageError{"an archive stands in for a server's purged binlog, but the source is files",
                     Fix{"put all the files in one folder, and give that as the source"}};
  }
  return std::make_unique<FilesSource>(path, options);
}

}  // namespace tailrace::mysql
