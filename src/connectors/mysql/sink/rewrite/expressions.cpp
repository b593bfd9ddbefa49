#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

// A function that only the source has, and the target's words for it, by its number of arguments.
struct Equivalent {
  Flavor source;
  std::string_view function;
  std::size_t arguments;
  std::string_view words;
};

constexpr Equivalent equivalents[] = {
    {Flavor::mysql, "regexp_like", 2, "({} REGEXP {})"},
    {Flavor::mysql, "uuid_to_bin", 1, "unhex(replace({}, '-', ''))"},
    {Flavor::mysql, "bin_to_uuid", 1,
     "lower(insert(insert(insert(insert(hex({}), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, "
     "'-'))"},
    {Flavor::mariadb, "sys_guid", 0, "replace(uuid(), '-', '')"},
    {Flavor::mariadb, "json_compact", 1, "cast({} AS json)"},
    {Flavor::mariadb, "json_exists", 2, "json_contains_path({}, 'one', {})"},
    {Flavor::mariadb, "json_equals", 2, "(cast({} AS json) = cast({} AS json))"}};

// Takes `->` or `->>`, and gives the number of its characters.
std::size_t take_arrow(Phrase& sql) {
  Phrase ahead = sql;
  if (!ahead.accept('-') || !ahead.accept('>')) return 0;
  const std::size_t size = ahead.accept('>') ? 3 : 2;
  sql = ahead;
  return size;
}

}  // namespace

// Spaces stay as they are, since a number or an operator may be several tokens.
std::string Rewriter::expression(Phrase sql) {
  std::string result;
  bool is_about_bare_uuid = false;  // The last column that was named.
  while (!sql.at_end()) {
    const Bytes token = sql.spelling();
    const bool is_name = sql.at_word() || (sql.at_quoted() && !sql.at_string());
    if (is_name && to_mysql_ && input_.table != nullptr && input_.table->has_django_uuids) {
      const TableSchema& schema = input_.table->schema;
      if (const auto index = schema.find(Phrase{sql}.take_name()))
        is_about_bare_uuid = schema.columns[*index].type == ColumnType::uuid;
    }
    if (const std::optional<std::string> replacement = call(sql)) {
      result += *replacement;
    } else if (is_about_bare_uuid && sql.at_string() && has_dashed_uuid(token)) {
      std::ranges::remove_copy(lower_case(token), std::back_inserter(result), '-');
      sql.next();
    } else if (sql.accept("COLLATE")) {
      result += "COLLATE " + collation(sql.take_name());
    } else {
      // After one of these, MariaDB stores an expression's text garbled.
      const bool is_introducer = to_mariadb_ && sql.at_any({"_utf8mb4", "_utf8mb3"});
      sql.next();
      if (is_introducer && sql.at_string()) continue;
      if (const std::size_t arrow = is_name && to_mariadb_ ? take_arrow(sql) : 0; arrow != 0) {
        if (sql.at_word()) sql.next();
        const std::string found = fmt::format("json_extract({}, {})", token, sql.take());
        result += arrow == 3 ? "json_unquote(" + found + ")" : found;
      } else {
        result += token;
      }
    }
    if (!sql.at_end() && *(sql.spelling().data() - 1) == ' ') result += ' ';
  }
  return result;
}

// Takes a call if it must change.
std::optional<std::string> Rewriter::call(Phrase& sql) {
  if (!sql.at_word()) return std::nullopt;
  const std::string function = lower_case(sql.spelling());
  const std::string_view database = input_.context.database;
  if (input_.context.flavor == Flavor::mariadb) {
    if (sql.accept_phrase({"NEXT", "VALUE", "FOR"}))
      return "nextval(" + take_table(sql, database) + ")";
    if (sql.accept_phrase({"PREVIOUS", "VALUE", "FOR"}))
      return "lastval(" + take_table(sql, database) + ")";
  }
  Phrase after = sql;
  after.next();
  if (!after.at('(')) return std::nullopt;
  Phrase arguments = after.take_group();
  std::optional<std::string> result;
  if (function == "nextval" || function == "lastval" || function == "setval") {
    const std::string sequence = take_table(arguments, database);
    result = function + "(" + sequence + arguments.text() + ")";
  } else if (to_mysql_ || to_mariadb_) {
    result = foreign_call(function, arguments);
  }
  if (result) sql = after;
  return result;
}

std::optional<std::string> Rewriter::foreign_call(const std::string& function, Phrase arguments) {
  if (to_mariadb_ && function == "cast") {
    const Phrase value = arguments.take_until({"AS"});
    if (!arguments.accept_phrase({"AS", "JSON"})) return std::nullopt;
    return "json_extract(" + expression(value) + ", '$')";
  }
  if (to_mariadb_ && function == "json_value" && arguments.has({"RETURNING"})) {
    const std::string value = expression(arguments.take_until({"RETURNING"}));
    arguments.next();
    return "cast(json_value(" + value + ") AS " + expression(arguments) + ")";
  }
  const std::vector<Phrase> list = arguments.take_list();
  const auto* found = std::ranges::find_if(equivalents, [&](const Equivalent& each) {
    return each.source == input_.context.flavor && each.function == function &&
           each.arguments == list.size();
  });
  if (found == std::end(equivalents)) return std::nullopt;
  const auto argument = [&](std::size_t i) { return i < list.size() ? expression(list[i]) : ""; };
  return fmt::format(fmt::runtime(found->words), argument(0), argument(1));
}

}  // namespace tailrace::mysql::rewrite
