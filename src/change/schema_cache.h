#pragma once

#include <algorithm>
#include <set>
#include <unordered_map>

#include "change/table_schema.h"

namespace tailrace {

// What a stage of the pipeline has worked out for each schema that its rows have had.
template <typename Plan>
class SchemaCache {
 public:
  SchemaCache() = default;
  SchemaCache(const SchemaCache&) = delete;
  SchemaCache& operator=(const SchemaCache&) = delete;

  // Calls `make` for a new schema. The result is valid until the next call.
  Plan& get(const SchemaPtr& schema, auto make) {
    if (last_ == nullptr || last_->first != schema) [[unlikely]] {
      switch_to(schema, make);
    }
    return last_->second;
  }

  // Of one table, or of a whole database.
  void forget(const TableName& scope) {
    std::erase_if(plans_, [&](const auto& plan) { return plan.first->name.is_within(scope); });
    std::erase_if(tables_, [&](const TableName& table) { return table.is_within(scope); });
    last_ = nullptr;
  }

  void clear() {
    plans_.clear();
    tables_.clear();
    last_ = nullptr;
  }

 private:
  // Nothing says when a schema is out of use, so drop all plans once most must be stale.
  static constexpr std::size_t plans_per_table = 16;
  static constexpr std::size_t most_plans = 20'000;

  [[gnu::noinline]] void switch_to(const SchemaPtr& schema, auto make) {
    auto found = plans_.find(schema);
    if (found == plans_.end()) {
      if (plans_.size() > std::min(plans_per_table * tables_.size(), most_plans)) clear();
      found = plans_.emplace(schema, make()).first;
      tables_.insert(schema->name);
    }
    last_ = &*found;
  }

  std::unordered_map<SchemaPtr, Plan> plans_;
  std::set<TableName> tables_;
  std::pair<const SchemaPtr, Plan>* last_ = nullptr;
};

}  // namespace tailrace
