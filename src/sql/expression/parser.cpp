// By the levels of the servers' own grammar (sql_yacc.yy): expr, bool_pri, predicate, bit_expr and
// simple_expr. An operator becomes a call by its name, and a special form by its function's.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/cursor.h"

namespace tailrace::sql {
namespace {

using Arguments = std::vector<Expr>;

// From the loosest. Spaces part the operators of one level.
constexpr std::string_view arithmetic_levels[] = {"|", "&", "<< >>", "+ -", "* / % div mod", "^"};
constexpr std::string_view units = " microsecond second minute hour day week month quarter year ";

struct Refusal {
  std::string_view token;
  std::string_view cause;
  std::string_view fix;
};

constexpr Refusal refused_operators[] = {
    {"||", "|| is OR in MySQL, and joins text elsewhere", "write OR, or CONCAT(a, b)"},
    {"::", "MySQL has no :: cast", "write CAST(value AS type)"},
    {"ilike", "MySQL has no ILIKE", "write LIKE, which follows the column's collation"},
    {"regexp", "regular expressions are not supported", "use LIKE"},
    {"rlike", "regular expressions are not supported", "use LIKE"}};

template <typename... Parts>
Arguments list_of(Parts... parts) {
  Arguments list;
  (list.push_back(std::move(parts)), ...);
  return list;
}

class Parser {
 public:
  Parser(std::string_view text, std::size_t offset) : text_{text}, in_{text, offset} {}

  Select select() {
    in_.expect("select");
    if (in_.sees("distinct")) refuse_clause();
    is_in_select_ = true;
    Select query;
    do {
      query.list.push_back(item());
    } while (in_.take(","));
    if (!in_.take("from")) in_.fail("expected a comma or FROM");
    query.table_offset = in_.offset();
    std::string table = in_.expect_name("a table's name");
    if (in_.take(".")) {
      query.table.database = NamePattern::exactly(std::exchange(table, in_.expect_name("a name")));
      // CockroachDB's default schema.
      if (equal_ignoring_case(table, "public") && in_.take(".")) table = in_.expect_name("a name");
    }
    query.table.table = NamePattern::exactly(table);
    const auto alias = in_.take("as") ? in_.expect_name("a name") : in_.take_name();
    if (in_.take("where")) query.where = expression();
    for (const auto* word :
         {",", "join", "left", "right", "group", "having", "order", "limit", "union"}) {
      if (in_.sees(word)) refuse_clause();
    }
    for (const auto& [qualifier, offset] : qualifiers_) {
      if (equal_ignoring_case(qualifier, alias.value_or(table))) continue;
      Cursor{text_, offset}.fail("this is not the query's table",
                                 Fix{"write the column's name alone"});
    }
    query.bytes = in_.end_of_last();
    return query;
  }

  Expr expression() {
    const Nesting nesting{*this};
    return chain("or", [&] {
      return chain("xor", [&] { return chain("and", [&] { return negation(); }); });
    });
  }

  [[nodiscard]] std::size_t offset() const { return in_.offset(); }

 private:
  // Bounds the parser's own recursion. `call` bounds that of the tree's readers.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : depth_{parser.depth_} { parser.require_depth(++depth_); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    unsigned& depth_;
  };

  void require_depth(unsigned depth) const {
    if (depth <= max_expression_depth) return;
    in_.fail(fmt::format("expressions may be nested at most {} deep", max_expression_depth),
             Fix{"simplify this one"});
  }

  [[noreturn]] void refuse_clause() const {
    in_.fail("a changefeed's query looks at one row of one table at a time",
             Fix{"leave out joins, subqueries, DISTINCT, GROUP BY, ORDER BY and LIMIT"});
  }

  [[nodiscard]] Expr call(std::string_view name, std::size_t offset, Arguments arguments) const {
    Expr made{Expr::Kind::call, std::string{name}, std::move(arguments), offset};
    for (const Expr& each : made.arguments) made.depth = std::max(made.depth, each.depth + 1);
    require_depth(made.depth);
    return made;
  }

  [[nodiscard]] Expr negated(bool is_negated, Expr test) const {
    const std::size_t at = test.offset;
    return is_negated ? call("not", at, list_of(std::move(test))) : std::move(test);
  }

  SelectItem item() {
    const std::size_t start = in_.offset();
    if (in_.take("*"))
      return {.value = {.kind = Expr::Kind::column, .offset = start}, .is_star = true};
    star_ = Star::allowed;
    star_offset_ = start;
    SelectItem selected{expression()};
    selected.is_star = std::exchange(star_, Star::refused) == Star::seen;
    const Expr& value = selected.value;
    if (selected.is_star) {
      if (value.kind == Expr::Kind::call) Cursor{text_, start}.fail("a * must stand alone");
      return selected;
    }
    const bool is_named = value.kind == Expr::Kind::column || value.is_call("event_op") ||
                          (value.kind == Expr::Kind::previous && !value.text.empty());
    selected.name = is_named ? value.text : text_.substr(start, in_.end_of_last() - start);
    if (in_.take("as")) {
      selected.name = in_.expect_name("a name");
    } else if (auto alias = in_.take_name()) {
      selected.name = std::move(*alias);
    }
    return selected;
  }

  Expr chain(std::string_view name, auto operand) {
    const std::size_t at = in_.offset();
    Arguments operands = list_of(operand());
    while (in_.take(name) || (name == "and" && in_.take("&&"))) operands.push_back(operand());
    return operands.size() == 1 ? std::move(operands.front()) : call(name, at, std::move(operands));
  }

  Expr negation() {
    const std::size_t at = in_.offset();
    if (!in_.take("not")) return comparison();
    const Nesting nesting{*this};
    return call("not", at, list_of(negation()));
  }

  Expr comparison() {
    Expr left = predicate();
    for (std::size_t at = in_.offset();; at = in_.offset()) {
      if (in_.take("is")) {
        left = is_test(at, std::move(left));
      } else if (const auto name = take_any("<=> <= >= <> != = < >"); !name.empty()) {
        left = call(name == "!=" ? "<>" : name, at, list_of(std::move(left), predicate()));
      } else {
        return left;
      }
    }
  }

  Expr is_test(std::size_t at, Expr left) {
    const bool is_not = in_.take("not");
    if (in_.take("distinct")) {
      in_.expect("from");
      return negated(!is_not, call("<=>", at, list_of(std::move(left), predicate())));
    }
    const std::string_view what = take_any("null unknown true false");
    if (what.empty()) in_.fail("expected NULL, TRUE, FALSE or DISTINCT FROM");
    return negated(is_not, call(what == "unknown" ? "is null" : fmt::format("is {}", what), at,
                                list_of(std::move(left))));
  }

  Expr predicate() {
    Arguments operands = list_of(arithmetic(0));
    const std::size_t at = in_.offset();
    const bool is_not = in_.take("not");
    const std::string_view name = take_any("in between like");
    if (name == "in") {
      in_.expect("(");
      take_list(operands);
    } else if (name == "between") {
      operands.push_back(arithmetic(0));
      in_.expect("and");
      const Nesting nesting{*this};
      operands.push_back(predicate());
    } else if (name == "like") {
      operands.push_back(unary());
      if (in_.take("escape")) operands.push_back(unary());
    } else {
      refuse_operators();
      if (is_not) in_.fail("expected IN, BETWEEN or LIKE");
      return std::move(operands.front());
    }
    return negated(is_not, call(name, at, std::move(operands)));
  }

  void refuse_operators() const {
    for (const auto& [token, cause, fix] : refused_operators) {
      if (in_.sees(token)) in_.fail(std::string{cause}, Fix{std::string{fix}});
    }
  }

  Expr arithmetic(std::size_t level) {
    if (level == std::size(arithmetic_levels)) return unary();
    Expr left = arithmetic(level + 1);
    for (std::size_t at = in_.offset(); !in_.sees("&&"); at = in_.offset()) {
      refuse_operators();
      const std::string_view name = take_any(arithmetic_levels[level]);
      if (name.empty()) break;
      if ((name == "+" || name == "-") && in_.sees("interval")) {
        left = shifted(name == "+" ? "date_add" : "date_sub", at, std::move(left));
      } else {
        left =
            call(name == "mod" ? "%" : name, at, list_of(std::move(left), arithmetic(level + 1)));
      }
    }
    return left;
  }

  Expr shifted(std::string_view name, std::size_t at, Expr time) {
    in_.expect("interval");
    Expr amount = expression();
    return call(name, at, list_of(std::move(time), std::move(amount), unit()));
  }

  Expr unary() {
    const std::size_t at = in_.offset();
    if (const std::string_view name = take_any("- + binary"); !name.empty()) {
      const Nesting nesting{*this};
      Expr operand = unary();
      if (name == "+") return operand;
      if (name == "-") return call("negate", at, list_of(std::move(operand)));
      return call("cast", at, list_of(std::move(operand), Expr{Expr::Kind::word, "binary"}));
    }
    Expr value = primary();
    for (std::size_t next = in_.offset();; next = in_.offset()) {
      if (const std::string_view arrow = take_any("->> ->"); !arrow.empty()) {
        value = call("json_extract", next, list_of(std::move(value), primary()));
        if (arrow == "->>") value = call("json_unquote", next, list_of(std::move(value)));
      } else if (in_.take("collate")) {
        value = call("collate", next, list_of(std::move(value), word("a collation")));
      } else {
        return value;
      }
    }
  }

  Expr primary() {
    const std::size_t at = in_.offset();
    if (std::optional<Expr> literal = in_.take_literal()) return std::move(*literal);
    if (in_.take("null")) return {.offset = at};
    if (const std::string_view truth = take_any("true false"); !truth.empty())
      return {.kind = Expr::Kind::number, .text = truth == "true" ? "1" : "0", .offset = at};
    if (in_.take("case")) return case_of(at);
    if (in_.sees("select") || in_.sees("exists")) refuse_clause();
    if (in_.take("(")) {
      Expr inner = expression();
      if (in_.sees(","))
        in_.fail("rows cannot be compared as a whole", Fix{"write (a = 1 AND b = 2) OR ..."});
      in_.expect(")");
      const bool is_row = inner.kind == Expr::Kind::previous && inner.text.empty();
      if (is_row && in_.take(".")) inner.text = field(at);
      return inner;
    }
    const std::string name = in_.word();
    if (Cursor ahead = in_; !name.empty() && is_made_of(name, "_") && ahead.take(name)) {
      if (ahead.take("(")) {
        in_ = ahead;
        return function(name, at);
      }
      if ((name == "b" || name == "n" || name.starts_with('_')) && ahead.sees("'")) {
        in_.fail("a string cannot have this prefix here",
                 Fix{name == "b" ? "write the number in decimal digits" : "leave it out"});
      }
      if ((name == "date" || name == "time" || name == "timestamp") && ahead.sees("'")) {
        in_ = ahead;
        return call(name + " literal", at, list_of(primary()));
      }
    }
    return column(at);
  }

  Expr column(std::size_t at) {
    std::optional<std::string> name = in_.take_name();
    if (!name) in_.fail("expected a value");
    if (equal_ignoring_case(*name, "cdc_prev"))
      return {.kind = Expr::Kind::previous, .text = in_.take(".") ? field(at) : "", .offset = at};
    if (in_.take(".")) {
      std::string qualifier = std::exchange(*name, field(at));
      if (!name->empty() && in_.take(".")) qualifier = std::exchange(*name, field(at));
      if (!is_in_select_) {
        Cursor{text_, at}.fail("a predicate is for any table",
                               Fix{"write the column's name alone"});
      }
      qualifiers_.emplace_back(std::move(qualifier), at);
    }
    return {.kind = Expr::Kind::column, .text = std::move(*name), .offset = at};
  }

  // Empty for a star, which only a whole item of the list may have.
  std::string field(std::size_t at) {
    if (star_ == Star::allowed && at == star_offset_ && in_.take("*")) {
      star_ = Star::seen;
      return "";
    }
    return in_.expect_name("a column's name");
  }

  // The arguments are the value if there is one, each WHEN and THEN, and the ELSE.
  Expr case_of(std::size_t at) {
    const bool has_value = !in_.sees("when");
    Arguments parts = has_value ? list_of(expression()) : Arguments{};
    do {
      in_.expect("when");
      parts.push_back(expression());
      in_.expect("then");
      parts.push_back(expression());
    } while (in_.sees("when"));
    parts.push_back(in_.take("else") ? expression() : Expr{.offset = at});
    in_.expect("end");
    return call(has_value ? "case value" : "case", at, std::move(parts));
  }

  // After the opening parenthesis.
  Expr function(std::string name, std::size_t at) {
    Arguments list;
    if (name == "cast" || name == "convert") {
      list.push_back(expression());
      if (name == "convert" && in_.take("using")) {
        list.push_back(word("a charset"));
      } else {
        in_.expect(std::exchange(name, "cast") == "cast" ? "as" : ",");
        take_type(list);
      }
    } else if (name == "date_add" || name == "date_sub") {
      Expr time = expression();
      in_.expect(",");
      list = shifted(name, at, std::move(time)).arguments;
    } else if (name == "extract") {
      list.push_back(unit());
      in_.expect("from");
      list.push_back(expression());
    } else if (name == "trim") {
      list = trimmed();
    } else if (!in_.sees(")")) {
      if (in_.sees("*") || in_.sees("distinct")) refuse_clause();
      do {
        list.push_back(list.empty() && name == "timestampdiff" ? unit() : expression());
      } while (in_.take(",") ||
               (name.starts_with("substr") && in_.take(list.size() == 1 ? "from" : "for")));
    }
    in_.expect(")");
    return call(name == "mod" ? "%" : name, at, std::move(list));
  }

  // The text, the side, and what to remove.
  Arguments trimmed() {
    const std::string_view side = take_any("both leading trailing");
    Expr removed{.kind = Expr::Kind::string, .text = " ", .offset = in_.offset()};
    Expr text = !side.empty() && in_.sees("from") ? removed : expression();
    if (in_.take("from")) {
      removed = std::exchange(text, expression());
    } else if (!side.empty()) {
      in_.fail("expected FROM");
    }
    return list_of(std::move(text),
                   Expr{Expr::Kind::word, std::string{side.empty() ? "both" : side}},
                   std::move(removed));
  }

  void take_type(Arguments& list) {
    list.push_back(word("a type"));
    std::string& type = list.back().text;
    if (type.ends_with("signed")) std::ignore = take_any("integer int");
    if (type == "int" || type == "integer") type = "signed";
    if (!in_.take("(")) return;
    do {
      std::optional<Expr> size = in_.take_literal();
      if (!size || size->kind != Expr::Kind::number) in_.fail("expected a number");
      list.push_back(std::move(*size));
    } while (in_.take(","));
    in_.expect(")");
  }

  void take_list(Arguments& list) {
    do {
      list.push_back(expression());
    } while (in_.take(","));
    in_.expect(")");
  }

  std::string_view take_any(std::string_view tokens) {
    while (!tokens.empty()) {
      const auto [token, rest] = cut(tokens, ' ');
      if (in_.take(token)) return token;
      tokens = rest.value_or("");
    }
    return {};
  }

  Expr word(std::string_view what) {
    Expr taken{.kind = Expr::Kind::word, .text = in_.word(), .offset = in_.offset()};
    if (taken.text.empty() || !is_made_of(taken.text, "_"))
      in_.fail(fmt::format("expected {}", what));
    in_.expect(taken.text);
    return taken;
  }

  Expr unit() {
    if (units.find(" " + in_.word() + " ") == std::string_view::npos)
      in_.fail("expected a unit, from MICROSECOND to YEAR");
    return word("a unit");
  }

  enum class Star { refused, allowed, seen };

  std::string_view text_;
  Cursor in_;
  unsigned depth_ = 0;
  bool is_in_select_ = false;
  Star star_ = Star::refused;
  std::size_t star_offset_ = 0;
  std::vector<std::pair<std::string, std::size_t>> qualifiers_;
};

}  // namespace

Select parse_select(std::string_view text) { return Parser{text, 0}.select(); }

Expr parse_expression(std::string_view text, std::size_t& offset) {
  Parser parser{text, offset};
  Expr parsed = parser.expression();
  offset = parser.offset();
  return parsed;
}

}  // namespace tailrace::sql
