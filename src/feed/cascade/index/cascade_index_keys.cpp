// Which tables, columns and links the index has: those that the foreign keys call for.
#include <algorithm>

#include "base/text/typed_text.h"
#include "feed/cascade/index/cascade_index.h"
#include "feed/cascade/index/stored_value.h"
#include "feed/former_names.h"

namespace tailrace {
namespace {

constexpr Duration unused_link_life = std::chrono::hours{24};

// The texts that are equal under it are so under the others too.
constexpr std::string_view strictest_collation = "utf8mb4_bin";

// Nothing if one is unknown, unless it may be guessed.
std::optional<std::vector<std::string>> collations_of(const TableSchema& schema,
                                                      const std::vector<std::string>& columns,
                                                      const auto& traits, const auto& may_guess) {
  std::vector<std::string> collations;
  for (const std::string& name : columns) {
    const Column& column = schema.columns[schema.find(name).value()];
    std::string& collation = collations.emplace_back();
    if (column.type != ColumnType::text) continue;
    const auto found = traits().find(fold_case(name));
    const bool is_known =
        found != traits().end() && Selector::has_charset_of(found->second, column);
    if (!is_known && !may_guess()) return std::nullopt;
    collation = is_known ? found->second.collation : strictest_collation;
  }
  return collations;
}

}  // namespace

void CascadeIndex::open() {
  if (!store_)
    store_ = std::make_unique<IndexStore>(setup_.store->shared_folder() / "cascades", epoch_,
                                          state_.index.value());
  const bool conceals = setup_.filter.conceals_columns() || !setup_.options.transform.is_empty();
  // A process that is killed leaves a temporary index behind, but not its key.
  if ((!conceals && setup_.durable) || store_->cipher() != nullptr) return;
  // The tables that this drops need no more of an operator than those that DDL has dropped.
  has_ever_followed_keys_ |= !store_->tables.empty();
  store_->start_encrypting();
}

bool CascadeIndex::follow_keys() {
  has_resumed_inside_ = false;
  if (!cascaded_.empty()) cascaded_.clear();
  logged_deletes_.clear();
  if (!is_on_) {
    if (state_.index.has_value() == (state_.source && setup_.derives_cascades())) return true;
    sync();
    state_.index.reset();
    return false;
  }
  std::shared_ptr<const CascadeGraph> graph = stream_.cascade_graph();
  if (has_followed_keys_ && graph == graph_) return true;
  // A release that may still get the job could not go on from a checkpoint with an index.
  if (!store_ && graph && !graph->empty() && !setup_.store->takes_parts()) return true;
  const bool starts_anew = wished_.empty();
  if (std::exchange(graph_, graph) != graph || starts_anew) renew_wishes();
  renamed_.clear();
  arrived_.clear();

  bool may_read_others = starts_anew || setup_.filter.conceals_columns();
  for (const TableName& name : std::set{unsettled_}) {
    const Wish wish = wished_.contains(name) ? wished_.at(name) : Wish{};
    grant(name, wish);
    if (is_settled(name, wish)) unsettled_.erase(name);
    may_read_others |= !is_watched(name);
  }
  scans_.end_index_scans([&](const TableName& table) { return !has(table); });
  altered_.clear();
  has_followed_keys_ = has_ever_followed_keys_ = true;
  if (!may_read_others) return true;

  IndexState::Reads needed = reads();
  return std::exchange(state_.index->reads, needed) == needed;
}

void CascadeIndex::renew_wishes() {
  std::map<TableName, Wish> old = std::exchange(wished_, wishes());
  if (!wished_.empty()) open();
  if (store_ && old.empty()) {
    for (const auto& [name, table] : store_->tables) unsettled_.insert(name);
  }
  for (const auto& [name, wish] : wished_) {
    const auto was = old.extract(name);
    if (was.empty() || was.mapped() != wish) unsettled_.insert(name);
  }
  for (const auto& [name, wish] : old) unsettled_.insert(name);
}

bool CascadeIndex::is_settled(const TableName& name, const Wish& wish) const {
  const IndexedTable* const table = find(name);
  if (table == nullptr) return wish.links.empty();
  return table->links.size() == wish.links.size() &&
         std::ranges::none_of(table->links,
                              [](auto& link) { return link.unused_since.has_value(); });
}

std::map<TableName, CascadeIndex::Wish> CascadeIndex::wishes() {
  std::map<TableName, Wish> wished;
  if (!graph_ || graph_->empty()) return wished;
  if (source_logs_cascades()) return wished;

  // An unwatched table that is kept must be kept right, so all that reaches it counts too.
  const auto is_needed = [&](const TableName& table) {
    return is_watched(table) || wished.contains(table);
  };
  std::set<const CascadeLink*> used;
  for (std::size_t count = SIZE_MAX; count != wished.size();) {
    count = wished.size();
    for (const auto& [parent, links] : graph_->links()) {
      for (const CascadeLink& link : links) {
        for (const bool is_delete : {true, false}) {
          if ((is_delete ? link.key.on_delete : link.key.on_update) == ForeignKey::Rule::none)
            continue;
          const CascadeGraph::Step step = CascadeGraph::step_of(link, is_delete);
          if (!is_needed(link.child) && std::ranges::none_of(graph_->below(step), is_needed))
            continue;
          Wish& wish = wished[link.child];
          if (!link.key.columns.empty()) wish.links.insert(link.key.columns);
          wish.keeps_rows |= !step.deletes;
          used.insert(&link);
        }
      }
    }
  }
  for (const CascadeLink* link : used) {
    if (const auto parent = wished.find(link->key.parent); parent != wished.end()) {
      parent->second.referenced.insert(link->key.parent_columns.begin(),
                                       link->key.parent_columns.end());
    }
  }
  return wished;
}

void CascadeIndex::grant(const TableName& name, const Wish& wish) {
  retire_links(name, wish);
  const SchemaPtr schema = wish.links.empty() ? nullptr : schema_of(name);
  if (schema) fit(*schema);
  if (schema && !has(name)) {
    const bool is_empty = empty_tables_.contains(name);
    const Topics::Entry* topic = topic_of(state_, name);
    // The table has been scanned, or is newer than the feed, and has shown no row.
    const bool seems_empty = setup_.options.initial_scan == InitialScan::yes &&
                             scans_.find(name) == nullptr && !has_sent_rows(state_, name) &&
                             !setup_.options.transform.filters(name) &&
                             (topic == nullptr || !topic->second.is_unscanned);
    IndexedTable table{.space = store_->new_space(),
                       .is_due_to_ddl = has_ever_followed_keys_,
                       .is_covering = is_empty || seems_empty || !is_watched(name),
                       .is_whole = is_empty,
                       .was_whole = is_empty};
    for (const std::size_t column : schema->key)
      table.key.push_back(add_slot(table, *schema, column));
    store_->tables.edit(name) = std::move(table);
    forget_plans(name);
  }
  if (schema) {
    edit(name, [&](IndexedTable& table) {
      table.keeps_rows |= wish.keeps_rows;
      for (const std::string& column : wish.referenced) {
        if (const auto found = schema->find(column)) add_slot(table, *schema, *found);
      }
    });
    fit(*schema);
    std::optional<TableTraits> traits;
    for (const std::vector<std::string>& columns : wish.links) add_link(schema, columns, traits);
  }
  if (const TableScan* scan = scans_.find(name); scan != nullptr && is_replaced_by(*scan))
    edit(name, &IndexedTable::cover);
  if (has(name) && find(name)->links.empty()) drop(name);
  require_scan(name);
}

void CascadeIndex::retire_links(const TableName& name, const Wish& wish) {
  edit(name, [&](IndexedTable& table) {
    for (IndexedTable::Link& link : table.links) {
      const bool is_used = std::ranges::any_of(
          wish.links, [&](const auto& columns) { return table.link_on(columns) == &link; });
      if (is_used) link.unused_since.reset();
      if (!is_used && !link.unused_since) link.unused_since = state_.clock.wall;
    }
    std::erase_if(table.links, [&](const IndexedTable::Link& link) {
      return link.unused_since && state_.clock.wall - *link.unused_since > unused_link_life;
    });
  });
}

// The catalog has today's collations. While the log has DDL to come, those that we had are
// likelier.
void CascadeIndex::add_link(const SchemaPtr& schema, const std::vector<std::string>& columns,
                            std::optional<TableTraits>& traits) {
  const TableName& name = schema->name;
  const auto is_there = [&](const std::string& column) { return schema->find(column).has_value(); };
  if (!has(name) || !std::ranges::all_of(columns, is_there)) return;
  const IndexedTable::Link* old = find(name)->link_on(columns);
  if (old != nullptr && (!altered_.contains(name) || !old->has_text())) return;
  if (old != nullptr) {
    const bool is_guessed = stream_.has_later_ddl(name);
    const auto place = old - find(name)->links.data();
    edit(name, [&](IndexedTable& table) { table.links[place].is_guessed = is_guessed; });
    if (is_guessed) return;
    old = &find(name)->links[place];
  }
  const auto today = [&]() -> const TableTraits& {
    return traits ? *traits : traits.emplace(setup_.source->column_traits(name));
  };
  const auto collations =
      collations_of(*schema, columns, today, [&] { return stream_.has_later_ddl(name); });
  if (!collations || (old != nullptr && old->collations == *collations)) return;

  IndexedTable::Link link{.space = store_->new_space(), .collations = *collations};
  link.is_guessed = link.has_text() && stream_.has_later_ddl(name);
  bool is_all_null = false;
  edit(name, [&](IndexedTable& table) {
    if (old != nullptr) std::erase(table.links, *old);
    for (const std::string& column : columns) {
      link.slots.push_back(add_slot(table, *schema, schema->find(column).value()));
      is_all_null |= new_value_of(name, column) == indexed(Value{});
    }
    table.links.push_back(link);
  });
  Plan* const plan = plan_of(name);
  if (plan == nullptr) return;
  TableRows& rows = plan->rows.value();
  link.is_known = is_all_null || rows.table().is_covering;
  if (!is_all_null) {
    rows.for_each([](const RowMark&) { return true; },
                  [&](const IndexedRow& row) {
                    for (const std::string& column : columns)
                      link.is_known &= !row.unknown.contains(schema->find(column).value());
                    rows.add_to(link, row.values);
                  });
  }
  edit(name, [&](IndexedTable& table) {
    table.links.back() = link;
    if (!link.is_known) table.lack_values();
  });
}

// While a link is guessed, each cascade by it costs a repair.
void CascadeIndex::review_guesses(const TableName& name) {
  if (!has(name) || std::ranges::none_of(find(name)->links, &IndexedTable::Link::is_guessed))
    return;
  altered_.insert(name);
  unsettled_.insert(name);
  has_followed_keys_ = false;
}

// It follows any schema, so a change that no DDL has told of makes values unknown and never wrong.
void CascadeIndex::fit(const TableSchema& schema) {
  edit(schema.name, [&](IndexedTable& table) {
    for (std::size_t i = 0; i < table.slots.size(); ++i) {
      const IndexedTable::Slot& slot = table.slots[i];
      const std::optional<std::size_t> column = schema.find(slot.column);
      if (!slot.column.empty() && (!column || form_of(schema.columns[*column]) != slot.form))
        table.retire(i);
    }
    const auto slot_of = [&](std::size_t i) { return table.slot_of(schema.columns[i].name); };
    table.is_lost |= !std::ranges::equal(table.key, schema.key, std::equal_to{}, {}, slot_of);

    const bool is_sent = is_watched(schema.name);
    std::set<std::size_t> kept;
    if (is_sent && (schema.key.empty() || table.keeps_rows || setup_.options.shows_old_rows())) {
      kept = selector_.read_columns(schema);
    } else if (is_sent) {
      kept = selector_.judged_columns(schema);
    }
    for (const std::size_t column : kept) add_slot(table, schema, column);
  });
}

std::string CascadeIndex::new_value_of(const TableName& table, const std::string& column) const {
  const auto columns = new_columns_.find(table);
  if (columns == new_columns_.end()) return std::string{unknown_value};
  const auto found = columns->second.find(fold_case(column));
  return found == columns->second.end() ? std::string{unknown_value} : found->second;
}

std::size_t CascadeIndex::add_slot(IndexedTable& table, const TableSchema& schema,
                                   std::size_t column) const {
  const Column& added = schema.columns[column];
  if (const std::optional<std::size_t> slot = table.slot_of(added.name)) return *slot;
  table.slots.push_back(
      {fold_case(added.name), form_of(added), new_value_of(schema.name, added.name)});
  const std::string& absent = table.slots.back().absent;
  if (table.has_rows() && absent == unknown_value) table.lack_values();
  // A row without a key is known by all of its values.
  table.is_lost |= table.has_rows() && table.key.empty() && absent != indexed(Value{});
  return table.slots.size() - 1;
}

IndexState::Reads CascadeIndex::reads() const {
  IndexState::Reads needed;
  if (!store_) return needed;
  for (const auto& [name, table] : store_->tables) {
    if (!is_watched(name)) needed.middle_tables.insert(name);
    for (const IndexedTable::Slot& slot : table.slots) {
      if (!slot.column.empty() && setup_.filter.skips(name, slot.column))
        needed.columns.insert(slot.column);
    }
  }
  return needed;
}

}  // namespace tailrace
