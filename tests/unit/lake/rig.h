#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/json.hpp>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "change/table_filter.h"
#include "lake/sink/iceberg_sink.h"
#include "lake/table/table_rows.h"
#include "scratch_folder.h"

namespace tailrace::lake {

// Called around each step that changes something durable. It may throw.
using Watcher = std::function<void(std::string_view step)>;

// A commit that is on its way to the catalog.
struct Sent {
  LoadedTable base;
  boost::json::array requirements;
  boost::json::array updates;
};

class WatchedCatalog final : public Catalog {
 public:
  WatchedCatalog(std::unique_ptr<Catalog> real, const Watcher& watcher, std::optional<Sent>& last)
      : real_{std::move(real)}, watcher_{watcher}, last_{last} {}

  void probe() override { real_->probe(); }
  [[nodiscard]] std::string place_of(const TableName& table) const override {
    return real_->place_of(table);
  }
  std::optional<LoadedTable> load(const TableName& table) override {
    watcher_("load");
    return real_->load(table);
  }
  LoadedTable create(const TableName& table, const boost::json::object& schema,
                     const boost::json::object& properties) override {
    LoadedTable made = real_->create(table, schema, properties);
    watcher_("after create");
    return made;
  }
  std::optional<LoadedTable> commit(const LoadedTable& base, const boost::json::array& requirements,
                                    const boost::json::array& updates) override {
    last_ = {{base.name, base.metadata, base.metadata_location}, requirements, updates};
    watcher_("before commit");
    std::optional<LoadedTable> committed = real_->commit(base, requirements, updates);
    watcher_("after commit");
    return committed;
  }
  void confirm(const LoadedTable& table) override { real_->confirm(table); }

 private:
  std::unique_ptr<Catalog> real_;
  const Watcher& watcher_;
  std::optional<Sent>& last_;
};

// Every column is a number, and -1 stands for NULL.
using Numbers = std::vector<std::int64_t>;
using Rows = std::multiset<Numbers>;

inline const TableName the_table{"shop", "t"};

inline SchemaPtr schema_of(const std::vector<std::string>& names, bool has_key) {
  TableSchema schema{the_table};
  for (const std::string& name : names)
    schema.columns.push_back({.name = name, .declared = {"bigint"}});
  if (has_key) schema.key = {0};
  return std::make_shared<const TableSchema>(std::move(schema));
}

// A folder with one job's store, cache and lake.
struct Lake {
  // One run, and the feed around it. The checkpoint is a number, with the state of the scan.
  class Run final : public CheckpointStore, public FeedControl {
   public:
    explicit Run(Lake& lake, bool accept_loss = false) : lake_{lake}, epoch_{++lake.epoch} {
      at = lake.stored;
      sink_ = make_iceberg_sink(
          std::make_unique<WatchedCatalog>(lake.connect(), lake.watcher, lake.last_sent),
          lake.options, lake.limits);
      sink_->recover({.job_id = lake.job,
                      .epoch = epoch_,
                      .store = this,
                      .notes = lake.notes,
                      .accept_loss = accept_loss,
                      .filter = &filter_});
      sink_->start(*this);
    }
    ~Run() override { sink_.reset(); }

    void write(const SchemaPtr& schema, const std::optional<Numbers>& before,
               const std::optional<Numbers>& after, bool is_scanned = false) {
      if (at.scan == Scan::rescan_queued) return;
      const std::vector<Value> old_values = values_of(before);
      const std::vector<Value> new_values = values_of(after);
      const Change::Kind kind = !before  ? Change::Kind::insert
                                : !after ? Change::Kind::remove
                                         : Change::Kind::update;
      sink_->write(RowEvent{{kind, schema, old_values, new_values}, {}, {}, is_scanned});
    }
    void tell(TableEvent::Kind kind, SchemaPtr schema = nullptr, const Notice* notice = nullptr) {
      sink_->write(TableEvent{
          .kind = kind, .table = &the_table, .notice = notice, .schema = std::move(schema)});
    }
    // Goes on with the scan for up to `count` rows.
    void scan(const SchemaPtr& schema, const Rows& rows, std::size_t count = SIZE_MAX) {
      if (at.scan != Scan::in_chunks) {
        tell(TableEvent::Kind::scan_begin);
        at.scan = Scan::in_chunks;
        at.scanned = 0;
      }
      for (; at.scanned < rows.size() && count-- > 0; ++at.scanned)
        write(schema, std::nullopt, *std::next(rows.begin(), static_cast<long>(at.scanned)), true);
      if (at.scanned < rows.size()) return;
      tell(TableEvent::Kind::scan_end, schema);
      at.scan = Scan::none;
    }
    void commit_at(bool is_inside_transaction) {
      Position position = Position::parse(fmt::format("log.000001:{}", at.number + 4));
      position.delivered.changes = is_inside_transaction ? 1 : 0;
      sink_->commit({.position = &position});
    }

    void save_notes(Bytes bytes) override { save(lake_.stored, bytes); }
    void save_checkpoint(const StoredCheckpoint&, Bytes bytes) override { save(at, bytes); }
    [[nodiscard]] std::filesystem::path cache_folder() const override { return lake_.cache(); }

    [[nodiscard]] std::vector<TableName> tables() const override { return {the_table}; }
    bool has_later_ddl(const TableName&) override { return false; }
    std::shared_ptr<const CascadeGraph> cascade_graph() override { return nullptr; }
    std::string predicate_sql(const TableName&) override { return ""; }
    Scan scan_of(const TableName&) override { return at.scan; }
    void copy_anew(const TableName&) override { at.scan = Scan::rescan_queued; }
    void copy_in_snapshot(const TableName&) override { ADD_FAILURE(); }
    void move_scans(const std::map<TableName, std::optional<TableName>>&) override {
      at.scan = Scan::none;
    }
    void note_cascade(const Cascade&) override { ADD_FAILURE(); }
    void commit() override { commit_at(false); }

    struct Checkpoint {
      std::size_t number = 0;
      Scan scan = Scan::none;
      std::size_t scanned = 0;
    } at;

   private:
    static std::vector<Value> values_of(const std::optional<Numbers>& row) {
      std::vector<Value> values;
      for (const std::int64_t number : row.value_or(Numbers{}))
        values.push_back(number == -1 ? Value{} : Value::of_int(number));
      return values;
    }

    void save(Checkpoint checkpoint, Bytes bytes) {
      if (epoch_ != lake_.epoch) throw Error{"fenced"};
      lake_.watcher("before save");
      lake_.stored = checkpoint;
      lake_.notes = bytes;
      lake_.watcher("after save");
    }

    Lake& lake_;
    std::uint64_t epoch_;
    TableFilter filter_{.tables = {{NamePattern::exactly("shop"), NamePattern::exactly("t")}}};
    std::unique_ptr<Sink> sink_;
  };

  [[nodiscard]] std::filesystem::path cache() const { return scratch.path / "cache"; }
  [[nodiscard]] std::filesystem::path folder() const { return scratch.path / "lake/shop/t"; }
  [[nodiscard]] std::unique_ptr<Catalog> connect() const {
    return CatalogAddress::parse({"iceberg+file://" + (scratch.path / "lake").string()}).open({});
  }
  [[nodiscard]] Metadata metadata() const { return Metadata{reader->load(the_table).value()}; }

  [[nodiscard]] Rows rows() const {
    Rows found;
    const std::optional<LoadedTable> table = reader->load(the_table);
    if (!table) return found;
    read_rows(*table, [&](Bytes record) {
      Numbers row;
      while (!record.empty()) {
        const parquet::Cell cell = parquet::take_cell(record, parquet::Type::int64);
        row.push_back(cell.is_null() ? -1 : cell.as<std::int64_t>());
      }
      found.insert(row);
    });
    return found;
  }

  // As another program would.
  void commit(const std::vector<boost::json::object>& updates) const {
    ASSERT_TRUE(reader->commit(reader->load(the_table).value(), {},
                               boost::json::array(updates.begin(), updates.end())));
  }

  ScratchFolder scratch;
  std::unique_ptr<Catalog> reader = connect();
  LakeOptions options;
  GatherLimits limits;
  Watcher watcher = [](std::string_view) {};
  std::optional<Sent> last_sent;

  std::uint64_t job = 7;
  std::uint64_t epoch = 0;
  Run::Checkpoint stored;
  std::string notes;
};

}  // namespace tailrace::lake
