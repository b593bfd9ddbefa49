#include "copy/verify/lake/recording_sink.h"

#include "change/schema_cache.h"
#include "change/transaction.h"
#include "copy/verify/lake/record_shape.h"
#include "feed/source.h"
#include "sql/projection.h"

namespace tailrace::migrate {
namespace {

// Empty if the rows and the columns are as they were.
std::string gap_of(const TableEvent& event) {
  using enum SchemaChange::Effect;
  const Notice& notice = *event.notice;
  if (notice.kind == Notice::Kind::cascade) return "a foreign key may have changed its rows";
  if (!notice.is_ddl()) return "its rows may have changed without being logged";
  const SchemaChange::Effect effect = notice.schema_change.effect;
  const bool is_idle = effect == nothing || (notice.kind == Notice::Kind::altered &&
                                             (effect == rows_kept || effect == unknown));
  return is_idle ? "" : "DDL has changed it";
}

bool is_of_repair(const Change& change) {
  return change.origin->transaction->begin == FileCoordinate{};
}

class RecordingSink final : public Sink {
 public:
  explicit RecordingSink(Recording& recording) : recording_{recording} {}

  void probe() override {}
  void recover(const SinkRun& run) override {
    run_ = run;
    if (!recording_.has_uncommitted) return;
    for (auto& [name, table] : recording_.tables) table.gap = "the log had to be read again";
  }

  void start(FeedControl& feed) override {
    for (const auto& [name, table] : recording_.tables) {
      if (recording_.rescans && !table.gap.empty()) feed.copy_anew(name);
    }
  }

  std::size_t write(const RowEvent& row) override {
    const Change& change = row.change;
    recording_.has_uncommitted = true;
    const auto found = recording_.tables.find(change.schema->name);
    if (found == recording_.tables.end()) return 0;
    RecordedTable& table = found->second;
    Plan& plan = plans_.get(change.schema, [&] { return plan_for(*change.schema, table); });
    if (!table.gap.empty()) return 0;
    // A repair of the index of cascades brings changes late, and outside their transactions.
    const bool is_late = row.is_scanned ? !table.is_in_scan : is_of_repair(change);
    if (is_late) {
      table.rows.forget_past();
      ++table.late_rows;
    }
    if (row.is_scanned) {
      const auto [key, hash] = hash_row(plan, change.after);
      table.rows.state(key, hash);
      return record_.size();
    }
    const TransactionInfo& transaction = *change.origin->transaction;
    if (recording_.limit && !recording_.limit->has_reached(transaction.end())) return 0;
    if (!is_late && table.last_transaction != transaction.begin) {
      table.last_transaction = transaction.begin;
      table.rows.begin_transaction();
    }
    if (change.kind != Change::Kind::insert) {
      const auto [key, hash] = hash_row(plan, change.before);
      table.rows.remove(key, hash);
    }
    if (change.kind != Change::Kind::remove) {
      const auto [key, hash] = hash_row(plan, change.after);
      table.rows.add(key, hash);
    }
    return record_.size();
  }

  std::size_t write(const TableEvent& event) override {
    if (event.kind == TableEvent::Kind::ddl || event.kind == TableEvent::Kind::gap) {
      const std::string gap = gap_of(event);
      for (auto& [name, table] : recording_.tables) {
        if (table.gap.empty() && (event.table == nullptr || name.is_within(*event.table)))
          table.gap = gap;
      }
      return 0;
    }
    const auto found = recording_.tables.find(*event.table);
    if (found == recording_.tables.end()) return 0;
    RecordedTable& table = found->second;
    if (event.kind == TableEvent::Kind::scan_begin) {
      table = {.scans = table.scans + 1, .is_in_scan = true};
      plans_.forget(found->first);
    } else if (table.gap.empty()) {
      table.is_in_scan = false;
      describe(found->first, table);
      // A cascade may have taken rows before the scan came to them.
      const std::optional<TableDescription> today = run_.source->describe_table(found->first);
      if (today && today->has_unlogged_cascades) table.rows.forget_past();
    }
    return 0;
  }

  void commit(const Commit& commit) override {
    run_.store->save_checkpoint(commit.checkpoint, "");
    recording_.has_uncommitted = false;
    recording_.end = commit.position->coordinate;
  }

 private:
  struct Plan {
    lake::RecordWriter writer;
    RecordHasher hasher;
  };

  Plan plan_for(const TableSchema& schema, RecordedTable& table) const {
    lake::RecordWriter writer{schema, recording_.on_invalid_value};
    const lake::Layout layout = writer.layout();
    if (!table.layout) table.layout = layout;
    if (!table.layout->is_like(layout) && table.gap.empty()) table.gap = "its columns have changed";
    return {std::move(writer), {layout, layout, *recording_.hmac}};
  }

  RecordHasher::Hashed hash_row(Plan& plan, Row row) {
    record_.clear();
    plan.writer.append(record_, row);
    return plan.hasher.of(record_.view());
  }

  // The catalog gives what the rows do not: the masks, and the columns of an empty table.
  void describe(const TableName& name, RecordedTable& table) const {
    const SchemaPtr schema = run_.source->schema(name);
    if (!schema) return table.layout.reset();
    const std::optional<Derivation> derived = run_.derive ? run_.derive(schema) : std::nullopt;
    const SchemaPtr sent = derived ? derived->schema : Projection{schema, *run_.filter}.schema();
    if (!table.layout) table.layout = lake::RecordWriter{*sent, OnInvalidValue::pause}.layout();
    if (!derived || derived->masked.empty()) return;
    for (std::size_t i = 0; i < sent->columns.size(); ++i) {
      if (derived->origins[i].empty()) table.masked.insert(sent->columns[i].name);
    }
  }

  Recording& recording_;
  SinkRun run_;
  SchemaCache<Plan> plans_;
  Buffer record_;
};

}  // namespace

std::unique_ptr<Sink> make_recording_sink(Recording& recording) {
  return std::make_unique<RecordingSink>(recording);
}

}  // namespace tailrace::migrate
