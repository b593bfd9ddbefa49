// Which collation several texts have together (DTCollation::aggregate in the servers' item.cc).
#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

using Level = Coercion::Level;

bool is_unicode(const Charset& charset) {
  return charset.name().starts_with("utf") || charset.name() == "ucs2";
}

bool absorbs(const Coercion& a, const Coercion& b) {
  if (a.level != b.level)
    return a.level < b.level && (is_unicode(a.charset) || b.is_ascii || b.level >= Level::literal);
  const bool is_wider = !is_unicode(b.charset) || (a.charset == Charset{} && b.charset.is_utf8());
  return (is_unicode(a.charset) && is_wider) || (b.is_ascii && !a.is_ascii);
}

[[noreturn]] void refuse_mix(const Typed& text) {
  throw Misfit{
      text.offset, "this text has a charset or a collation that does not mix with the others'",
      Fix{"write CONVERT(... USING utf8mb4) COLLATE utf8mb4_bin, or name another collation"}};
}

Coercion combine(const Coercion& a, const Typed& next, Dialect& dialect) {
  const Coercion& b = next.coercion;
  if (a.charset != b.charset) {
    if (!absorbs(a, b) && !absorbs(b, a)) refuse_mix(next);
    return absorbs(a, b) ? a : b;
  }
  if (a.level != b.level) return a.level < b.level ? a : b;
  if (a.collation == b.collation || a.collation == Coercion::unknown) return a;
  if (b.collation == Coercion::unknown) return b;
  if (a.level == Level::named) refuse_mix(next);
  const bool is_a_exact = a.collation.ends_with("_bin");
  if (is_a_exact != b.collation.ends_with("_bin")) return is_a_exact ? a : b;
  if ((a.collation.empty() || b.collation.empty()) &&
      a.collation + b.collation == dialect.session_collation())
    return a;
  return {a.charset, std::string{Coercion::unknown}, Level::conflict};
}

// The servers would refuse, or put question marks in.
void require_fit(const Typed& text, const Coercion& wanted, const Scope& scope) {
  const Charset& own = text.coercion.charset;
  if (own == wanted.charset || text.coercion.is_ascii || wanted.charset == Charset{} ||
      (wanted.charset.is_utf8() && own.max_bytes_per_character() == 1)) {
    return;
  }
  if (!text.is_constant) refuse_mix(text);
  if (text.value().is_null()) return;
  const std::string given{text.value().as_bytes()};
  if (scope.dialect.ask_value(
          fmt::format("CONVERT({} USING {})", string_sql(given), wanted.charset.name())) != given) {
    throw Misfit{text.offset,
                 fmt::format("this text has characters that {} lacks", wanted.charset.name()),
                 Fix{"write the column as CONVERT(... USING utf8mb4)"}};
  }
}

Typed unify_bytes(std::span<Typed> operands, const Scope& scope) {
  Typed result{.type = Type::binary, .coercion = {.level = Level::number}};
  for (const Typed& each : operands) {
    if (each.type == Type::binary)
      result.coercion.level = std::min(result.coercion.level, each.coercion.level);
  }
  for (Typed& each : operands) {
    if (each.coercion.level < result.coercion.level)
      refuse(each.offset, "text that meets bytes which would be read as text",
             "write CAST(... AS BINARY)");
    each = as_binary(each, scope);
  }
  return result;
}

}  // namespace

Typed unify_strings(std::span<Typed> operands, const Scope& scope) {
  for (Typed& each : operands) each = as_string(each, scope);
  if (std::ranges::count(operands, Type::binary, &Typed::type) != 0)
    return unify_bytes(operands, scope);
  Typed result{
      .type = Type::text, .coercion = operands.front().coercion, .offset = operands.front().offset};
  Coercion& coercion = result.coercion;
  for (const Typed& each : operands.subspan(1)) coercion = combine(coercion, each, scope.dialect);
  coercion.level = std::min(coercion.level, Level::literal);
  for (const Typed& each : operands) {
    require_fit(each, coercion, scope);
    coercion.is_ascii &= each.coercion.is_ascii;
  }
  return result;
}

Collation& collation_of(const Typed& string, const Scope& scope) {
  const Coercion& coercion = string.coercion;
  if (string.type == Type::binary) return scope.dialect.collation("binary");
  if (coercion.level == Level::conflict) refuse_mix(string);
  if (coercion.collation == Coercion::unknown) {
    throw Misfit{string.offset,
                 "the collation that this text has at this point of the log is unknown",
                 Fix{"name it, as in ... COLLATE utf8mb4_bin"}};
  }
  if (!coercion.charset.is_utf8() && coercion.charset.max_bytes_per_character() > 1) {
    refuse(string.offset, fmt::format("the collations of {}", coercion.charset.name()),
           "write CONVERT(... USING utf8mb4)");
  }
  return scope.dialect.collation(coercion.collation);
}

}  // namespace tailrace::sql
