#include "lake/sink/iceberg_sink.h"

#include <fmt/core.h>

#include <random>
#include <set>

#include "change/schema_cache.h"
#include "change/sequence.h"
#include "feed/source.h"
#include "lake/sink/ddl_effect.h"
#include "lake/sink/table_set.h"

// A commit stages each table's batch, stores the checkpoint, and then publishes the batches.
//
// Exactly once:
//   1. A batch is published only after a checkpoint that has it as ready is stored. So what follows
//      the checkpoint, which the feed will write again, has never been visible.
//   2. Its files are durable before that, and the next batch is begun only once it is published.
//   3. Publishing loads the table, and commits a snapshot and the batch's name together, on the
//      condition that `main` is still that load's. Of any tries, late, repeated or by a run that
//      has lost its job, at most one lands, and the others then see the name.
//   4. A batch is published only on top of the one before it, by the token in the notes. So an old
//      run cannot publish an old batch again, and needs no fence.
//   5. Positions are looked up in that same load, so they are right after any compaction.
//
// Equal to the source:
//   6. A batch is ready only between transactions, and a scan's only at its end. That one replaces
//      all the table's rows.
//   7. A table whose rows cannot be carried on is stale. That is stored no later than the
//   checkpoint
//      which passes the cause, and each run asks for a rescan of it until one has begun.
//   8. Before a batch builds on the table's rows, its history must show that only compaction has
//      touched them.
namespace tailrace::lake {
namespace {

class IcebergSink final : public Sink {
 public:
  IcebergSink(std::unique_ptr<Catalog> catalog, const LakeOptions& options, GatherLimits limits)
      : catalog_{std::move(catalog)}, run_{catalog_.get(), options}, limits_{limits} {}

  void probe() override try {
    parquet::require_library();
    catalog_->probe();
  } catch (const TransientError& error) {
    throw Error{error.what(), error.fix()};
  }

  void begin_feed(const NewFeed& feed, const SinkRun& run) override {
    if (!run_.options.may_reuse) refuse_filled_tables(feed);
    // A query that cannot make a table should be refused now, and not at its first row.
    if (!run.derive || !run.source->now()) return;
    for (const TableName& name : feed.tables) {
      const SchemaPtr schema = run.source->schema(name);
      if (const auto derivation = schema ? run.derive(schema) : std::nullopt)
        std::ignore = RecordWriter{*derivation->schema, run_.options.on_invalid_value};
    }
  }

  void recover(const SinkRun& run) override {
    source_ = run.source;
    filter_ = run.filter;
    derive_ = run.derive;
    run_.job = run.job_id;
    run_.epoch = run.epoch;
    // A store from a backup repeats epochs, and a name must never be used twice.
    run_.last_file = std::random_device{}();
    run_.cache = run.store->cache_folder() / "iceberg";
    tables_.emplace(run_, run);
  }

  void start(FeedControl& feed) override {
    feed_ = &feed;
    tables_->check(feed, *filter_, source_);
    for (const auto& [name, table] : tables_->writers()) rescan_if_stale(name, table);
  }

  std::size_t write(const RowEvent& row) override try {
    const Change& change = row.change;
    Plan& plan = plans_.get(change.schema, [&] { return plan_for(*change.schema); });
    if (plan.table == nullptr) return 0;
    TableWriter& table = *plan.table;
    if (plan.version != table.version()) [[unlikely]] {
      table.admit(plan.rows.layout());
      plan.version = table.version();
      if (row.is_scanned) tables_->restart_if_stale(change.schema->name);
      rescan_if_stale(change.schema->name, table);
    }
    if (table.notes().is_stale) return 1;

    const bool has_key = !change.schema->key.empty();
    const bool adds = change.kind != Change::Kind::remove;
    if (adds) encode(plan, change.after);
    const bool removes = !adds || (change.kind == Change::Kind::update && !has_key);
    if (removes && encode_identity(plan, change.before)) {
      table.remove(identity_.view());
    } else if (removes && !has_key) {
      // It was skipped, or else written with NULLs under another option.
      table.make_stale("a row with an invalid value has gone, which the lake may have or not");
      rescan_if_stale(change.schema->name, table);
      return 1;
    }
    if (adds) table.add(record_.view());

    const std::size_t bytes = adds ? record_.size() : sizeof(RowId);
    gathered_.changes += int{adds} + int{removes};
    gathered_.bytes += bytes;
    if (gathered_.changes >= limits_.changes || gathered_.bytes >= limits_.bytes) {
      for (auto& [name, each] : tables_->writers()) each.stage();
      gathered_ = {0, 0};
    }
    return bytes;
  } catch (const Disputed& dispute) {
    tables_->pause_for({dispute});
  }

  std::size_t write(const TableEvent& event) override try {
    using enum TableEvent::Kind;
    if (event.kind == scan_begin) {
      tables_->writer_of(*event.table).begin_scan();
    } else if (event.kind == scan_end) {
      TableWriter& table = tables_->writer_of(*event.table);
      table.end_scan(event.schema ? std::optional{layout_of(*event.schema)} : std::nullopt);
      tables_->restart_if_stale(*event.table);
    } else if (event.kind != ddl) {
      return 0;
    } else if (!event.table->table.empty()) {
      follow(*event.table, *event.notice, event.schema);
    } else if (event.notice->kind == Notice::Kind::dropped) {
      std::set<TableName> names;
      for (const TableName& name : feed_->tables()) names.insert(name);
      for (const auto& [name, table] : tables_->writers()) names.insert(name);
      for (const TableName& name : names) {
        if (name.is_within(*event.table) && filter_->watches(name))
          follow(name, *event.notice, nullptr);
      }
    }
    return 1;
  } catch (const Disputed& dispute) {
    tables_->pause_for({dispute});
  }

  Deadline poll() override {
    const bool has_worked = tables_->keep_up();
    forget_plans();
    return has_worked ? Steady::now() : Deadline::max();
  }

  void commit(const Commit& commit) override {
    tables_->commit(commit, feed_);
    gathered_ = {0, 0};
    forget_plans();
  }

 private:
  struct Plan {
    TableWriter* table = nullptr;  // Null for a sequence.
    std::uint64_t version = 0;
    RecordWriter rows;
  };

  // With a cursor too: unlike a folder of messages, a table cannot have two writers, nor a hole.
  void refuse_filled_tables(const NewFeed& feed) {
    for (const TableName& name : feed.tables) {
      const std::optional<LoadedTable> table = catalog_->load(name);
      if (!table || !Metadata{*table}.current) continue;
      throw Error{
          fmt::format("this feed is new, and {} has another feed's output, or another program's",
                      catalog_->place_of(name)),
          Fix{"to resume that feed, give its store with --store (by default tailrace.db in the "
              "folder where it ran); to take the table over, stop that feed and add WITH "
              "reuse_sink"}};
    }
  }

  void forget_plans() {
    for (const TableName& name : tables_->take_forgotten()) plans_.forget(name);
  }

  bool is_sequence(const TableSchema& schema) {
    return looks_like_sequence(schema) && source_->now() && !source_->describe_table(schema.name);
  }

  Plan plan_for(const TableSchema& schema) {
    return {is_sequence(schema) ? nullptr : &tables_->writer_of(schema.name), 0,
            RecordWriter{schema, run_.options.on_invalid_value}};
  }

  static Layout layout_of(const TableSchema& schema) {
    return RecordWriter{schema, OnInvalidValue::pause}.layout();
  }

  void encode(Plan& plan, Row row) try {
    record_.clear();
    plan.rows.append(record_, row);
  } catch (const DecodeError& error) {
    throw RowRefused{error.what(), error.fix()};
  }

  // False for a row that the table cannot hold.
  bool encode_identity(Plan& plan, Row row) try {
    identity_.clear();
    plan.rows.append_identity(identity_, row);
    return true;
  } catch (const RowRefused&) {
    return false;
  } catch (const DecodeError& error) {
    throw RowRefused{error.what(), error.fix()};
  }

  // DDL is never refused: what cannot be followed is left to a scan, which then says why.
  void follow(const TableName& name, const Notice& ddl, const SchemaPtr& sent) {
    using enum FeedControl::Scan;
    std::optional<Layout> layout;
    std::optional<Derivation> derivation;
    try {
      if (sent && derive_) derivation = derive_(ddl.schema_change.after);
      if (sent) layout = layout_of(*sent);
    } catch (const Refused&) {
      layout.reset();
    }
    const DdlEffect effect = effect_of(ddl, layout ? sent.get() : nullptr, derivation);
    if (effect == DdlEffect::none || (sent && is_sequence(*sent))) return;
    TableWriter& table = tables_->writer_of(name);
    const FeedControl::Scan scan = feed_->scan_of(name);
    if (scan == rescan_queued) return;  // It may also have to make up for a gap that is to come.
    if (effect == DdlEffect::emptied || effect == DdlEffect::dropped) {
      feed_->move_scans({{name, std::nullopt}});
      return table.empty(layout, effect == DdlEffect::dropped);
    }
    if (scan == first_queued) return;
    // CREATE TABLE IF NOT EXISTS is logged also where it does nothing.
    if (effect == DdlEffect::created && scan == none && layout && table.is_empty()) {
      table.empty(layout, false);
    } else if (effect == DdlEffect::altered) {
      table.alter(layout.value(), derivation && derivation->is_query ? Renaming{} : ddl.renaming,
                  *ddl.schema_change.before);
    } else {
      table.make_stale("DDL has changed its rows without logging them");
    }
    rescan_if_stale(name, table);
  }

  void rescan_if_stale(const TableName& name, const TableWriter& table) {
    if (!table.notes().is_stale) return;
    const FeedControl::Scan scan = feed_->scan_of(name);
    if (scan != FeedControl::Scan::first_queued && scan != FeedControl::Scan::rescan_queued)
      feed_->copy_anew(name);
  }

  std::unique_ptr<Catalog> catalog_;
  LakeRun run_;
  GatherLimits limits_;
  Source* source_ = nullptr;
  const TableFilter* filter_ = nullptr;
  Derive derive_;
  FeedControl* feed_ = nullptr;

  std::optional<TableSet> tables_;
  SchemaCache<Plan> plans_;
  GatherLimits gathered_{0, 0};
  Buffer record_;
  Buffer identity_;
};

}  // namespace

std::unique_ptr<Sink> make_iceberg_sink(std::unique_ptr<Catalog> catalog,
                                        const LakeOptions& options, GatherLimits limits) {
  return std::make_unique<IcebergSink>(std::move(catalog), options, limits);
}

}  // namespace tailrace::lake
