#include "feed/predicates.h"

namespace tailrace {

bool Predicate::matches(Row row) const {
  dialect_->next_row();
  const Value truth = bound_.conditions.front()({row});
  return !truth.is_null() && truth.as_uint() != 0;
}

std::optional<Predicate> bind_predicate(const Transform& transform, const TableName& table,
                                        Source& source) {
  const sql::Expr* condition = transform.predicate_of(table);
  const SchemaPtr schema = condition != nullptr ? source.schema(table) : nullptr;
  if (!schema) return std::nullopt;
  auto dialect = std::make_shared<sql::Dialect>(std::bind_front(&Source::evaluate, &source));
  TableTraits traits = source.column_traits(table);
  const sql::Scope scope{
      *schema, *dialect, transform.hash_key,
      [&](const std::string& name) { return schema->find(name); },
      [&](const std::string& name, const Column&) { return traits[fold_case(name)]; }};
  return Predicate{sql::to_sql(*condition), dialect, bind_transform(schema, {}, transform, scope)};
}

}  // namespace tailrace
