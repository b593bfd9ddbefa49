#include "lake/sink/table_set.h"

#include <algorithm>

#include "base/crash_point.h"
#include "feed/pause.h"
#include "feed/source.h"
#include "sql/statement.h"

namespace tailrace::lake {
namespace {

// The source has not said yet whether it ignores letter case.
bool may_watch(TableFilter filter, const TableName& name) {
  if (filter.watches(name)) return true;
  filter.ignore_case = true;
  return filter.watches(name);
}

}  // namespace

TableSet::TableSet(const LakeRun& lake, const SinkRun& run)
    : lake_{lake}, store_{*run.store}, saved_{LakeNotes::parse(run.notes)} {
  for (const auto& [name, notes] : saved_.tables) {
    // Leaving a table out also ends a dispute.
    const bool is_left =
        notes.is_disputed && run.filter != nullptr && !may_watch(*run.filter, name);
    TableWriter& table =
        writers_.try_emplace(name, lake_, name, is_left ? TableNotes{} : notes).first->second;
    if (notes.is_disputed && !is_left && run.accept_loss) table.settle_dispute();
  }
  publish_batches();
}

TableWriter& TableSet::writer_of(const TableName& name) {
  return writers_.try_emplace(name, lake_, name, TableNotes{}).first->second;
}

bool TableSet::has_other_exclusions(const TableName& name, Source* source) const {
  if (saved_.exclusions == lake_.options.exclusions) return false;
  const auto filter_of = [](const std::string& text) {
    TableFilter filter;
    if (!text.empty()) filter.excluded_columns = parse_excluded_columns(text);
    return filter;
  };
  const TableFilter old = filter_of(saved_.exclusions);
  const TableFilter now = filter_of(lake_.options.exclusions);
  const SchemaPtr schema = source->schema(name);
  return schema && std::ranges::any_of(schema->columns, [&](const Column& column) {
           return old.excludes(name, column.name) != now.excludes(name, column.name);
         });
}

void TableSet::check(FeedControl& feed, const TableFilter& filter, Source* source) {
  const auto is_unwatched = [&](const auto& table) { return !filter.watches(table.first); };
  std::erase_if(writers_, is_unwatched);
  std::erase_if(saved_.tables, is_unwatched);
  std::vector<Disputed> disputes;
  for (auto& [name, table] : writers_) {
    const bool has_scan = feed.scan_of(name) != FeedControl::Scan::none;
    if (table.notes().is_scanning && !has_scan) table.make_stale("its scan was cut short");
    if (!table.notes().token.empty() && has_other_exclusions(name, source))
      table.make_stale("other columns of it are excluded now");
    try {
      if (!has_scan) table.check();
    } catch (const Disputed& dispute) {
      disputes.push_back(dispute);
    }
  }
  if (!disputes.empty()) pause_for(disputes);
  is_checked_ = true;
}

void TableSet::commit(const Commit& commit, FeedControl* feed) {
  const bool is_between = commit.position == nullptr || !commit.position->is_inside_transaction();
  bool has_batches = false;
  // All first, so that their files are on their way together when sealing waits for them.
  for (auto& [name, table] : writers_) table.stage();
  for (auto& [name, table] : writers_) {
    // Until its scan, a table may lack what cascades have done to it.
    table.seal(is_between && feed != nullptr && feed->scan_of(name) == FeedControl::Scan::none);
    saved_.tables[name] = table.notes();
    has_batches |= table.notes().is_ready;
  }
  if (is_checked_) saved_.exclusions = lake_.options.exclusions;
  saved_.position = commit.position != nullptr ? commit.position->text() : "";
  if (has_batches) crash_point("before-checkpoint");
  store_.save_checkpoint(commit.checkpoint, saved_.bytes());
  if (!has_batches) return;
  crash_point("after-checkpoint");
  const std::vector<TableName> published = publish_batches();
  for (const TableName& name : published) restart_if_stale(name);
  for (const TableName& name : published) keep_up(name);
}

// A table that is disputed holds up no other.
std::vector<TableName> TableSet::publish_batches() {
  std::vector<TableName> published;
  std::vector<Disputed> disputes;
  bool has_news = false;
  for (auto& [name, table] : writers_) {
    try {
      if (table.notes().is_ready) {
        table.publish(saved_.position);
        published.push_back(name);
        crash_point("after-first-publish");
      }
      has_news |= std::exchange(saved_.tables[name], table.notes()) != table.notes();
    } catch (const Disputed& dispute) {
      disputes.push_back(dispute);
    }
  }
  if (!disputes.empty()) pause_for(disputes);
  if (!published.empty()) crash_point("after-publish");
  if (has_news) store_.save_notes(saved_.bytes());
  return published;
}

bool TableSet::keep_up() {
  if (unkept_.empty()) return false;
  keep_up(TableName{*unkept_.begin()});
  return true;
}

void TableSet::keep_up(const TableName& name) try {
  TableWriter& table = writers_.at(name);
  if (lake_.options.has_upkeep && table.keep_up()) {
    unkept_.insert(name);
    return;
  }
  unkept_.erase(name);
  if (table.notes() != TableNotes{}) return;
  forgotten_.push_back(name);
  saved_.tables.erase(name);
  writers_.erase(name);
} catch (const Disputed& dispute) {
  pause_for({dispute});
}

void TableSet::restart_if_stale(const TableName& name) {
  const TableNotes& notes = writers_.at(name).notes();
  if (!notes.is_stale) return;
  TableNotes& saved = saved_.tables[name];
  saved = {.token = saved.token.empty() ? notes.token : saved.token, .is_stale = true};
  store_.save_notes(saved_.bytes());
  throw TransientError{"the feed starts again, to read " + name.text() + " anew"};
}

// An answer holds for the tables that the pause names, and no others.
void TableSet::pause_for(const std::vector<Disputed>& disputes) {
  for (auto& [name, notes] : saved_.tables) notes.is_disputed = false;
  Pause pause{Pause::Kind::disputed, disputes.front().table, disputes.front().what()};
  for (const Disputed& dispute : disputes) {
    saved_.tables[dispute.table].is_disputed = true;
    if (!pause.siblings.empty()) {
      pause.cause += pause.siblings.size() == 1 ? "; others have also changed " : ", ";
      pause.cause += dispute.table.text();
    }
    pause.siblings.push_back(dispute.table);
  }
  store_.save_notes(saved_.bytes());
  throw TableError{std::move(pause), {}};
}

}  // namespace tailrace::lake
