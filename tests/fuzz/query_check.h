#pragma once

#include <cstdlib>
#include <string>

#include "format/json/json_encoder.h"
#include "sql/projection.h"

namespace tailrace {

// A source that knows its settings, and fails on every value.
inline std::string answer_of_source(const std::string& expression) {
  if (expression.starts_with("COLLATION(")) return "utf8mb4_bin";
  if (expression.starts_with("@@")) return expression == "@@lc_time_names" ? "en_US" : "4";
  if (expression.find("0.5") != std::string::npos || expression.ends_with("< 0")) return "1";
  throw DecodeError{"the source fails"};
}

inline void evaluate_query(const Transform& transform, Flavor flavor) try {
  using enum ColumnType;
  const Charset latin1 = Charset::named("latin1", flavor).value();
  const auto schema = std::make_shared<const TableSchema>(
      TableSchema{.name = {"db", "t"},
                  .columns = {{"i"},
                              {"u", unsigned_integer},
                              {"d", decimal, {}, {}, 0, {.precision = 9, .scale = 2}},
                              {"f", float64},
                              {"s", text},
                              {"l", text, latin1},
                              {"b", binary},
                              {"e", enumeration, {}, {"x"}},
                              {"j", json},
                              {"t", datetime},
                              {"z", date},
                              {"m", time},
                              {"a", uuid},
                              {"n", text}},
                  .key = {0},
                  .flavor = flavor});
  const Value row[] = {Value::of_int(INT64_MIN),
                       Value::of_uint(UINT64_MAX),
                       Value::of_bytes("-12.50"),
                       Value::of_double(1e300),
                       Value::of_bytes("Zoë 😀, 7"),
                       Value::of_bytes("\xe9"),
                       Value::of_bytes("\xff\x80"),
                       Value::of_uint(1),
                       Value::of_bytes(R"({"a": [1, "\n"]})"),
                       Value::of_civil({5, 4, 3, 2, 29, 2, 2024}),
                       Value::of_civil({}),
                       Value::of_int(-1),
                       Value::of_bytes("0123456789abcdef"),
                       {}};
  sql::Dialect dialect{answer_of_source};
  const sql::Scope scope{
      *schema, dialect, "key", [&](const std::string& name) { return schema->find(name); },
      [](const std::string&, const Column&) { return ColumnTraits{"utf8mb4_bin"}; }};
  Projection projection{
      bind_transform(schema, {.excluded_columns = transform.masks}, transform, scope),
      {true, true}};
  const Change* chosen = projection.choose({Change::Kind::update, schema, row, row}, {});
  Buffer out;
  if (chosen != nullptr)
    make_json_encoder(projection.schema(), "", {.diff = true})->append_value(out, *chosen, {});
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is an answer.
}

// What goes to the source must read back as the same expression, so no text has got out of its
// quotes. Our own syntax lacks the hex strings that it may have.
inline void check_sql_of(const sql::Expr& condition) try {
  const std::string sql = sql::to_sql(condition);
  if (sql.find("_utf8mb4 X'") != std::string::npos || condition.depends_on_event()) return;
  if (sql::to_sql(parse_predicates(sql).at(0).condition) != sql) std::abort();
} catch (const UsageError& error) {
  // Its parentheses may take it past a limit, and a name may hold what a whole text may not.
  const std::string_view cause = error.what();
  if (cause.find(" at most ") == std::string_view::npos &&
      cause.find("NUL") == std::string_view::npos)
    std::abort();
}

inline void check_query(std::string_view text) try {
  Transform transform;
  if (text.starts_with("SELECT")) {
    transform.query = parse_query(transform.query_text = text);
  } else if (text.starts_with('*')) {
    transform.masks = parse_masks(text);
  } else {
    transform.predicates = parse_predicates(transform.predicates_text = text);
  }
  for (const sql::Expr* condition : transform.conditions_of({"db", "t"})) check_sql_of(*condition);
  for (const Flavor flavor : {Flavor::mysql, Flavor::mariadb}) evaluate_query(transform, flavor);
} catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): likewise.
}

}  // namespace tailrace
