#include "lake/sink/ddl_effect.h"

#include <algorithm>

#include "change/table_filter.h"

namespace tailrace::lake {
namespace {

// An expression or a mask may give another value for a column that has only been widened. And a
// query's own names do not follow a rename.
bool changes_derived_rows(const SchemaChange& change, const Derivation& derivation) {
  const auto is_input = [&](const std::string& name) {
    return derivation.inputs.contains(fold_case(name));
  };
  const auto is_redeclared_input = [&](const Column& column) {
    const std::optional<std::size_t> old = change.before->find(column.name);
    return is_input(column.name) && (!old || change.before->columns[*old] != column);
  };
  const auto is_read = [&](const std::string& name) {
    return is_input(name) || std::ranges::count(derivation.origins, fold_case(name)) != 0;
  };
  return std::ranges::any_of(change.after->columns, is_redeclared_input) ||
         std::ranges::any_of(change.changed_columns, is_input) ||
         std::ranges::any_of(
             derivation.is_query ? change.changed_columns : change.rewritten_columns, is_read);
}

}  // namespace

DdlEffect effect_of(const Notice& ddl, const TableSchema* sent,
                    const std::optional<Derivation>& derivation) {
  using Kind = Notice::Kind;
  using enum SchemaChange::Effect;
  const SchemaChange& change = ddl.schema_change;
  if (change.effect == nothing || change.is_half_of_swap || ddl.renaming.is_planned)
    return DdlEffect::none;
  if (change.is_emptied)
    return ddl.kind == Kind::dropped && !change.after ? DdlEffect::dropped : DdlEffect::emptied;
  if (ddl.kind == Kind::created || (ddl.kind == Kind::dropped && change.effect == rows_kept))
    return DdlEffect::created;
  if (ddl.kind == Kind::altered && change.effect == unknown) return DdlEffect::none;
  if (change.effect == unknown || change.effect == rows_gone || change.changes_keys ||
      ddl.kind == Kind::arrived || sent == nullptr || !change.before)
    return DdlEffect::rewritten;
  const bool has_new_values =
      derivation ? changes_derived_rows(change, *derivation)
                 : std::ranges::any_of(change.rewritten_columns, [&](const std::string& name) {
                     return sent->find(name).has_value();
                   });
  return has_new_values ? DdlEffect::rewritten : DdlEffect::altered;
}

}  // namespace tailrace::lake
