#pragma once

#include <memory>
#include <optional>
#include <string>

#include "feed/source.h"
#include "sql/bound_transform.h"

namespace tailrace {

// One table's predicate, for a reader that is no feed. Its source outlives it and all its copies,
// which are used from one thread.
class Predicate {
 public:
  Predicate(std::string sql, std::shared_ptr<sql::Dialect> dialect, BoundTransform bound)
      : sql_{std::move(sql)}, dialect_{std::move(dialect)}, bound_{std::move(bound)} {}

  [[nodiscard]] const std::string& sql() const { return sql_; }
  // The table as it was when the predicate was bound.
  [[nodiscard]] const SchemaPtr& schema() const { return bound_.from; }
  // `row` has that schema. Throws as sql::Eval does.
  [[nodiscard]] bool matches(Row row) const;

 private:
  std::string sql_;
  std::shared_ptr<sql::Dialect> dialect_;
  BoundTransform bound_;
};

// For the table as it is today. Nothing if it has no predicate, or does not exist. Throws Error if
// the predicate does not fit.
[[nodiscard]] std::optional<Predicate> bind_predicate(const Transform& transform,
                                                      const TableName& table, Source& source);

}  // namespace tailrace
