#include "sql/transform.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/cursor.h"
#include "sql/lexer.h"
#include "sql/problem.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

using sql::Expr;

// In the order of Mask.
constexpr std::string_view mask_names[] = {"last4", "hash", "null"};

// The offset of the first of `marks` that is outside quotes and comments, or the text's size.
std::size_t find_bare(std::string_view text, std::string_view marks, std::size_t from = 0) {
  while (from < text.size() && marks.find(text[from]) == std::string_view::npos)
    from += sql::first_token(text.substr(from)).text.size();
  return from;
}

auto parse_text(std::string_view text, std::string_view role, std::string_view form, auto parse) {
  std::ignore = sql::parsable(text, role);
  try {
    return parse();
  } catch (const sql::Problem& problem) {
    throw sql::to_error(problem, text, role, form);
  }
}

TablePredicate take_predicate(std::string_view text, std::size_t& offset) {
  TablePredicate predicate;
  const std::size_t colon = find_bare(text, ":;", offset);
  if (text.substr(colon).starts_with(':') && !text.substr(colon).starts_with("::")) {
    predicate.tables = parse_excluded_tables(text.substr(offset, colon - offset));
    if (predicate.tables.empty()) sql::Cursor{text, offset}.fail("expected a table's name");
    offset = colon + 1;
  }
  predicate.condition = sql::parse_expression(text, offset);
  if (predicate.condition.depends_on_event()) {
    sql::Cursor{text, predicate.condition.offset}.fail(
        "this predicate asks for events, and not for rows",
        Fix{"put it in a query: CREATE CHANGEFEED ... AS SELECT"});
  }
  return predicate;
}

std::string spelled_tables(const std::vector<TablePattern>& tables) {
  std::vector<std::string> names;
  for (const TablePattern& table : tables) names.push_back(table.text());
  return join(names, ", ");
}

std::string folded_sql(const Expr& expr) {
  return sql::to_sql(expr, [](const std::string& name) { return fold_case(name); });
}

}  // namespace

sql::Select parse_query(std::string_view text) {
  return parse_text(text, "the query", "write SELECT column, column FROM db.table WHERE condition",
                    [&] {
                      sql::Select query = sql::parse_select(text);
                      sql::Cursor rest{text, query.bytes};
                      rest.take(";");
                      if (rest.offset() != text.size()) rest.fail("expected the end of the query");
                      return query;
                    });
}

std::vector<TablePredicate> parse_predicates(std::string_view text) {
  return parse_text(
      text, "the predicate",
      "write it as in tenant_id = 1, or in shop.tenants: id = 1; tenant_id = 1", [&] {
        if (text.size() > sql::max_query_bytes) {
          throw UsageError{
              fmt::format("the predicates may have at most {} KiB", sql::max_query_bytes >> 10),
              Fix{"shorten them"}};
        }
        std::vector<TablePredicate> predicates;
        std::size_t offset = 0;
        do {
          predicates.push_back(take_predicate(text, offset));
          sql::Cursor rest{text, offset};
          if (offset != text.size() && !rest.take(";"))
            rest.fail("expected a semicolon or the end");
          offset = rest.offset();
          if (offset != text.size() && predicates.back().tables.empty())
            rest.fail("the predicate before this one is for every table", Fix{"put that one last"});
        } while (offset != text.size());
        return predicates;
      });
}

std::vector<ColumnPattern> parse_masks(std::string_view text) {
  std::vector<ColumnPattern> masks;
  for (text = trim_typed(text); !text.empty();) {
    const std::string_view entry = text.substr(0, find_bare(text, ","));
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
    const std::size_t sign = find_bare(entry, "=");
    const std::vector<ColumnPattern> columns = parse_excluded_columns(entry.substr(0, sign));
    const auto* name = std::ranges::find(
        mask_names, lower_case(trim(entry.substr(std::min(sign + 1, entry.size())))));
    if (columns.empty() || name == std::end(mask_names)) {
      throw UsageError{columns.empty() ? "a mask names no column"
                                       : columns[0].text() + " has no mask that tailrace knows",
                       Fix{"write table.column=hash, =last4 or =null, with commas between them"}};
    }
    masks.push_back(columns[0]);
    masks.back().mask = static_cast<Mask>(name - mask_names);
  }
  return masks;
}

std::set<std::string> column_names_in(const Expr& expr) {
  std::set<std::string> names;
  std::ignore = expr.has([&](const Expr& part) {
    if ((part.kind == Expr::Kind::column || part.kind == Expr::Kind::previous) &&
        !part.text.empty())
      names.insert(fold_case(part.text));
    return false;
  });
  return names;
}

const Expr* Transform::predicate_of(const TableName& table) const {
  const auto found = std::ranges::find_if(predicates, [&](const TablePredicate& each) {
    return each.tables.empty() ||
           std::ranges::any_of(each.tables, [&](const TablePattern& pattern) {
             return pattern.matches(table, true);
           });
  });
  return found != predicates.end() ? &found->condition : nullptr;
}

std::vector<const Expr*> Transform::conditions_of(const TableName& table) const {
  std::vector<const Expr*> conditions;
  if (const Expr* predicate = predicate_of(table)) conditions.push_back(predicate);
  if (query && query->where) conditions.push_back(&*query->where);
  return conditions;
}

bool Transform::has(const std::function<bool(const Expr&)>& test) const {
  return std::ranges::any_of(
             predicates, [&](const TablePredicate& each) { return each.condition.has(test); }) ||
         (query && ((query->where && query->where->has(test)) ||
                    std::ranges::any_of(query->list, [&](const sql::SelectItem& item) {
                      return item.value.has(test);
                    })));
}

bool Transform::asks_for_events() const {
  return query && ((query->where && query->where->depends_on_event()) ||
                   std::ranges::any_of(query->list, [](const sql::SelectItem& item) {
                     return item.value.asks_for_event();
                   }));
}

bool Transform::selects_all_columns() const {
  return !query || std::ranges::any_of(query->list, [](const sql::SelectItem& item) {
    return item.is_star || (item.value.kind == Expr::Kind::previous && item.value.text.empty());
  });
}

bool Transform::needs_hash_key() const {
  return std::ranges::count(masks, Mask::hash, &ColumnPattern::mask) != 0 ||
         has([](const Expr& part) { return part.is_call("keyed_hash"); });
}

std::string Transform::spelled_query() const {
  if (!query) return "";
  std::vector<std::string> items;
  for (const auto& [value, name, is_star] : query->list) {
    items.push_back(!is_star ? folded_sql(value) + " AS " + string_literal(name)
                    : value.kind == Expr::Kind::previous ? "cdc_prev.*"
                                                         : "*");
  }
  return fmt::format("SELECT {} FROM {}{}", join(items, ", "), query->table.table.text(),
                     query->where ? " WHERE " + folded_sql(*query->where) : "");
}

std::string Transform::spelled_predicates() const {
  std::vector<std::string> parts;
  for (const auto& [tables, condition] : predicates)
    parts.push_back((tables.empty() ? "" : spelled_tables(tables) + ": ") + folded_sql(condition));
  return join(parts, "; ");
}

std::string Transform::spelled_masks() const {
  std::set<std::string> sorted;
  for (const ColumnPattern& each : masks)
    sorted.insert(
        fmt::format("{}={}", fold_case(each.text()), mask_names[static_cast<int>(each.mask)]));
  return fmt::to_string(fmt::join(sorted, ", "));
}

}  // namespace tailrace
