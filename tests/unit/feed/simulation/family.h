#pragma once

#include <array>
#include <optional>

#include "change/cascade_graph.h"
#include "feed/simulation/world.h"

namespace tailrace::simulation {

// An application whose tables have random foreign keys, with cascades as InnoDB makes them.
class Family {
 public:
  static constexpr std::size_t tables = 4;
  static constexpr std::int64_t ids = 6;
  static constexpr std::array column_names{"id", "a", "b", "version"};
  static constexpr std::size_t version = 3;

  using Values = std::array<Value, column_names.size()>;
  using Tables = std::map<std::pair<std::size_t, std::int64_t>, Values>;
  using Rule = ForeignKey::Rule;

  // It references its parent's `id`.
  struct Key {
    std::size_t child = 0;
    std::size_t column = 0;
    std::size_t parent = 0;
    Rule on_delete = Rule::none;
    Rule on_update = Rule::none;
  };
  struct LoggedRow {
    std::size_t table = 0;
    std::optional<Values> before;
    std::optional<Values> after;
  };

  explicit Family(std::uint32_t seed) : random_{seed} {
    for (std::size_t child = 0; child < tables; ++child) {
      for (std::size_t column = 0; column < version; ++column) add_key(child, column);
    }
    for (int i = 0; i < 60; ++i) insert(below(tables));
    states.push_back(rows_);
  }

  void commit() {
    log.emplace_back();
    for (std::size_t left = 1 + below(4); left > 0; --left) {
      const Tables before = rows_;
      const std::size_t table = below(tables);
      const std::optional<LoggedRow> row = below(2) == 0 ? insert(table) : change(table);
      if (row) log.back().push_back(*row);
      if (!row) rows_ = before;
    }
    states.push_back(rows_);
  }

  std::vector<Key> keys;
  std::shared_ptr<CascadeGraph> graph = std::make_shared<CascadeGraph>();
  std::vector<std::vector<LoggedRow>> log;
  std::vector<Tables> states;  // Before each transaction, and after the last.

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  Value some_id() { return Value::of_int(static_cast<std::int64_t>(below(ids))); }

  // Most keys lead to an earlier table. Others make cycles, in which InnoDB cascades no update.
  void add_key(std::size_t child, std::size_t column) {
    const bool may_cycle = column != 0 && below(6) == 0;
    if ((child == 0 && !may_cycle) || below(4) < (column == 0 ? 3 : 1)) return;
    const auto rule = [&] { return column != 0 && below(3) == 0 ? Rule::set_null : Rule::cascade; };
    const Key key{child, column, below(may_cycle ? tables : child), rule(),
                  may_cycle || below(3) == 0 ? Rule::none : rule()};
    keys.push_back(key);
    graph->add(name_of(child), {.name = fmt::format("key{}", keys.size()),
                                .columns = {column_names.at(column)},
                                .parent = name_of(key.parent),
                                .parent_columns = {"id"},
                                .on_delete = key.on_delete,
                                .on_update = key.on_update});
  }

  [[nodiscard]] bool has_parents(std::size_t table, const Values& row) const {
    return std::ranges::all_of(keys, [&](const Key& key) {
      const Value& value = row.at(key.column);
      return key.child != table || value.is_null() || rows_.contains({key.parent, value.as_int()});
    });
  }

  std::optional<LoggedRow> insert(std::size_t table) {
    const Values row{some_id(), below(4) == 0 ? Value{} : some_id(),
                     below(4) == 0 ? Value{} : some_id(), Value::of_int(++versions_)};
    if (!has_parents(table, row) || !rows_.try_emplace({table, row[0].as_int()}, row).second)
      return std::nullopt;
    return LoggedRow{table, std::nullopt, row};
  }

  std::optional<LoggedRow> change(std::size_t table) {
    const auto found = rows_.find({table, some_id().as_int()});
    if (found == rows_.end()) return std::nullopt;
    LoggedRow row{table, found->second};
    if (below(3) != 0) {
      row.after = found->second;
      row.after->at(below(version)) = some_id();
      row.after->at(version) = Value::of_int(++versions_);
    }
    const bool is_done = apply(row) && (!row.after || has_parents(table, *row.after));
    return is_done ? std::optional{row} : std::nullopt;
  }

  // False if the statement fails.
  bool apply(const LoggedRow& row) {
    const Value id = row.before.value()[0];
    rows_.erase({row.table, id.as_int()});
    if (row.after && !rows_.try_emplace({row.table, (*row.after)[0].as_int()}, *row.after).second)
      return false;
    if (row.after && (*row.after)[0] == id) return true;
    for (const Key& key : keys) {
      const Rule rule = row.after ? key.on_update : key.on_delete;
      for (std::int64_t child = 0; key.parent == row.table && child < ids; ++child) {
        const auto found = rows_.find({key.child, child});
        if (found == rows_.end() || found->second.at(key.column) != id) continue;
        LoggedRow next{key.child, found->second, found->second};
        next.after->at(key.column) = row.after && rule == Rule::cascade ? (*row.after)[0] : Value{};
        if (!row.after && rule == Rule::cascade) next.after.reset();
        if (rule == Rule::none || !apply(next)) return false;
      }
    }
    return true;
  }

  std::mt19937 random_;
  Tables rows_;
  std::int64_t versions_ = 0;
};

}  // namespace tailrace::simulation
