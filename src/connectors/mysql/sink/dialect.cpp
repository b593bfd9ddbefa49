#include "connectors/mysql/sink/dialect.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  return at == std::string::npos ? text : text.replace(at, from.size(), to);
}

// MySQL's name for a language in a collation, and MariaDB's.
constexpr std::pair<std::string_view, std::string_view> languages[] = {
    {"cs", "czech"},     {"da", "danish"},        {"de_pb", "german2"}, {"eo", "esperanto"},
    {"es", "spanish"},   {"es_trad", "spanish2"}, {"et", "estonian"},   {"hr", "croatian"},
    {"hu", "hungarian"}, {"is", "icelandic"},     {"la", "roman"},      {"lt", "lithuanian"},
    {"lv", "latvian"},   {"nb", "danish"},        {"nn", "danish"},     {"pl", "polish"},
    {"ro", "romanian"},  {"sk", "slovak"},        {"sl", "slovenian"},  {"sv", "swedish"},
    {"tr", "turkish"},   {"vi", "vietnamese"}};

// The other server's name for a language's collation; any other as it is.
std::string with_other_language(const std::string& collation) {
  for (const auto& [code, name] : languages) {
    const std::string of_mysql = fmt::format("utf8mb4_{}_0900_", code);
    const std::string of_mariadb = fmt::format("utf8mb4_uca1400_{}_", name);
    if (collation.starts_with(of_mysql))
      return replaced(collation, of_mysql, of_mariadb + "nopad_");
    if (collation.starts_with(of_mariadb))
      return replaced(replaced(collation, "_nopad_", "_"), of_mariadb, of_mysql);
  }
  return collation;
}

// Each compares by the same edition of the Unicode algorithm or a later one, and pads alike.
std::vector<std::string> spellings_of(const std::string& collation) {
  return {collation, replaced(collation, "utf8mb3_", "utf8_"),
          replaced(collation, "utf8_", "utf8mb3_"), with_other_language(collation),
          replaced(collation, "_0900_bin", "_nopad_bin"),
          replaced(collation, "_nopad_bin", "_0900_bin"),
          replaced(collation, "_0900_", "_uca1400_nopad_"),
          replaced(collation, "_uca1400_nopad_", "_0900_"),
          replaced(collation, "_0900_ai_ci", "_unicode_520_nopad_ci"),
          replaced(collation, "_uca1400_ai_ci", "_unicode_520_ci"),
          replaced(collation, "_uca1400_", "_0900_"),
          // The last resort, which pads where the source does not.
          replaced(collation, "_nopad_", "_")};
}

struct ModeBit {
  unsigned bit;
  std::string_view name;
  std::optional<Flavor> only;
};

// From sql_class.h of MariaDB and system_variables.h of MySQL. A combination such as TRADITIONAL is
// left out where the bits of its parts say it all.
constexpr ModeBit mode_bits[] = {{0, "REAL_AS_FLOAT"},
                                 {1, "PIPES_AS_CONCAT"},
                                 {2, "ANSI_QUOTES"},
                                 {3, "IGNORE_SPACE"},
                                 {4, "IGNORE_BAD_TABLE_OPTIONS", Flavor::mariadb},
                                 {5, "ONLY_FULL_GROUP_BY"},
                                 {6, "NO_UNSIGNED_SUBTRACTION"},
                                 {7, "NO_DIR_IN_CREATE"},
                                 {9, "ORACLE", Flavor::mariadb},
                                 {10, "MSSQL", Flavor::mariadb},
                                 {12, "MAXDB", Flavor::mariadb},
                                 {19, "NO_AUTO_VALUE_ON_ZERO"},
                                 {20, "NO_BACKSLASH_ESCAPES"},
                                 {21, "STRICT_TRANS_TABLES"},
                                 {22, "STRICT_ALL_TABLES"},
                                 {23, "NO_ZERO_IN_DATE"},
                                 {24, "NO_ZERO_DATE"},
                                 {25, "ALLOW_INVALID_DATES"},
                                 {26, "ERROR_FOR_DIVISION_BY_ZERO"},
                                 {28, "NO_AUTO_CREATE_USER", Flavor::mariadb},
                                 {29, "HIGH_NOT_PRECEDENCE"},
                                 {30, "NO_ENGINE_SUBSTITUTION"},
                                 {31, "PAD_CHAR_TO_FULL_LENGTH"},
                                 {32, "EMPTY_STRING_IS_NULL", Flavor::mariadb},
                                 {32, "TIME_TRUNCATE_FRACTIONAL", Flavor::mysql},
                                 {33, "SIMULTANEOUS_ASSIGNMENT", Flavor::mariadb},
                                 {34, "TIME_ROUND_FRACTIONAL", Flavor::mariadb}};

}  // namespace

std::string constraint_key(std::string_view type, std::string_view name) {
  return std::string{type} + " " + lower_case(name);
}

Dialect::Dialect(Connection& target) : traits_{.flavor = target.flavor()} {
  const bool has_full_names = target.is_mariadb() && target.version() >= 101000;
  std::vector<Rows> answers = target.query_all(
      {"SELECT @@innodb_default_row_format",
       std::string{"SELECT "} + (has_full_names ? "FULL_" : "") +
           "COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"});
  traits_.has_dynamic_rows = answers[0].at(0).at(0) == "dynamic";
  for (auto& row : answers[1]) traits_.collations.insert(std::move(row.front()));
}

std::string Dialect::collation_for(const std::string& collation) const {
  for (const std::string& spelling : spellings_of(collation)) {
    if (traits_.collations.contains(spelling)) return spelling;
  }
  throw Error{"the target has no collation like " + collation,
              Fix{"create the table there yourself, with the one that you want"}};
}

std::string Dialect::sql_mode(std::uint64_t bits, Flavor source) const {
  const auto has = [&](unsigned bit) { return (bits >> bit & 1) != 0; };
  std::vector<std::string> names;
  for (const ModeBit& mode : mode_bits) {
    if (has(mode.bit) && (!mode.only || (mode.only == source && source == traits_.flavor)))
      names.emplace_back(mode.name);
  }
  // By default MySQL rounds fractions of a second, and MariaDB cuts them off.
  if (source == Flavor::mariadb && traits_.flavor == Flavor::mysql && !has(34))
    names.emplace_back("TIME_TRUNCATE_FRACTIONAL");
  if (source == Flavor::mysql && traits_.flavor == Flavor::mariadb && !has(32))
    names.emplace_back("TIME_ROUND_FRACTIONAL");
  return join(names, ",");
}

Translation Dialect::translate(const TableDescription& table, const Renames& renames,
                               const std::set<std::string>& taken) const {
  const SqlContext context{.database = table.schema.name.database, .flavor = table.flavor};
  // SHOW CREATE TABLE leaves out only a collation that was the default before MySQL 8.
  return rewrite::Rewriter{*this, {context, "utf8mb4_general_ci", renames, &table, taken}}.run(
      table.create_table);
}

std::string Dialect::statement(Bytes sql, const SqlContext& context,
                               const std::string& utf8mb4_collation, const Renames& renames,
                               const FindCopy& find_copy) const {
  SqlContext in_utf8 = context;
  in_utf8.charset = Charset{};
  return rewrite::Rewriter{*this, {in_utf8, utf8mb4_collation, renames, nullptr, {}, find_copy}}
      .run(sql)
      .sql;
}

}  // namespace tailrace::mysql
