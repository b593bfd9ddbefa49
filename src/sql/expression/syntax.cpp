#include "sql/expression/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "base/text/utf8.h"

namespace tailrace::sql {
namespace {

using Parts = std::span<const std::string>;

std::string case_sql(Parts parts) {
  std::string sql = "CASE";
  std::size_t i = 0;
  if (parts.size() % 2 == 0) sql += " " + parts[i++];
  for (; i + 1 < parts.size(); i += 2) sql += " WHEN " + parts[i] + " THEN " + parts[i + 1];
  return sql + " ELSE " + parts.back() + " END";
}

std::string call_sql(const std::string& name, Parts parts) {
  const auto rest = [&](std::size_t first) { return join(parts.subspan(first), ", "); };
  const auto is_any = [&](std::string_view names) {
    return names.find(" " + name + " ") != std::string_view::npos;
  };
  if (name == "case" || name == "case value") return case_sql(parts);
  if (parts.empty()) return name + "()";
  if (name == "not" || name == "negate") return (name == "not" ? "(NOT " : "(- ") + rest(0) + ")";
  if (name.starts_with("is ")) return fmt::format("({} {})", parts[0], name);
  if (name.ends_with(" literal")) return fmt::format("{} {}", cut(name, ' ').before, parts[0]);
  if (name == "in") return fmt::format("({} IN ({}))", parts[0], rest(1));
  if (parts.size() == 3) {
    if (name == "between")
      return fmt::format("({} BETWEEN {} AND {})", parts[0], parts[1], parts[2]);
    if (name == "like") return fmt::format("({} LIKE {} ESCAPE {})", parts[0], parts[1], parts[2]);
    if (name == "trim") return fmt::format("TRIM({} {} FROM {})", parts[1], parts[2], parts[0]);
    if (is_any(" date_add date_sub "))
      return fmt::format("{}({}, INTERVAL {} {})", name, parts[0], parts[1], parts[2]);
  }
  if (name == "extract") return fmt::format("EXTRACT({} FROM {})", parts[0], rest(1));
  if (name == "convert") return fmt::format("CONVERT({} USING {})", parts[0], rest(1));
  if (name == "cast") {
    return fmt::format("CAST({} AS {}{})", parts[0], parts[1],
                       parts.size() > 2 ? "(" + rest(2) + ")" : "");
  }
  if (!is_alphanumeric(name.front()) || is_any(" and or xor div like collate "))
    return "(" + join(parts, " " + name + " ") + ")";
  return name + "(" + rest(0) + ")";
}

}  // namespace

bool Expr::has(const std::function<bool(const Expr&)>& test) const {
  return test(*this) ||
         std::ranges::any_of(arguments, [&](const Expr& each) { return each.has(test); });
}

bool Expr::asks_for_event() const {
  return has(
      [](const Expr& part) { return part.kind == Kind::previous || part.is_call("event_op"); });
}

bool Expr::depends_on_event() const {
  return asks_for_event() || has([](const Expr& part) {
           return part.kind == Kind::column && equal_ignoring_case(part.text, change_time_column);
         });
}

std::string name_sql(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

// A string that would need an escape is in hex, which no sql_mode can make the server misread.
std::string string_sql(std::string_view utf8) {
  const auto is_special = [](unsigned char c) { return c < ' ' || c == '\'' || c == '\\'; };
  return is_utf8(utf8) && std::ranges::none_of(utf8, is_special)
             ? fmt::format("'{}'", utf8)
             : "_utf8mb4 X'" + to_hex(utf8) + "'";
}

std::string to_sql(const Expr& expr,
                   const std::function<std::string(const std::string&)>& name_of) {
  switch (expr.kind) {
    case Expr::Kind::null: return "NULL";
    case Expr::Kind::number:
    case Expr::Kind::word: return expr.text;
    case Expr::Kind::string: return string_sql(expr.text);
    case Expr::Kind::bytes: return "X'" + to_hex(expr.text) + "'";
    case Expr::Kind::column: return name_sql(name_of ? name_of(expr.text) : expr.text);
    case Expr::Kind::previous:
      return expr.text.empty() ? "cdc_prev" : "cdc_prev." + name_sql(expr.text);
    case Expr::Kind::call: break;
  }
  std::vector<std::string> parts;
  parts.reserve(expr.arguments.size());
  for (const Expr& each : expr.arguments) parts.push_back(to_sql(each, name_of));
  return call_sql(expr.text, parts);
}

}  // namespace tailrace::sql
