#include "connectors/mysql/source/log/key_catalog.h"

#include <algorithm>
#include <utility>

#include "change/gap.h"

namespace tailrace::mysql {
namespace {

void rename_columns(std::vector<std::string>& columns, const Renaming& renaming) {
  for (std::string& column : columns) {
    const auto renamed = std::ranges::find(renaming.columns, fold_case(column),
                                           [](const auto& each) { return fold_case(each.from); });
    if (renamed != renaming.columns.end()) column = renamed->to;
  }
}

bool has_key_like(const std::vector<ForeignKey>& keys, const ForeignKey& key) {
  return std::ranges::any_of(keys, [&](const ForeignKey& each) { return each.acts_like(key); });
}

bool bears_on_keys(const TableEffect& effect) {
  return effect.moves() || effect.kind == Notice::Kind::created || effect.is_new_table ||
         !effect.added_keys.empty() || !effect.dropped_keys.empty() ||
         !effect.renaming.columns.empty();
}

}  // namespace

TableKeys TableKeys::of(const DeclaredTable& table) {
  TableKeys known{.is_complete = true};
  std::ranges::copy_if(table.foreign_keys, std::back_inserter(known.keys), &ForeignKey::acts);
  return known;
}

KeyCatalog::KeyCatalog(const std::map<TableName, TableKeys>& known, LiveCatalog* live,
                       DdlSearch& search, const TableFilter& filter,
                       std::function<bool(const TableName&)> may_exist)
    : live_{live}, search_{search}, filter_{filter}, may_exist_{std::move(may_exist)} {
  for (const auto& [table, keys] : known) nodes_.emplace(table, Node{keys});
  update_index();
}

void KeyCatalog::read_all() {
  if (live_ == nullptr) return;
  unread_ = parents_;
  std::map<TableName, LiveCatalog::Keys> readings;
  for (auto& [table, keys] : live_->foreign_keys(filter_)) {
    nodes_.try_emplace(table);
    if (keys) readings[table] = std::move(*keys);
  }
  read(std::move(readings), true);
}

void KeyCatalog::complete(const std::function<DeclaredPtr(const TableName&)>& declared) {
  for (auto& [table, node] : nodes_) {
    const DeclaredPtr known = node.is_complete ? nullptr : declared(table);
    if (!known || known->has_doubtful_keys) continue;
    static_cast<TableKeys&>(node) = TableKeys::of(*known);
    if (node.reading && node.reading->keys == node.keys) node.reading.reset();
  }
  update_index();
}

bool KeyCatalog::read_changed() {
  if (unread_.empty()) return false;
  read({}, false);
  return true;
}

// Reads the tables in `unread_` too, and goes on up through their parents.
void KeyCatalog::read(std::map<TableName, LiveCatalog::Keys> readings, bool rereads_parents) {
  std::set<TableName> hidden;
  std::vector<TableName> left{unread_.begin(), unread_.end()};
  const auto add_parents = [&](const LiveCatalog::Keys& keys) {
    for (const ForeignKey& key : keys) {
      if (rereads_parents || !nodes_.contains(key.parent)) left.push_back(key.parent);
    }
  };
  for (const auto& [table, keys] : readings) add_parents(keys);
  while (!left.empty()) {
    const TableName table = std::move(left.back());
    left.pop_back();
    if (readings.contains(table) || hidden.contains(table)) continue;
    if (std::optional<LiveCatalog::Keys> keys = live_->foreign_keys(table)) {
      add_parents(readings[table] = std::move(*keys));
    } else {
      hidden.insert(table);
    }
  }
  const FileCoordinate end = live_->log_end();

  unread_.clear();
  for (const TableName& table : hidden) nodes_.try_emplace(table);
  for (auto& [table, keys] : readings) {
    Node& node = nodes_[table];
    node.reading.reset();
    if (!node.is_complete || node.keys != keys) node.reading = Reading{std::move(keys), end};
  }
  update_index();
}

void KeyCatalog::catch_up(const binlog::Decoder& decoder) {
  if (!first_reading_ || !decoder.has_reached(*first_reading_)) return;
  for (auto& [table, node] : nodes_) {
    if (!node.reading || !decoder.has_reached(Coordinate{node.reading->log_end})) continue;
    node = Node{{std::move(node.reading->keys), true}};
  }
  update_index();
}

void KeyCatalog::follow(const std::vector<TableEffect>& ddl,
                        const std::map<TableName, DeclaredPtr>& declared) {
  const auto matters = [&](const TableEffect& effect) {
    return bears_on_keys(effect) && (effect.table.table.empty() || is_wanted(effect.table));
  };
  if (std::ranges::none_of(ddl, matters)) return;
  follow_moves(ddl);
  for (const TableEffect& effect : ddl) {
    if (bears_on_keys(effect) && !effect.table.table.empty()) follow_changes(effect);
  }
  for (const auto& [table, declaration] : declared) {
    if (declaration->has_doubtful_keys || !is_wanted(table)) continue;
    Node& node = nodes_[table];
    const bool had_none = node.keys.empty();
    static_cast<TableKeys&>(node) = TableKeys::of(*declaration);
    if (had_none && !node.keys.empty()) reread(table);  // Its engine may have ignored them.
  }
  update_index();
  if (live_ == nullptr) return;
  std::ranges::copy_if(parents_, std::inserter(unread_, unread_.end()),
                       [&](const TableName& parent) { return !nodes_.contains(parent); });
}

// One statement's renames happen at once. A key follows its parent to a new name, but outlasts the
// parent's DROP and binds to the next table of that name.
void KeyCatalog::follow_moves(const std::vector<TableEffect>& ddl) {
  std::map<TableName, TableName> new_names;
  std::map<TableName, Node> moved;
  for (const TableEffect& effect : ddl) {
    if (!effect.renaming.old_name) continue;
    new_names.emplace(*effect.renaming.old_name, effect.table);
    if (const auto old = nodes_.find(*effect.renaming.old_name); old != nodes_.end()) {
      moved.emplace(effect.table, Node{static_cast<const TableKeys&>(old->second)});
    }
  }
  for (const TableEffect& effect : ddl) {
    if (!effect.moves()) continue;
    std::erase_if(nodes_, [&](const auto& node) { return node.first.is_within(effect.table); });
  }
  nodes_.merge(moved);

  if (new_names.empty()) return;
  const auto is_renamed = [&](const ForeignKey& key) { return new_names.contains(key.parent); };
  for (auto& [table, node] : nodes_) {
    if (std::ranges::any_of(node.keys, is_renamed) ||
        (node.reading && std::ranges::any_of(node.reading->keys, is_renamed))) {
      reread(table);
    }
    // MariaDB's unchecked RENAME can leave a key on the old name, which the reading will show.
    for (ForeignKey& key : node.keys) {
      if (is_renamed(key)) key.parent = new_names.at(key.parent);
    }
  }
}

void KeyCatalog::follow_changes(const TableEffect& effect) {
  const TableName& table = effect.table;
  if (effect.kind == Notice::Kind::dropped && !effect.is_new_table) return;
  if (!nodes_.contains(table) && !is_wanted(table)) return;

  // CREATE TABLE IF NOT EXISTS counts as new for a name that no checkpoint or catalog has shown.
  const bool is_new = effect.is_new_table || (effect.kind == Notice::Kind::created &&
                                              live_ != nullptr && !nodes_.contains(table));
  Node& node = nodes_[table];
  if (is_new) node = Node{{.is_complete = true}};
  std::erase_if(node.keys, [&](const ForeignKey& key) {
    return std::ranges::count(effect.dropped_keys, fold_case(key.name), fold_case) != 0;
  });
  for (ForeignKey& key : node.keys) rename_columns(key.columns, effect.renaming);
  for (const ForeignKey& key : effect.added_keys) {
    if (std::ranges::count(node.keys, key) == 0) node.keys.push_back(key);
  }
  if (!node.is_complete || node.reading || !node.keys.empty() || is_new != effect.is_new_table) {
    reread(table);
  }

  if (effect.renaming.columns.empty()) return;
  for (auto& [name, child] : nodes_) {
    if (child.reading && std::ranges::count(child.reading->keys, table, &ForeignKey::parent) != 0) {
      reread(name);
    }
    for (ForeignKey& key : child.keys) {
      if (key.parent == table) rename_columns(key.parent_columns, effect.renaming);
    }
  }
}

// An earlier reading may or may not show the DDL that was just passed.
void KeyCatalog::reread(const TableName& table) {
  nodes_.at(table).reading.reset();
  if (live_ != nullptr) unread_.insert(table);
}

bool KeyCatalog::leads_to_watched(const TableName& table) const {
  return parents_.contains(table) || filter_.watches(table);
}

// Without a catalog, a table's CREATE is the only chance to learn its keys. That goes for a working
// table too, which may have been swapped in and out again by the time that we could look.
bool KeyCatalog::is_wanted(const TableName& table) const {
  return live_ == nullptr || leads_to_watched(table) ||
         (is_shadow(table.table) && filter_.may_watch_in(table.database));
}

// Also forgets the tables that no longer lead to a watched one.
void KeyCatalog::update_index() {
  parents_.clear();
  std::vector<const Node*> left;
  for (const auto& [table, node] : nodes_) {
    if (filter_.watches(table)) left.push_back(&node);
  }
  const auto add_parent = [&](const ForeignKey& key) {
    if (!parents_.insert(key.parent).second) return;
    if (const auto parent = nodes_.find(key.parent); parent != nodes_.end()) {
      left.push_back(&parent->second);
    }
  };
  while (!left.empty()) {
    const Node& node = *left.back();
    left.pop_back();
    std::ranges::for_each(node.keys, add_parent);
    if (node.reading) std::ranges::for_each(node.reading->keys, add_parent);
  }
  std::erase_if(nodes_, [&](const auto& node) { return !is_wanted(node.first); });

  is_reported_ = false;
  graph_.reset();
  first_reading_.reset();
  has_incomplete_ = false;
  for (const auto& [table, node] : nodes_) {
    has_incomplete_ |= !node.is_complete && live_ != nullptr && leads_to_watched(table);
    if (node.reading && (!first_reading_ || node.reading->log_end < first_reading_->file())) {
      first_reading_ = Coordinate{node.reading->log_end};
    }
  }
}

void KeyCatalog::report_changes(
    const std::function<void(const TableName&, const TableKeys*)>& report) {
  if (std::exchange(is_reported_, true)) return;
  std::map<TableName, TableKeys> earlier = std::exchange(reported_, {});
  for (const auto& [table, node] : nodes_) {
    if (!node.is_complete && node.keys.empty()) continue;
    const TableKeys& keys = reported_.emplace_hint(reported_.end(), table, node)->second;
    const auto old = earlier.extract(table);
    if (old.empty() || old.mapped() != keys) report(table, &keys);
  }
  for (const auto& [table, keys] : earlier) report(table, nullptr);
}

std::shared_ptr<const CascadeGraph> KeyCatalog::at(const FileCoordinate& coordinate) {
  if (graph_ && (!graph_holds_until_ || coordinate < *graph_holds_until_)) return graph_;
  graph_holds_until_.reset();
  auto graph = std::make_shared<CascadeGraph>();
  for (const auto& [table, node] : nodes_) {
    if (!node.is_complete && !may_exist_(table)) continue;
    if (has_ignored_keys(table, node, coordinate)) continue;
    for (const ForeignKey& key : node.keys) graph->add(table, key);
    if (node.reading) {
      add_reading(*graph, table, node, coordinate);
    } else if (!node.is_complete && live_ != nullptr) {
      graph->add_doubt(table);
    }
  }
  return graph_ = std::move(graph);
}

// A key of today's held at `coordinate` unless later DDL has added it. One that later DDL has
// dropped is unknown, unless the log has shown it.
void KeyCatalog::add_reading(CascadeGraph& graph, const TableName& table, const Node& node,
                             const FileCoordinate& coordinate) {
  const Reading& reading = node.reading.value();
  bool is_unsure = false;
  try {
    search_.search(coordinate, reading.log_end);
  } catch (const GapError&) {
    is_unsure = true;
  }
  const DdlSearch::Found later = search_.of(table);
  if (is_later(later.first_created, coordinate)) return;
  const bool has_moved = is_later(later.last_moved, coordinate);
  const bool is_redefined = is_later(later.last_redefined, coordinate);
  is_unsure |= has_moved || is_later(later.last_key_dropped, coordinate);

  for (ForeignKey key : reading.keys) {
    const bool is_added_later = std::ranges::any_of(later.added_keys, [&](const auto& added) {
      return added.first.acts_like(key) && is_later(added.second, coordinate);
    });
    if (is_added_later || has_key_like(node.keys, key)) continue;
    const bool has_parent_moved = is_later(search_.of(key.parent).last_moved, coordinate);
    is_unsure |= has_parent_moved;
    if (node.is_complete && (is_redefined || has_parent_moved)) continue;
    if (is_redefined) key.columns.clear();
    graph.add(table, std::move(key));
  }
  if (is_unsure && !node.is_complete) graph.add_doubt(table);
}

// The log does not say which engine a table got by default, and most ignore foreign keys. Keys that
// are not there today, and that no later DDL can have removed, never were.
bool KeyCatalog::has_ignored_keys(const TableName& table, const Node& node,
                                  const FileCoordinate& coordinate) try {
  if (node.keys.empty() || !node.reading || !node.reading->keys.empty()) return false;
  search_.search(coordinate, node.reading->log_end);
  const DdlSearch::Found later = search_.of(table);
  return !is_later(std::max({later.first_created, later.last_moved, later.last_redefined,
                             later.last_key_dropped}),
                   coordinate);
} catch (const GapError&) {
  return false;
}

// What is concluded from later DDL holds only until that DDL.
bool KeyCatalog::is_later(const std::optional<FileCoordinate>& ddl,
                          const FileCoordinate& coordinate) {
  if (!ddl || *ddl <= coordinate) return false;
  graph_holds_until_ = std::min(*ddl, graph_holds_until_.value_or(*ddl));
  return true;
}

bool KeyCatalog::is_doubtful(const TableName& table, const FileCoordinate& coordinate) {
  const auto node = nodes_.find(table);
  if (node != nodes_.end() && node->second.is_complete) return false;
  if (node != nodes_.end() && live_ != nullptr) return at(coordinate)->doubts().contains(table);
  return leads_to_watched(table);
}

}  // namespace tailrace::mysql
