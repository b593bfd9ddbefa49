// The selector's predicates as SQL, for a server to choose rows by.
#include <algorithm>

#include "base/text/text.h"
#include "feed/selector.h"

namespace tailrace {
namespace {

using sql::Expr;

void add_terms(const Expr& condition, std::vector<const Expr*>& terms) {
  if (!condition.is_call("and")) return terms.push_back(&condition);
  for (const Expr& each : condition.arguments) add_terms(each, terms);
}

// MD5 and SHA1 are missing from the newest MySQL, and those for UUIDs from MariaDB.
bool is_known_to_servers(const Expr& term) {
  return !term.depends_on_event() && !term.has([](const Expr& part) {
    return std::ranges::any_of(split("keyed_hash md5 sha sha1 bin_to_uuid uuid_to_bin", ' '),
                               [&](std::string_view name) { return part.is_call(name); });
  });
}

bool is_column_range(const Expr& term) {
  const auto is_literal = [](const Expr& each) {
    return each.kind == Expr::Kind::number || each.kind == Expr::Kind::string;
  };
  return term.kind == Expr::Kind::call &&
         std::ranges::count(split("= < <= > >= in between", ' '), term.text) != 0 &&
         term.arguments[0].kind == Expr::Kind::column &&
         std::all_of(term.arguments.begin() + 1, term.arguments.end(), is_literal);
}

}  // namespace

std::vector<ScanCondition> Selector::scan_conditions(const TableName& table) const {
  std::vector<const Expr*> terms;
  for (const Expr* condition : transform_.conditions_of(table)) add_terms(*condition, terms);
  const auto name_of = std::bind_front(&Selector::present_name, this, table);
  std::vector<ScanCondition> conditions;
  for (const Expr* term : terms) {
    if (!is_known_to_servers(*term)) continue;
    conditions.push_back({sql::to_sql(*term, name_of), {}, is_column_range(*term)});
    for (const std::string& name : column_names_in(*term))
      conditions.back().columns.insert(name_of(name));
  }
  return conditions;
}

std::string Selector::predicate_sql(const TableName& table) const {
  const Expr* predicate = transform_.predicate_of(table);
  return predicate == nullptr
             ? ""
             : sql::to_sql(*predicate, std::bind_front(&Selector::present_name, this, table));
}

}  // namespace tailrace
