#include "connectors/mysql/sink/cascades/cascade_writer.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_reported_values = 50'000;
// A cutover that awaits a search cannot wake the feed.
constexpr Duration awaited_look_period = std::chrono::milliseconds{50};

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
  if (target_.is_shared()) rescan_if_tenants_change(cascade, step, reach);
  if (held_steps_.insert(step).second) hold(reach);

  held_.add(step, cascade.where, cascade.set, path.is_delete && reach.commutes);
  if (held_.is_full()) flush();
  if (!target_.is_shared()) return;
  for (const CascadeGraph::Step each : reach.steps)
    hidden_.doubt_children_of(each.link->child, *graph_);
  if (Steady::now() < hidden_.next_search()) return;
  flush();
  rescan_after_hidden([&](const std::function<void(Connection&)>& work) {
    rows_.run(work);
    rows_.drain();
  });
}

const std::shared_ptr<const CascadeTable>& CascadeWriter::known(const TableName& table) {
  if (!known_.contains(table)) {
    known_[table] =
        CascadeTable::read(control_, target_.renames.of(table), catalog_.predicate_of(table));
  }
  return known_[table];
}

// Rows that a cascade gives to the tenant are not on the target, and those that it takes away must
// not become another's there. A table that is to be scanned anew takes no cascades.
void CascadeWriter::rescan_if_tenants_change(const Notice& cascade, CascadeGraph::Step first,
                                             const Reach& reach) {
  for (const CascadeGraph::Step step : reach.steps) {
    const TableName& table = step.link->child;
    if (step.deletes || !watched_.watches(table) || !target_.shares(table)) continue;
    const FeedControl::Scan scan = feed_.scan_of(table);
    if ((scan != FeedControl::Scan::none && scan != FeedControl::Scan::in_chunks) || !known(table))
      continue;
    const CascadeTable& copy = *known(table);
    std::vector<std::string> changed;
    if (step != first) changed = step.link->key.columns;
    for (const ColumnValue& set : cascade.set) {
      if (step == first) changed.push_back(set.column->name);
    }
    const TableDescription& description = copy.description;
    for (std::size_t i = 0; i < description.facts.size(); ++i) {
      if (description.facts[i].is_generated) changed.push_back(description.schema.columns[i].name);
    }
    if (std::ranges::none_of(changed,
                             [&](auto& name) { return names_column(copy.predicate, name); }))
      continue;
    flush();
    copy_anew(table, "a cascade may have changed whose its rows are");
    for (const TableName& lower : graph_->below(step)) {
      if (lower != table && watched_.watches(lower))
        copy_anew(lower, "a cascade has come through that table");
    }
  }
}

void CascadeWriter::rescan_after_hidden(
    const std::function<void(const std::function<void(Connection&)>&)>& use) {
  for (const TableName& table : hidden_.search(*graph_, use))
    copy_anew(table, "a cascade may have come to it through another tenant's rows");
  hidden_.report_if_done();
}

void CascadeWriter::resume() {
  if (!target_.is_shared()) return;
  graph_ = feed_.cascade_graph();
  for (const TableName& table : feed_.tables()) {
    if (graph_ && !graph_->above(table).empty()) hidden_.doubt_children_of(table, *graph_);
  }
  hidden_.report_if_done();
  std::ignore = poll();
}

Deadline CascadeWriter::poll() {
  const Deadline now = Steady::now();
  if (const Deadline next = hidden_.next_search(); now < next)
    return next == Deadline::max() ? next : std::min(next, now + awaited_look_period);
  rows_.drain();
  rescan_after_hidden([&](const std::function<void(Connection&)>& work) { work(control_); });
  return now;
}

void CascadeWriter::hold(const Reach& reach) {
  for (const CascadeGraph::Step step : reach.steps) {
    const TableName& table = step.link->child;
    if (!watched_.watches(table)) continue;
    std::ignore = known(table);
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
