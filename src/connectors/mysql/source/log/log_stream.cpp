#include "connectors/mysql/source/log/log_stream.h"

#include <algorithm>
#include <utility>

#include "connectors/mysql/source/log/log_reader.h"
#include "connectors/mysql/source/schema/catalog.h"

namespace tailrace::mysql {
namespace {

class LogStream final : public Stream {
 public:
  LogStream(const LogAccess& access, const Position& position, LogState details,
            const StreamOptions& options)
      : server_{std::move(details.server)},
        replicated_{std::move(details.replicated)},
        start_{position},
        unfinished_{std::move(details.unfinished)},
        filter_{options.filter},
        finds_cascades_{options.cascades},
        reads_ahead_{access.reads_ahead},
        watch_{access.watch},
        log_{*access.log},
        live_{access.catalog},
        stop_{access.stop},
        start_in_file_{access.recent_start},
        search_{*access.log, filter_, access.stop},
        keys_{details.foreign_keys, access.catalog, search_, filter_,
              std::bind_front(&Catalog::may_exist, &catalog_)},
        catalog_{{*access.log, access.catalog, search_, filter_, facts_,
                  std::bind_front(&KeyCatalog::may_be_parent, &keys_), access.stop,
                  options.accept_current_schema},
                 std::move(details.known),
                 details.listed_filter},
        reader_{*access.log,
                {.decoder = {position, std::move(details.gtids)},
                 .stamp = std::move(details.stamp),
                 .find_gtids = options.durable,
                 .follow = true},
                {.filter = filter_,
                 .before_images = options.before_images || options.single_images,
                 .needs_before_images = options.needs_before_images,
                 .single_images = options.single_images,
                 .origins = options.origins,
                 .reads_ends = options.reads_ends,
                 .repeats_changes = options.repeats_changes,
                 .computes_generated = options.computes_generated && !options.derives_cascades,
                 .derives_cascades = options.derives_cascades,
                 .definitions = &catalog_,
                 .foreign_keys = finds_cascades_ ? &keys_ : nullptr,
                 .on_ddl = std::bind_front(&Catalog::follow, &catalog_)},
                access.stop} {
    if (reads_ahead_) catalog_.read_all_ahead(access.recent_start);
    if (!finds_cascades_) return;
    keys_.read_all();
    keys_.complete(std::bind_front(&Catalog::declared, &catalog_));
    read_parents_ahead();
  }

  Step advance(Deadline deadline) override {
    follow_keys();
    catalog_.catch_up(reader_.decoder());
    if (keys_.read_changed()) read_parents_ahead();
    if (watch_) {
      if (const Deadline now = Steady::now(); now >= next_watch_) {
        watch_();
        next_watch_ = now + LogAccess::watch_period;
      }
      deadline = std::min(deadline, next_watch_);
    }

    const Step step = reader_.advance(deadline);
    if (step.transaction != nullptr) {
      last_gtid_ = step.transaction->info().gtid;
      last_end_ = step.transaction->info().begin;
      last_end_->offset = step.transaction->info().end_offset;
      if (finds_cascades_ && !reader_.decoder().ddl().empty()) last_ddl_ = reader_.decoder().ddl();
    }
    return step;
  }

  void wake() override { reader_.wake(); }

  [[nodiscard]] Position position() const override { return reader_.decoder().position(); }

  SourceCheckpoint checkpoint() override {
    Position here = position();
    if (!reader_.decoder().is_delivering()) follow_keys();
    catalog_.report(reader_.decoder());
    keys_.report_changes(std::bind_front(&KeptFacts::set_keys, &facts_));
    LogState details{.server = server_, .replicated = replicated_};
    if (here.coordinate.mode() == CoordinateMode::file) {
      details.stamp = reader_.stamp();
      details.gtids = reader_.decoder().gtids();
    } else if (here.delivered.changes != 0) {
      details.unfinished = unfinished_;
      if (last_gtid_ && here != start_) details.unfinished.emplace().add(*last_gtid_);
    }
    return {std::move(here), details.text(), facts_.share()};
  }

  [[nodiscard]] bool has_reached(const Coordinate& target) const override {
    return reader_.decoder().has_reached(target);
  }

  [[nodiscard]] WallTime lower_time_bound() const override {
    const auto& stamp = reader_.decoder().file_stamp();
    return WallTime{std::chrono::seconds{stamp ? stamp->created : 0}};
  }

  bool has_later_ddl(const TableName& table) override {
    if (live_ == nullptr) return false;
    const FileCoordinate here = boundary();
    const auto is_known = [&] { return search_.of(table).last_ddl > here; };
    // On a busy source each search needs a new dump, and so a login.
    if (!is_known()) search_.search(here, live_->log_end());
    return is_known();
  }

  std::shared_ptr<const CascadeGraph> cascade_graph() override {
    if (!reader_.decoder().is_delivering()) follow_keys();
    return finds_cascades_ && keys_.has_parents() ? keys_.at(boundary()) : nullptr;
  }

  SchemaPtr schema_of(const TableName& table) override {
    const TableDefinition* found = catalog_.find_at(table, boundary());
    return found != nullptr ? std::make_shared<const TableSchema>(found->schema()) : nullptr;
  }

 private:
  // A dump by GTID shows where its start lies in the files only with its first transaction.
  FileCoordinate boundary() {
    if (last_end_) return *last_end_;
    if (start_.coordinate.mode() == CoordinateMode::file) return start_.coordinate.file();
    if (start_in_file_) return *start_in_file_;
    const LogFile last = log_.files().back();
    FileCoordinate found{last.name, last.size};
    LogReader ahead{log_, {.decoder = {{start_.coordinate}}}, {.rows = false}, stop_};
    for (Step step; step.state != Step::State::ended && step.transaction == nullptr;) {
      step = ahead.advance(Deadline::max());
      if (step.transaction != nullptr) found = step.transaction->info().begin;
    }
    return start_in_file_.emplace(found);
  }

  // A checkpoint inside DDL or before it must have the keys as they were, so they follow only now.
  void follow_keys() {
    if (!last_ddl_.empty()) keys_.follow(std::exchange(last_ddl_, {}), catalog_.last_changed());
    keys_.catch_up(reader_.decoder());
  }

  void read_parents_ahead() {
    if (reads_ahead_) catalog_.read_ahead({keys_.parents().begin(), keys_.parents().end()});
  }

  std::string server_;
  std::optional<std::string> replicated_;
  Position start_;
  std::optional<GtidSet> unfinished_;  // At `start_`.
  std::optional<Gtid> last_gtid_;
  TableFilter filter_;
  bool finds_cascades_;
  bool reads_ahead_;
  std::optional<FileCoordinate> last_end_;  // Of the last transaction.
  std::function<void()> watch_;
  Log& log_;
  LiveCatalog* live_;
  std::stop_token stop_;
  std::optional<FileCoordinate> start_in_file_;
  Deadline next_watch_ = Steady::now() + LogAccess::watch_period;
  std::vector<TableEffect> last_ddl_;
  KeptFacts facts_;
  DdlSearch search_;
  KeyCatalog keys_;
  Catalog catalog_;
  LogReader reader_;
};

}  // namespace

std::unique_ptr<Stream> open_log_stream(const LogAccess& access, const Position& position,
                                        LogState details, const StreamOptions& options) {
  if (!position.table_positions.empty()) {
    throw UsageError{"the position is from a MaxScale source, and this source is a binlog",
                     Fix{"leave out its part from the '~', which may repeat some changes"}};
  }
  return std::make_unique<LogStream>(access, position, std::move(details), options);
}

}  // namespace tailrace::mysql
