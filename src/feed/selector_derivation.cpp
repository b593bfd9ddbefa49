// What a Selector tells a sink that keeps tables.
#include "feed/former_names.h"
#include "feed/selector.h"

namespace tailrace {

std::optional<Derivation> Selector::derivation_of(const SchemaPtr& schema) {
  const TableSchema& table = *schema;
  const std::optional<sql::Select>& query = transform_.query;
  Derivation derivation{.is_query = query.has_value(),
                        .has_where = query && query->where,
                        .takes_new_columns = !query};
  const TableFilter followed = with_followed_exclusions(filter_, state_, table);
  for (const Column& column : table.columns) {
    if (followed.mask_of(table.name, column.name).value_or(Mask::exclude) != Mask::exclude)
      derivation.masked.insert(fold_case(column.name));
  }
  if (!query && derivation.masked.empty()) return std::nullopt;
  derivation.inputs = derivation.masked;

  const auto known = state_.selected.find(table.name);
  TableTraits traits = known != state_.selected.end() ? known->second.traits : TableTraits{};
  const BoundTransform selection = bind(schema, state_.renamed_columns, traits);
  const auto name_at = [&](std::size_t index) { return fold_case(table.columns[index].name); };
  derivation.schema = selection.schema;
  for (const auto& [column, eval] : selection.sources)
    derivation.origins.push_back(eval ? "" : name_at(column));

  const auto add_columns = [&](const sql::Expr& expr, std::set<std::string>& names) {
    for (const std::string& given : column_names_in(expr)) {
      if (const auto index = state_.renamed_columns.find(table, given))
        names.insert(name_at(*index));
    }
  };
  if (const sql::Expr* predicate = transform_.predicate_of(table.name))
    add_columns(*predicate, derivation.predicate_columns);
  if (!query) return derivation;
  if (query->where) add_columns(*query->where, derivation.inputs);
  for (const sql::SelectItem& item : query->list) {
    derivation.takes_new_columns |= item.is_star;
    if (item.value.kind != sql::Expr::Kind::column) add_columns(item.value, derivation.inputs);
  }
  return derivation;
}

}  // namespace tailrace
