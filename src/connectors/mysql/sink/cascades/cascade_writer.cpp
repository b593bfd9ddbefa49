#include "connectors/mysql/sink/cascades/cascade_writer.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_reported_values = 50'000;

}  // namespace

void CascadeWriter::add(const Notice& cascade) {
  const CascadePath& path = cascade.path;
  if (path.graph != graph_) {
    flush();
    reaches_.clear();
    graph_ = path.graph;
  }
  const CascadeGraph::Step step = CascadeGraph::step_of(*path.link, path.is_delete);
  auto [entry, is_new] = reaches_.try_emplace(step);
  Reach& reach = entry->second;
  if (is_new) reach = {graph_->reach({step}), graph_->commutes(step)};
  if (held_steps_.insert(step).second) hold(reach);

  held_.add(step, cascade.where, cascade.set, path.is_delete && reach.commutes);
  if (held_.is_full()) flush();
}

void CascadeWriter::hold(const Reach& reach) {
  for (const CascadeGraph::Step step : reach.steps) {
    const TableName& table = step.link->child;
    if (!watched_.watches(table)) continue;
    if (!known_.contains(table))
      known_[table] = CascadeTable::read(control_, target_.renames.of(table));
    const FeedControl::Scan scan = feed_.scan_of(table);
    if (scan == FeedControl::Scan::none && !known_[table]) {
      copy_anew(table, "the target does not have it");
      for (const TableName& lower : graph_->below(step)) {
        if (watched_.watches(lower)) copy_anew(lower, "a cascade has come through that table");
      }
    }
    if (scan != FeedControl::Scan::none && scan != FeedControl::Scan::in_chunks) continue;
    reached_[table] = known_[table];
    if (known_[table] && known_[table]->description.is_versioned) {
      copy_anew(table, "the history that a cascade makes is not logged");
      // Or a long scan would never end.
      if (scan == FeedControl::Scan::in_chunks) feed_.copy_in_snapshot(table);
      continue;
    }
    if (scan != FeedControl::Scan::in_chunks) continue;
    scanned_.insert(table);
    if (!moves_keys(step)) continue;
    // A row that is not on the target yet could move to keys that the scan has passed.
    log::info("{} will be copied anew, in one snapshot, as a cascade has changed its keys",
              table.text());
    feed_.copy_in_snapshot(table);
  }
}

void CascadeWriter::copy_anew(const TableName& table, std::string_view why) {
  log::info("{} will be copied anew: {}", table.text(), why);
  feed_.copy_anew(table);
  if (target_.observer != nullptr) target_.observer->note_reload(table);
}

bool CascadeWriter::moves_keys(CascadeGraph::Step step) const {
  const auto& table = known_.at(step.link->child);
  return !step.deletes && table && std::ranges::any_of(step.link->key.columns, [&](auto& name) {
    const TableSchema& schema = table->description.schema;
    return std::ranges::count(schema.key, schema.find(name).value_or(SIZE_MAX)) != 0;
  });
}

void CascadeWriter::flush() {
  if (held_steps_.empty()) return;
  held_steps_.clear();
  if (!scanned_.empty()) {
    if (!applied_) applied_ = std::make_shared<Applied>();
    if (applied_->graphs.empty() || applied_->graphs.back() != graph_)
      applied_->graphs.push_back(graph_);
  }
  const TargetStore::OnApplied on_applied =
      [applied = applied_, scanned = std::exchange(scanned_, {})](const Cascade& cascade) {
        if (!scanned.contains(cascade.table())) return;
        applied->values += cascade.where.size();
        if (applied->values <= most_reported_values) return applied->cascades.push_back(cascade);
        if (applied->overflowed.insert(cascade.table()).second)
          applied->cascades.push_back({.step = cascade.step});
      };
  const std::size_t bytes = held_.bytes();
  rows_.run(
      [list = std::exchange(held_, {}), tables = std::exchange(reached_, {}), graph = graph_,
       observer = target_.observer, on_applied](Connection& connection) {
        TargetStore store{connection, tables, observer, on_applied};
        for (const Cascade& cascade : list.cascades()) walk_cascade(*graph, cascade, store);
      },
      bytes);
}

void CascadeWriter::report() {
  flush();
  if (!applied_) return;
  rows_.drain();
  const std::shared_ptr<Applied> applied = std::exchange(applied_, nullptr);
  for (const Cascade& cascade : applied->cascades) feed_.note_cascade(cascade);
}

void CascadeWriter::forget(const TableName& scope) {
  flush();
  std::erase_if(known_, [&](const auto& entry) { return entry.first.is_within(scope); });
}

}  // namespace tailrace::mysql
