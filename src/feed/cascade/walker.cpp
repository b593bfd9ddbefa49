#include "feed/cascade/walker.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/io/spool.h"
#include "change/packed_row.h"
#include "change/table_filter.h"

namespace tailrace {
namespace {

constexpr std::size_t parents_memory_bytes = 1 << 20;

// A key of the table's own children.
struct NextStep {
  CascadeGraph::Step step;
  bool clears = false;
  bool commutes = false;
  bool is_on_primary_key = false;

  // For each of its columns:
  std::vector<Column> columns;
  std::vector<std::size_t> slots;  // In the rows that the store gives.
  std::vector<Column> set_columns;
  std::vector<std::optional<Value>> new_values;
};

// The changed rows of one table, in their turn as parents.
class Parents {
 public:
  Parents(const CascadeGraph& graph, const Cascade& cascade, const TableSchema& schema)
      : cascade_{cascade}, schema_{schema}, set_(cascade.set_columns.size()) {
    unpack(cascade.set, set_);
    const bool deletes = cascade.step.deletes;
    std::vector<std::string> changed;
    for (const Column& column : cascade.set_columns) changed.push_back(column.name);
    for (const CascadeGraph::Step step : graph.steps_from(cascade.table(), deletes, changed)) {
      next_.push_back(plan(step));
      next_.back().commutes = deletes && graph.commutes(step);
    }
    // InnoDB goes through the parent's indexes, and its primary key comes first.
    std::ranges::stable_partition(next_, &NextStep::is_on_primary_key);
  }

  [[nodiscard]] const std::vector<std::size_t>& referenced() const { return referenced_; }

  void add_steps(Row row, CascadeList& list) const {
    for (const NextStep& next : next_) {
      std::vector<ColumnValue> where;
      std::vector<ColumnValue> set;
      bool is_changed = cascade_.step.deletes;
      for (std::size_t i = 0; i < next.slots.size(); ++i) {
        const Value& old = row[next.slots[i]];
        where.push_back({&next.columns[i], old});
        const bool differs = next.new_values[i] && *next.new_values[i] != old;
        is_changed |= differs;
        if (next.clears) {
          set.push_back({&next.columns[i], Value{}});
        } else if (differs) {
          set.push_back({&next.set_columns[i], *next.new_values[i]});
        }
      }
      const auto is_null = [](const ColumnValue& each) { return each.value.is_null(); };
      if (is_changed && std::ranges::none_of(where, is_null))
        list.add(next.step, where, set, next.commutes);
    }
  }

 private:
  NextStep plan(CascadeGraph::Step step) {
    const ForeignKey& key = step.link->key;
    const std::vector<std::size_t> indexes = indexes_of(key);
    const ForeignKey::Rule rule = cascade_.step.deletes ? key.on_delete : key.on_update;
    NextStep next{.step = step,
                  .clears = rule == ForeignKey::Rule::set_null,
                  .is_on_primary_key = indexes == schema_.key};
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      if (std::ranges::count(referenced_, indexes[i]) == 0) referenced_.push_back(indexes[i]);
      next.slots.push_back(std::ranges::find(referenced_, indexes[i]) - referenced_.begin());

      const Column& own = schema_.columns[indexes[i]];
      const auto set = std::ranges::find(cascade_.set_columns, fold_case(own.name),
                                         [](const Column& each) { return fold_case(each.name); });
      const bool is_set = set != cascade_.set_columns.end();
      next.columns.emplace_back(own).name = key.columns[i];
      std::optional<Value>& value = next.new_values.emplace_back();
      if (is_set) value = set_[set - cascade_.set_columns.begin()];
      // Text goes on down as this table has stored it.
      const bool is_text = is_set && value->has_bytes() && set->type == ColumnType::text &&
                           own.type == ColumnType::text && set->charset == own.charset;
      if (is_text) value = Value::of_bytes(texts_.emplace_back(copied_bytes(*set, own, *value)));
      next.set_columns.emplace_back(is_set && !is_text ? *set : own).name = key.columns[i];
    }
    return next;
  }

  [[nodiscard]] std::vector<std::size_t> indexes_of(const ForeignKey& key) const {
    std::vector<std::size_t> indexes;
    if (key.parent_columns.empty()) indexes = schema_.key;
    for (const std::string& name : key.parent_columns) {
      if (const std::optional<std::size_t> index = schema_.find(name)) indexes.push_back(*index);
    }
    if (!indexes.empty() && indexes.size() == key.columns.size()) return indexes;
    throw Error{"a cascade cannot be followed through " + key.parent.text() +
                    ", as the columns of the foreign key " + key.name + " are unknown",
                Fix{"read the tables anew with a rescan"}};
  }

  const Cascade& cascade_;
  const TableSchema& schema_;
  std::vector<Value> set_;
  std::list<std::string> texts_;  // Which new values point to.
  std::vector<NextStep> next_;
  std::vector<std::size_t> referenced_;
};

}  // namespace

// The rows change before their children are looked for, which ends the walk in a cycle.
void walk_cascade(const CascadeGraph& graph, const Cascade& cascade, CascadeStore& store) {
  const TableSchema* schema = store.schema(cascade.table());
  if (schema == nullptr) return;
  const Parents parents{graph, cascade, *schema};
  Spool rows{parents_memory_bytes};
  store.apply(cascade, parents.referenced(), [&](Row row) {
    if (!row.empty()) rows.append(pack(row));
  });

  for (std::vector<Value> row(parents.referenced().size()); !rows.exhausted();) {
    CascadeList list;
    while (!rows.exhausted() && !list.is_full()) {
      unpack(rows.next().value(), row);
      parents.add_steps(row, list);
    }
    for (const Cascade& next : list.cascades()) walk_cascade(graph, next, store);
  }
}

}  // namespace tailrace
