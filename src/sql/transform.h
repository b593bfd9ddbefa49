#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "change/table_filter.h"
#include "sql/expression/syntax.h"

namespace tailrace {

struct TablePredicate {
  std::vector<TablePattern> tables;  // Empty for every table.
  sql::Expr condition;
};

// Which rows a feed sends, and what of them: its query, and the options `where` and `mask_columns`.
struct Transform {
  using RowWriter = std::function<void(Buffer&, Row)>;

  std::optional<sql::Select> query;
  std::string query_text;
  std::vector<TablePredicate> predicates;
  std::string predicates_text;
  std::vector<ColumnPattern> masks;
  std::string hash_key;
  // For `cdc_prev` as a whole, if the sink has a way: gives what writes rows as JSON objects.
  std::function<RowWriter(SchemaPtr)> json_writer;

  [[nodiscard]] bool is_empty() const { return !query && predicates.empty() && masks.empty(); }
  // The first of `predicates` that is for the table, or null.
  [[nodiscard]] const sql::Expr* predicate_of(const TableName& table) const;
  // That one and the query's, as far as there are any. A row must meet them all.
  [[nodiscard]] std::vector<const sql::Expr*> conditions_of(const TableName& table) const;
  [[nodiscard]] bool filters(const TableName& table) const { return !conditions_of(table).empty(); }
  [[nodiscard]] bool filters_any() const { return !predicates.empty() || (query && query->where); }
  // Each change is then judged by itself, and the output is no longer a copy of rows.
  [[nodiscard]] bool asks_for_events() const;
  // Also those that it does not name, as a `*` does.
  [[nodiscard]] bool selects_all_columns() const;
  [[nodiscard]] bool needs_hash_key() const;
  // Whether `test` holds for any part of any expression.
  [[nodiscard]] bool has(const std::function<bool(const sql::Expr&)>& test) const;

  // One text for all spellings. Each is empty if there is none.
  [[nodiscard]] std::string spelled_query() const;
  [[nodiscard]] std::string spelled_predicates() const;
  [[nodiscard]] std::string spelled_masks() const;
};

// These throw UsageError, which points at the mistake.
[[nodiscard]] sql::Select parse_query(std::string_view text);
// `shop.tenants: id = 1; shop.a, shop.b*: TRUE; tenant_id = 1`
[[nodiscard]] std::vector<TablePredicate> parse_predicates(std::string_view text);
// `users.email=hash, *.note=null`
[[nodiscard]] std::vector<ColumnPattern> parse_masks(std::string_view text);

// In lower case: those of the row and of `cdc_prev`.
[[nodiscard]] std::set<std::string> column_names_in(const sql::Expr& expr);

}  // namespace tailrace
