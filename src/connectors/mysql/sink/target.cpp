#include "connectors/mysql/sink/target.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/net/uri_parameters.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/sql_text.h"
#include "sql/lexer.h"
#include "sql/statement.h"

namespace tailrace::mysql {
namespace {

// Emptying a large table takes long, and says nothing meanwhile.
constexpr Duration longest_statement = std::chrono::minutes{30};

std::vector<std::string_view> split_outside_quotes(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0;;) {
    if (end < text.size() && text[end] != separator) {
      end += text[end] == '`' ? sql::first_token(text.substr(end)).text.size() : 1;
      continue;
    }
    parts.push_back(text.substr(0, end));
    if (end == text.size()) break;
    text.remove_prefix(std::exchange(end, 0) + 1);
  }
  return parts;
}

[[noreturn]] void refuse_rename(std::string_view rule) {
  throw UsageError{"the rename " + quoted_excerpt(rule) + " is not understood",
                   Fix{"write db.t=db2.t2, t=t2 or db.*=db2.*"}};
}

TableName side_of(std::string_view text, std::string_view rule) {
  const TablePattern pattern = parse_excluded_tables(text).at(0);
  const auto name_of = [&](const NamePattern& part) {
    if (part.has_wildcard() && part.text() != "*") refuse_rename(rule);
    return part.has_wildcard() ? "" : part.name();
  };
  return {name_of(pattern.database), name_of(pattern.table)};
}

// Otherwise the target would add to a definition, or refuse one that the source has. MySQL lets
// only an admin set some of these, and TargetTables tells where that matters.
constexpr std::string_view show_settings_to_relax =
    "SHOW VARIABLES WHERE Variable_name IN ('explicit_defaults_for_timestamp', "
    "'innodb_strict_mode', 'restrict_fk_on_non_standard_key', 'sql_require_primary_key', "
    "'sql_generate_invisible_primary_key')";

void relax_settings(Connection& connection, const Rows& shown) {
  for (const auto& row : shown) {
    const std::string wanted = row.at(0) == "explicit_defaults_for_timestamp" ? "ON" : "OFF";
    try {
      if (row.at(1) != wanted) connection.execute("SET " + row[0] + " = " + wanted);
    } catch (const SqlError& error) {
      if (!error.is({Refusal::privilege_needed})) throw;
    }
  }
}

}  // namespace

void Renames::add(std::string_view text) {
  for (const std::string_view rule : split_outside_quotes(text, ',')) {
    const std::vector<std::string_view> sides = split_outside_quotes(rule, '=');
    if (sides.size() != 2) refuse_rename(rule);
    const TableName from = side_of(sides[0], rule);
    const TableName to = side_of(sides[1], rule);
    if (from.table.empty() && !to.table.empty()) refuse_rename(rule);
    add(from, to);
  }
}

// From the widest rule to the narrowest. A working table goes with the table that it is for.
TableName Renames::of(const TableName& source) const {
  const std::string_view original = shadowed_name(source.table);
  if (!original.empty() && !rules_.contains(source) && !rules_.contains({"", source.table})) {
    TableName name = of({source.database, std::string{original}});
    name.table = std::string{source.table}.replace(original.data() - source.table.data(),
                                                   original.size(), name.table);
    return name;
  }
  TableName name = source;
  for (const TableName& from :
       {TableName{}, TableName{source.database, ""}, TableName{"", source.table}, source}) {
    const auto rule = rules_.find(from);
    if (rule == rules_.end()) continue;
    if (!rule->second.database.empty()) name.database = rule->second.database;
    if (!rule->second.table.empty()) name.table = rule->second.table;
  }
  return name;
}

void Renames::warn_of_unused(const std::vector<TableSummary>& tables) const {
  for (const auto& rule : rules_) {
    const TableName& from = rule.first;
    const auto is_renamed = [&](const TableSummary& table) {
      return (from.database.empty() || from.database == table.name.database) &&
             (from.table.empty() || from.table == table.name.table);
    };
    if (std::ranges::any_of(tables, is_renamed)) continue;
    log::warn("the rename of {} matches no table", from.table.empty() ? from.database : from.table);
  }
}

std::string Renames::text() const {
  std::vector<std::string> rules;
  for (const auto& [from, to] : rules_) rules.push_back(quote_name(from) + "=" + quote_name(to));
  return join(rules, ",");
}

Target Target::of(Url url, bool is_foreign) {
  Target target{.redacted = redacted_uri(url)};
  const std::optional<std::string> renames = url.take("rename");
  target.address = server_address_of(std::move(url), "the target URL", is_foreign);
  target.address.is_target = true;
  if (!target.address.database.empty()) target.renames.add({}, {target.address.database, ""});
  if (renames) target.renames.add(*renames);
  return target;
}

void Target::choose_rows(const Transform& transform) {
  tenant = transform.predicates.empty() ? nullptr : std::make_shared<const Transform>(transform);
}

bool Target::shares(const TableName& table) const {
  const sql::Expr* predicate = tenant ? tenant->predicate_of(table) : nullptr;
  return predicate != nullptr &&
         (predicate->kind != sql::Expr::Kind::number || predicate->text != "1");
}

std::unique_ptr<Connection> Target::connect(const std::stop_token& stop,
                                            Connection::Statements statements) const {
  auto connection = std::make_unique<Connection>(address, longest_statement, stop, statements);
  // Foreign keys are off because tables fill in any order, and so that nothing cascades twice.
  // Checks are off because MariaDB may hold rows that break them.
  std::string settings = fmt::format(
      "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,"
      "NO_ENGINE_SUBSTITUTION', foreign_key_checks = 0, unique_checks = 1, sql_safe_updates = 0, "
      "sql_notes = 1, innodb_lock_wait_timeout = 10, lock_wait_timeout = 10, @tailrace_copy = 1{}",
      connection->is_mariadb() ? ", in_predicate_conversion_threshold = 0, "
                                 "check_constraint_checks = 0, "
                                 "system_versioning_alter_history = KEEP"
                               : "");
  relax_settings(*connection,
                 connection->query_all({settings, std::string{show_settings_to_relax}}).back());
  return connection;
}

}  // namespace tailrace::mysql
