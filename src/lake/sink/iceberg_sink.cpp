#include "lake/sink/iceberg_sink.h"

#include <fmt/core.h>

#include <random>
#include <set>

#include "base/crash_point.h"
#include "change/schema_cache.h"
#include "change/sequence.h"
#include "feed/pause.h"
#include "feed/source.h"
#include "lake/sink/ddl_effect.h"
#include "lake/sink/table_writer.h"
#include "sql/statement.h"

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
    store_ = run.store;
    source_ = run.source;
    filter_ = run.filter;
    derive_ = run.derive;
    run_.job = run.job_id;
    run_.epoch = run.epoch;
    // A store from a backup repeats epochs, and a name must never be used twice.
    run_.last_file = std::random_device{}();
    run_.cache = store_->cache_folder() / "iceberg";
    saved_ = LakeNotes::parse(run.notes);
    for (const auto& [name, notes] : saved_.tables) {
      const bool is_watched = filter_ == nullptr || filter_->watches(name);
      TableWriter& table =
          tables_.try_emplace(name, run_, name, is_watched ? notes : TableNotes{}).first->second;
      if (notes.is_disputed && is_watched && run.accept_loss) table.settle_dispute();
    }
    publish_batches();
  }

  void start(FeedControl& feed) override {
    feed_ = &feed;
    std::vector<Disputed> disputes;
    for (auto& [name, table] : tables_) {
      if (table.notes().is_scanning && feed.scan_of(name) == FeedControl::Scan::none)
        table.make_stale("its scan was cut short");
      if (!table.notes().token.empty() && has_other_exclusions(name))
        table.make_stale("other columns of it are excluded now");
      try {
        if (feed.scan_of(name) == FeedControl::Scan::none) table.check();
      } catch (const Disputed& dispute) {
        disputes.push_back(dispute);
      }
      rescan_if_stale(name, table);
    }
    if (!disputes.empty()) pause_for(disputes);
  }

  std::size_t write(const RowEvent& row) override try {
    const Change& change = row.change;
    Plan& plan = plans_.get(change.schema, [&] { return plan_for(*change.schema); });
    if (plan.table == nullptr) return 0;
    TableWriter& table = *plan.table;
    if (plan.version != table.version()) [[unlikely]] {
      table.admit(plan.rows.layout());
      plan.version = table.version();
      if (row.is_scanned) restart_if_stale(change.schema->name, table);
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
      for (auto& [name, each] : tables_) each.stage();
      gathered_ = {0, 0};
    }
    return bytes;
  } catch (const Disputed& dispute) {
    pause_for({dispute});
  }

  std::size_t write(const TableEvent& event) override try {
    using enum TableEvent::Kind;
    if (event.kind == scan_begin) {
      writer_of(*event.table).begin_scan();
    } else if (event.kind == scan_end) {
      TableWriter& table = writer_of(*event.table);
      table.end_scan(event.schema ? std::optional{layout_of(*event.schema)} : std::nullopt);
      restart_if_stale(*event.table, table);
    } else if (event.kind != ddl) {
      return 0;
    } else if (!event.table->table.empty()) {
      follow(*event.table, *event.notice, event.schema);
    } else if (event.notice->kind == Notice::Kind::dropped) {
      std::set<TableName> names;
      for (const TableName& name : feed_->tables()) names.insert(name);
      for (const auto& [name, table] : tables_) names.insert(name);
      for (const TableName& name : names) {
        if (name.is_within(*event.table) && filter_->watches(name))
          follow(name, *event.notice, nullptr);
      }
    }
    return 1;
  } catch (const Disputed& dispute) {
    pause_for({dispute});
  }

  Deadline poll() override {
    if (unkept_.empty()) return Deadline::max();
    keep_up(TableName{*unkept_.begin()});
    return Steady::now();
  }

  void commit(const Commit& commit) override {
    const bool is_between = commit.position == nullptr || !commit.position->is_inside_transaction();
    for (auto& [name, table] : tables_) {
      table.seal(is_between);
      saved_.tables[name] = table.notes();
    }
    gathered_ = {0, 0};
    if (feed_ != nullptr) saved_.exclusions = run_.options.exclusions;
    saved_.position = commit.position != nullptr ? commit.position->text() : "";
    const bool has_batches =
        std::ranges::any_of(saved_.tables, [](const auto& table) { return table.second.is_ready; });
    if (has_batches) crash_point("before-checkpoint");
    store_->save_checkpoint(commit.checkpoint, saved_.bytes());
    if (!has_batches) return;
    crash_point("after-checkpoint");
    const std::vector<TableName> published = publish_batches();
    for (const TableName& name : published) restart_if_stale(name, tables_.at(name));
    for (const TableName& name : published) keep_up(name);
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

  TableWriter& writer_of(const TableName& name) {
    return tables_.try_emplace(name, run_, name, TableNotes{}).first->second;
  }

  bool has_other_exclusions(const TableName& name) {
    if (saved_.exclusions == run_.options.exclusions) return false;
    const auto filter_of = [&](const std::string& text) {
      TableFilter filter{.ignore_case = filter_->ignore_case};
      if (!text.empty()) filter.excluded_columns = parse_excluded_columns(text);
      return filter;
    };
    const TableFilter old = filter_of(saved_.exclusions);
    const TableFilter now = filter_of(run_.options.exclusions);
    const SchemaPtr schema = source_->schema(name);
    return schema && std::ranges::any_of(schema->columns, [&](const Column& column) {
             return old.excludes(name, column.name) != now.excludes(name, column.name);
           });
  }

  bool is_sequence(const TableSchema& schema) {
    return looks_like_sequence(schema) && source_->now() && !source_->describe_table(schema.name);
  }

  Plan plan_for(const TableSchema& schema) {
    return {is_sequence(schema) ? nullptr : &writer_of(schema.name), 0,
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
    DdlEffect effect = effect_of(ddl, layout ? sent.get() : nullptr, derivation);
    if (effect == DdlEffect::none || (sent && is_sequence(*sent))) return;
    TableWriter& table = writer_of(name);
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

  // Where the feed's scans cannot be changed, the next run asks for the rescan.
  void restart_if_stale(const TableName& name, const TableWriter& table) {
    if (!table.notes().is_stale) return;
    TableNotes& saved = saved_.tables[name];
    saved = {.token = saved.token.empty() ? table.notes().token : saved.token, .is_stale = true};
    store_->save_notes(saved_.bytes());
    throw TransientError{"the feed starts again, to read " + name.text() + " anew"};
  }

  // A table that is disputed holds up no other.
  std::vector<TableName> publish_batches() {
    std::vector<TableName> published;
    std::vector<Disputed> disputes;
    const std::map<TableName, TableNotes> before = saved_.tables;
    for (auto& [name, table] : tables_) {
      try {
        if (table.notes().is_ready) {
          table.publish(saved_.position);
          published.push_back(name);
          crash_point("after-first-publish");
        }
        saved_.tables[name] = table.notes();
      } catch (const Disputed& dispute) {
        disputes.push_back(dispute);
      }
    }
    if (!disputes.empty()) pause_for(disputes);
    if (!published.empty()) crash_point("after-publish");
    if (saved_.tables != before) store_->save_notes(saved_.bytes());
    return published;
  }

  void keep_up(const TableName& name) try {
    TableWriter& table = tables_.at(name);
    if (run_.options.has_upkeep && table.keep_up()) {
      unkept_.insert(name);
      return;
    }
    unkept_.erase(name);
    if (table.notes() != TableNotes{}) return;
    plans_.forget(name);
    saved_.tables.erase(name);
    tables_.erase(name);
  } catch (const Disputed& dispute) {
    pause_for({dispute});
  }

  // An answer holds for the tables that the pause names, and no others.
  [[noreturn]] void pause_for(const std::vector<Disputed>& disputes) {
    for (auto& [name, notes] : saved_.tables) notes.is_disputed = false;
    Pause pause{Pause::Kind::disputed, disputes.front().table, disputes.front().what()};
    for (const Disputed& dispute : disputes) {
      saved_.tables[dispute.table].is_disputed = true;
      if (!pause.siblings.empty())
        pause.cause += (pause.siblings.size() == 1 ? "; others have also changed " : ", ") +
                       dispute.table.text();
      pause.siblings.push_back(dispute.table);
    }
    store_->save_notes(saved_.bytes());
    throw TableError{std::move(pause), {}};
  }

  std::unique_ptr<Catalog> catalog_;
  LakeRun run_;
  GatherLimits limits_;
  CheckpointStore* store_ = nullptr;
  Source* source_ = nullptr;
  const TableFilter* filter_ = nullptr;
  Derive derive_;
  FeedControl* feed_ = nullptr;

  LakeNotes saved_;  // As they go with the stored checkpoint.
  std::map<TableName, TableWriter> tables_;
  std::set<TableName> unkept_;  // Those with compaction left to do.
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
