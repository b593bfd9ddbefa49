#include "lake/sink/table_writer.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "lake/sink/batch.h"
#include "lake/sink/compaction.h"

namespace tailrace::lake {
namespace {

constexpr int most_commit_tries = 10;
constexpr std::string_view lost_batch = "a file that was staged for it is gone";

}  // namespace

void TableWriter::dispute(std::string_view cause) const {
  throw Disputed{table_.name(), fmt::format("{} may no longer be equal to {}: {}",
                                            table_.run().catalog->place_of(table_.name()),
                                            table_.name().text(), cause)};
}

// An earlier run may have been killed before it had cleared up.
bool TableWriter::load() {
  if (!table_.reload()) return false;
  if (!std::exchange(is_loaded_, true) && table_.run().epoch > 1) {
    table_.abandon_uploads();
    if (notes_.step.empty() && table_.token() == notes_.token) table_.clear_up();
  }
  return true;
}

void TableWriter::require_token() {
  if (table_.token() == notes_.token) return;
  if (!table_.metadata().current) dispute("it has been made anew");
  if (table_.is_ours()) dispute("it has other batches of this job than the store knows of");
  if (table_.metadata().progress) dispute("another feed has written to it");
  dispute(notes_.token.empty() ? "it has rows that no feed has written" : "it has been made anew");
}

// False if the table has become stale.
bool TableWriter::has_our_rows() {
  switch (table_.metadata().progress ? lineage_of(table_.metadata()) : Lineage::unknown) {
    case Lineage::intact: return true;
    case Lineage::written: dispute("another program has changed its rows");
    case Lineage::rolled_back: dispute("it has been rolled back");
    case Lineage::altered: dispute("another program has changed its columns");
    case Lineage::unknown: break;
  }
  make_stale("its history in the lake no longer shows what others have done to it");
  return false;
}

// Finds the layout that the table has after all that is staged. False if it has none yet.
bool TableWriter::open() {
  if (layout_) return true;
  if (notes_.is_stale || (notes_.is_scanning && notes_.step.empty())) return false;
  const bool is_there = load();
  if (notes_.token.empty() && (!is_there || !table_.metadata().current)) return false;
  if (!is_there) dispute("it has been dropped");
  if (notes_.token.empty() && table_.run().options.may_reuse) notes_.token = table_.token();
  require_token();
  if (notes_.step.empty()) {
    if (has_our_rows()) set_layout(table_.metadata().layout);
  } else if (const std::optional<Step> last = read_step(table_.files(), notes_.step)) {
    set_layout(last->layout);
  } else {
    make_stale(lost_batch);
  }
  return layout_.has_value();
}

void TableWriter::set_layout(std::optional<Layout> layout) {
  layout_ = std::move(layout);
  if (layout_) ids_.emplace(layout_->fields, layout_->identifying_fields());
  ++version_;
}

void TableWriter::drop_batch() {
  notes_ = {.token = notes_.token};
  gathered_.reset();
  replaces_ = is_known_empty_ = false;
  set_layout(std::nullopt);
}

void TableWriter::replace_rows(const Layout& wanted) {
  if (!load()) table_.create(wanted);
  const Metadata& table = table_.metadata();
  const bool is_free = !table.current || table_.is_ours() ||
                       (notes_.token.empty() && table_.run().options.may_reuse);
  if (!is_free) require_token();
  const bool is_scanning = notes_.is_scanning;
  drop_batch();
  notes_ = {.token = table_.token(), .is_scanning = is_scanning};
  set_layout(evolve(table.layout.value_or(Layout{.last_id = table.last_used_id}), wanted).layout);
  gathered();
  replaces_ = is_known_empty_ = true;
  table_.rest();
}

void TableWriter::check() {
  if (!notes_.token.empty() && open()) table_.rest();
}

void TableWriter::admit(const Layout& rows) {
  if (!open()) {
    if (!notes_.is_stale) replace_rows(rows);
    return;
  }
  if (!layout_->is_like(rows)) return make_stale("its rows have other columns than before");
  // The lake does not record which columns are worth a dictionary.
  for (std::size_t i = 0; i < rows.fields.size(); ++i)
    layout_->fields[i].has_few_values = rows.fields[i].has_few_values;
  notes_.is_dropped = false;
}

void TableWriter::alter(const Layout& wanted, const Renaming& renaming, const TableSchema& before) {
  if (!open()) return;
  Evolution next = evolve(*layout_, wanted, renaming, before);
  if (!next.keeps_rows) return make_stale("Iceberg cannot convert its rows to the new columns");
  if (next.layout.schema() == layout_->schema()) return;
  stage();
  set_layout(std::move(next.layout));
  gathered();
}

void TableWriter::empty(const std::optional<Layout>& wanted, bool is_dropped) {
  drop_batch();
  if (wanted) return replace_rows(*wanted);
  if (!load() || (notes_.token.empty() && !table_.is_ours() && !table_.run().options.may_reuse)) {
    notes_ = {};
    return;
  }
  if (!table_.metadata().layout) dispute("another program has changed its columns");
  replace_rows(Layout{*table_.metadata().layout});
  notes_.is_dropped = is_dropped;
}

bool TableWriter::is_empty() {
  if (is_known_empty_) return true;
  if (gathered_ || !notes_.step.empty() || notes_.is_stale) return false;
  return !load() || table_.contents().data().empty();
}

void TableWriter::make_stale(std::string_view cause) {
  log::info("{} will be read anew, as {}", table_.name().text(), cause);
  drop_batch();
  notes_.is_stale = true;
}

void TableWriter::begin_scan() {
  drop_batch();
  notes_.is_scanning = true;
}

void TableWriter::end_scan(const std::optional<Layout>& found) {
  if (notes_.is_stale) return;
  if (!found) return empty(std::nullopt, true);
  admit(*found);
  notes_.is_scanning = false;
}

void TableWriter::settle_dispute() {
  make_stale("the operator has said so");
  notes_.token = table_.reload() ? table_.token() : "";
}

void TableWriter::stage() {
  if (!gathered_) return;
  Step step{notes_.step, std::exchange(replaces_, false), layout_.value()};
  Gathered::Net net = gathered_->reduce(!step.layout.key.empty());
  if (!net.added.empty()) {
    step.data = table_.write_data(step.layout, [&](parquet::Writer& writer) {
      gathered_->visit_records([&](Bytes record) { writer.write(record); });
    });
    table_.index().add(identity_of(step.layout), step.data->path, net.added);
  }
  gathered_.reset();
  net.added = std::vector<IndexEntry>{};
  if (!step.replaces) step.removed = std::move(net.removed);
  // Table buckets take no other ending for a file that is not Iceberg's own.
  notes_.step = table_.write_metadata_file(".step.stats", step.bytes());
  is_synced_ = false;
  crash_point("file-staged");
}

void TableWriter::seal(bool is_between_transactions) {
  stage();
  if (!std::exchange(is_synced_, true)) table_.files().sync();
  notes_.is_ready = !notes_.step.empty() && is_between_transactions && !notes_.is_scanning;
}

// Another engine may just have compacted the file away, and expired it.
void TableWriter::require_newer_snapshot(const BadFile& bad) {
  const std::optional<std::int64_t> base = table_.metadata().current;
  if (table_.reload() && table_.metadata().current == base) dispute(bad.what());
}

// True once there is nothing left to publish.
bool TableWriter::try_to_publish(const std::string& position) {
  if (!load()) dispute("it has been dropped");
  const std::optional<Progress>& progress = table_.metadata().progress;
  if (progress && progress->step == notes_.step) {
    table_.clear_up();
    return true;
  }
  require_token();
  const std::optional<Batch> batch = Batch::ending_in(notes_.step, table_.files());
  if (!batch) {
    // A try whose answer was lost may have landed just now, and its run cleared up.
    if (table_.reload() && table_.token() != notes_.token) return false;
    make_stale(lost_batch);
    return true;
  }
  if (!batch->replaces() && !has_our_rows()) return true;
  try {
    Edit edit = batch->resolve(table_);
    edit.position = position;
    return table_.commit(edit);
  } catch (const IndexDamaged&) {
    return false;
  } catch (const BadFile& bad) {
    require_newer_snapshot(bad);
    return false;
  }
}

void TableWriter::publish(const std::string& position) {
  for (int tries = 1; !try_to_publish(position); ++tries) {
    if (tries < most_commit_tries) continue;
    throw TransientError{fmt::format("cannot commit to {}: it has changed under each of {} tries",
                                     table_.run().catalog->place_of(table_.name()), tries),
                         Fix{"let other programs commit to it less often"}};
  }
  if (notes_.is_stale) return;
  table_.tidy_index();
  notes_ = notes_.is_dropped ? TableNotes{} : TableNotes{.token = table_.token()};
  if (notes_.token.empty()) drop_batch();
  table_.rest();
}

bool TableWriter::keep_up() try {
  if (notes_.token.empty() || notes_ != TableNotes{.token = notes_.token} || replaces_)
    return false;
  const bool has_more = compact(table_, notes_.token);
  table_.rest();
  return has_more;
} catch (const BadFile& bad) {
  require_newer_snapshot(bad);
  return false;
}

}  // namespace tailrace::lake
