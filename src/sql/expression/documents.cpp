// JSON_EXTRACT, JSON_UNQUOTE and JSON_VALUE. MySQL keeps a document in a normal form, and MariaDB
// as it was typed. Where reading typed text is a matter of opinion, the source is asked.
#include <fmt/core.h>

#include <algorithm>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "sql/expression/call.h"
#include "sql/expression/json_path.h"

namespace tailrace::sql {
namespace {

constexpr int least_depth_limit = 31;

bool is_container(Bytes value) { return value.starts_with('[') || value.starts_with('{'); }

// Nothing if it has an escape that stands for no character.
std::optional<std::string> string_content(Bytes quoted) {
  std::string text(quoted.size() + json::slack_bytes, '\0');
  char* out = text.data();
  const char* const end = quoted.data() + quoted.size() - 1;
  for (const char* in = quoted.data() + 1; in < end && out != nullptr;) {
    if (*in == '"' || static_cast<unsigned char>(*in) < ' ') return std::nullopt;
    out = *in == '\\' ? json::unescape(out, in, end) : std::fill_n(out, 1, *in++);
  }
  return out != nullptr ? std::optional{text.substr(0, out - text.data())} : std::nullopt;
}

bool is_plain_document(Bytes text, Buffer& scratch) {
  scratch.clear();
  const auto brackets = [&] {
    return std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; });
  };
  return (text.size() < std::size_t{2} * least_depth_limit || brackets() < least_depth_limit ||
          spaced_json(text).depth < least_depth_limit) &&
         append_respelled_json(scratch, text);
}

// Whether MySQL would print this value, which it has parsed from text, as it is.
bool is_normal(Bytes value) {
  if (value.starts_with('"')) return value.find('\\') == Bytes::npos;
  return value == "true" || value == "false" || value == "null" ||
         (value != "-0" && parse_number<std::int64_t>(value));
}

// Gives the value at the path; nothing if that is in doubt.
std::function<std::optional<Bytes>(Bytes)> path_reader(Call& call) {
  const Expr& given = call.expr.arguments[1];
  const std::optional<JsonPath> path =
      given.kind == Expr::Kind::string ? JsonPath::parse(given.text) : std::nullopt;
  if (!path)
    refuse(given.offset, "this path",
           R"(write a string such as '$.a[0]."b c"', without wildcards or escapes)");
  const bool is_stored = call[0].type == Type::json && !call.scope.is_mariadb();
  if (call[0].type != Type::json && call[0].type != Type::text)
    throw Misfit{call[0].offset, fmt::format("this is {}, and no document", type_name(call[0])),
                 Fix{"give JSON or text"}};
  return [=, is_mysql = !call.scope.is_mariadb(),
          scratch = std::make_shared<Buffer>()](Bytes document) -> std::optional<Bytes> {
    if (!is_stored && !is_plain_document(document, *scratch)) return std::nullopt;
    const auto [value, is_doubtful] = path->find(document);
    if (is_doubtful || (is_mysql && !is_stored && !value.empty() && !is_normal(value)))
      return std::nullopt;
    return value;
  };
}

// The source says which collation its own call would have.
Typed text_like(const std::string& sql, const Scope& scope) {
  const std::string collation =
      scope.is_mariadb() ? scope.dialect.ask("COLLATION(" + sql + ")") : "utf8mb4_bin";
  return {.type = Type::text,
          .coercion = {
              Charset::named(cut(collation, '_').before, scope.schema.flavor).value_or(Charset{}),
              collation}};
}

Typed bind_extract(Call& call) {
  Typed result{.type = Type::json, .coercion = call[0].coercion};
  if (!call.scope.is_mariadb())
    result.coercion = {.collation = "utf8mb4_bin", .level = Coercion::Level::column};
  return call.strict(
      result,
      [read = path_reader(call), &dialect = call.scope.dialect](Operands values) -> Computed {
        const std::optional<Bytes> value = read(values[0].as_bytes());
        if (!value) return std::nullopt;
        if (value->empty()) return Value{};
        return is_container(*value) ? dialect.keep(spaced_json(*value).text)
                                    : Value::of_bytes(*value);
      });
}

Typed bind_unquote(Call& call) {
  if (call[0].type != Type::json)
    refuse(call[0].offset, "JSON_UNQUOTE of what is not JSON",
           "write JSON_EXTRACT(..., '$') inside it");
  const Typed result = text_like("JSON_UNQUOTE('1')", call.scope);
  const bool is_narrow = result.coercion.charset != Charset{};
  return call.strict(
      result, [is_narrow, &dialect = call.scope.dialect](Operands values) -> Computed {
        const Bytes value = values[0].as_bytes();
        std::optional<std::string> content;
        if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
          const Bytes inside = value.substr(1, value.size() - 2);
          if (std::ranges::all_of(
                  inside, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }))
            return Value::of_bytes(inside);
          if (!(content = string_content(value))) return std::nullopt;
        } else if (value.find('"') < value.find_first_of("[{")) {
          return std::nullopt;
        }
        if (is_narrow && std::ranges::any_of(content ? *content : value,
                                             [](unsigned char c) { return c >= 0xf0; }))
          return std::nullopt;
        return content ? dialect.keep(*content) : Value::of_bytes(value);
      });
}

Typed bind_json_value(Call& call) {
  constexpr std::size_t longest_in_mysql = 512;
  const bool is_mariadb = call.scope.is_mariadb();
  Typed result{.type = Type::text, .coercion = call[0].coercion};
  if (!is_mariadb) result.coercion = {.collation = "utf8mb4_0900_bin"};
  const bool is_narrow = result.coercion.charset != Charset{};
  return call.strict(
      result,
      [=, read = path_reader(call), &dialect = call.scope.dialect](Operands values) -> Computed {
        const std::optional<Bytes> value = read(values[0].as_bytes());
        if (!value || (!is_mariadb && value->size() > longest_in_mysql)) return std::nullopt;
        if (value->empty()) return Value{};
        if (value->starts_with('"')) {
          const std::optional<std::string> content = string_content(*value);
          if (!content || (is_narrow && value->find("\\u") != Bytes::npos)) return std::nullopt;
          return dialect.keep(*content);
        }
        if (value->find_first_of("[{tfn") != 0) return Value::of_bytes(*value);
        // Versions differ on these, but not from one document to the next.
        if (!is_mariadb && is_container(*value)) return std::nullopt;
        const Bytes sample = is_container(*value) ? "[]" : *value;
        const auto answer = dialect.ask_value(fmt::format("JSON_VALUE('[{}]', '$[0]')", sample));
        return answer ? dialect.keep(*answer) : Value{};
      });
}

}  // namespace

std::span<const Function> json_functions() {
  static constexpr Function all[] = {{"json_extract", 2, 2, bind_extract},
                                     {"json_unquote", 1, 1, bind_unquote},
                                     {"json_value", 2, 2, bind_json_value}};
  return all;
}

}  // namespace tailrace::sql
