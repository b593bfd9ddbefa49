#pragma once

#include <map>

#include "change/change.h"
#include "feed/predicates.h"

namespace tailrace::migrate {

// Tells one tenant's rows of a table from others', on either server. Used from one thread.
class TenantFilter {
 public:
  TenantFilter() = default;  // Every row is the tenant's.
  explicit TenantFilter(Predicate predicate)
      : sql_{predicate.sql()}, predicate_{std::move(predicate)} {}

  // As in connectors/mysql/sink/tenants/tenant_rows.h.
  [[nodiscard]] const std::string& sql() const { return sql_; }

  // Nothing if the predicate's columns are missing from `schema`, or hold other values there.
  [[nodiscard]] std::optional<bool> has(const SchemaPtr& schema, Row row);
  // Whether the row is or was the tenant's. `change` has its before image.
  [[nodiscard]] std::optional<bool> is_changed_by(const Change& change);

 private:
  void switch_to(const SchemaPtr& schema);

  std::string sql_;
  std::optional<Predicate> predicate_;
  SchemaPtr schema_;
  bool fits_ = false;
  std::map<std::size_t, std::size_t> places_;  // Of the predicate's columns, in `schema_`.
  std::vector<Value> values_;
};

}  // namespace tailrace::migrate
