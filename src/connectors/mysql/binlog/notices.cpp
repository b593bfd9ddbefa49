#include "connectors/mysql/binlog/notices.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "connectors/mysql/ddl/ddl_passwords.h"

namespace tailrace::mysql::binlog {
namespace {

// A whole database stands for each table watched by name, and for itself where wildcards reach.
std::set<TableName> watched_within(const TableName& scope, const TableFilter& filter) {
  if (!scope.table.empty()) return filter.watches(scope) ? std::set{scope} : std::set<TableName>{};
  std::set<TableName> names;
  if (!filter.may_watch_in(scope.database)) return names;
  for (const TablePattern& pattern : filter.tables) {
    if (!pattern.database.matches(scope.database, filter.ignore_case)) continue;
    const TableName name{scope.database, pattern.has_wildcard() ? "" : pattern.table.name()};
    if (name.table.empty() || filter.watches(name)) names.insert(name);
  }
  return names;
}

// The statement is never quoted, as its text holds row values.
Notice statement_notice(std::optional<TableName> table) {
  return {.kind = Notice::Kind::statement_dml,
          .table = std::move(table),
          .cause = "a change was logged as a statement, without its rows",
          .fix = {"run SET GLOBAL binlog_format = 'ROW', set it in my.cnf too, and reconnect the "
                  "applications that write to this server"}};
}

bool is_ignored(const TableName& table, const TableFilter& filter) {
  return is_internal(table.database, filter.ignore_case) ||
         std::ranges::any_of(filter.ignored_statement_tables, [&](const TablePattern& pattern) {
           return pattern.matches(table, filter.ignore_case);
         });
}

// The text does not show what a view, a trigger, a function or a foreign key makes of a statement,
// and a reader may not see those in the catalog. So the statement may have written any table.
std::vector<Notice> notices_of_dml(const std::set<TableName>& targets, const TableFilter& filter) {
  const std::optional<TableName> only = filter.only_table();
  if (targets.empty()) return {statement_notice(only)};
  std::vector<TableName> watched;
  std::ranges::copy_if(targets, std::back_inserter(watched),
                       [&](const TableName& table) { return filter.watches(table); });
  std::vector<TableName> sent = watched;
  std::erase_if(sent, [&](const TableName& table) { return filter.middle_tables.contains(table); });
  const auto siblings = std::make_shared<const std::vector<TableName>>(std::move(sent));

  std::vector<Notice> notices;
  const auto unknown = std::ranges::find_if_not(
      targets, [&](const TableName& table) { return is_ignored(table, filter); });
  if (unknown != targets.end() && (!only || siblings->empty())) {
    Notice& notice = notices.emplace_back(statement_notice(only));
    notice.cause +=
        fmt::format(": it names {}, and may have written other tables", unknown->text());
    notice.fix.text += "; if such statements cannot, list that table in ignore_statements_on";
    notice.siblings = siblings;
    notice.is_inferred = true;
  }
  for (const TableName& table : watched) {
    notices.emplace_back(statement_notice(table)).siblings = siblings;
  }
  return notices;
}

// An online schema change alters a working table, and later swaps that in. Its notice tells the
// feed's guard of an excluded column's rename, which the swap shows only if we know that table.
void add_shadow_renames(const TableEffect& effect, const TableFilter& filter,
                        std::vector<Notice>& notices) {
  constexpr std::size_t ending_bytes = 4;
  const std::string& name = effect.table.table;
  if ((!name.ends_with("_new") && !name.ends_with("_gho")) || filter.watches(effect.table)) return;
  TableName table = effect.table;
  table.table.resize(table.table.size() - ending_bytes);
  const auto exposes = [&](const Renaming::ColumnRename& column) {
    return (filter.conceals(table, column.from) && !filter.conceals(table, column.to)) ||
           filter.mask_of(table, column.from) > filter.mask_of(table, column.to);
  };
  // pt-online-schema-change adds underscores until it has a free name.
  while (table.table.starts_with('_')) {
    table.table.erase(0, 1);
    if (!filter.watches(table) || std::ranges::none_of(effect.renaming.columns, exposes)) continue;
    notices.push_back({.kind = Notice::Kind::altered,
                       .table = table,
                       .renaming = {.columns = effect.renaming.columns, .is_planned = true}});
    return;
  }
}

// Whether `typed` is watched only if its server takes it for `folded`.
bool is_watched_if_folded(const TableName& typed, const TableName& folded, TableFilter filter) {
  if (!watched_within(typed, filter).empty() || watched_within(folded, filter).empty())
    return false;
  filter.ignore_case = true;  // So that what is excluded as typed stays out.
  return !watched_within(folded, filter).empty();
}

}  // namespace

Statement classify(const Query& query, const TableFilter& filter) {
  Statement statement = classify(query.sql, query.context);
  if (!filter.ignore_case && !filter.may_ignore_case) return statement;
  const auto fold = [&](TableName& name) {
    const TableName folded{fold_case(name.database), fold_case(name.table)};
    if (filter.ignore_case) {
      name = folded;
    } else if (folded != name && is_watched_if_folded(name, folded, filter)) {
      statement.guessed_name = name = folded;
    }
  };
  for (TableEffect& effect : statement.effects) {
    fold(effect.table);
    if (effect.renaming.old_name) fold(*effect.renaming.old_name);
    for (ForeignKey& key : effect.added_keys) fold(key.parent);
  }
  std::ranges::for_each(statement.targets, fold);
  if (statement.database && filter.ignore_case) statement.database = fold_case(*statement.database);
  return statement;
}

std::vector<Notice> notices_of(const Statement& statement, const TableFilter& filter) {
  if (statement.kind == Statement::Kind::dml) {
    return notices_of_dml({statement.targets.begin(), statement.targets.end()}, filter);
  }
  std::vector<Notice> notices;
  for (const TableEffect& effect : statement.effects) {
    for (const TableName& table : watched_within(effect.table, filter)) {
      notices.push_back({.kind = effect.kind, .table = table, .renaming = effect.renaming});
    }
    add_shadow_renames(effect, filter, notices);
  }
  if (statement.targets.empty()) return notices;
  // The filled table itself has its notice above.
  std::ranges::copy_if(notices_of_dml({statement.targets.front()}, filter),
                       std::back_inserter(notices), &Notice::is_inferred);
  return notices;
}

std::string ddl_text(const Query& query) {
  SqlContext context = query.context;
  const std::string text = charset_of_text(query.sql, context.charset).to_utf8(query.sql);
  context.charset = Charset{};
  return without_passwords(text, context);
}

}  // namespace tailrace::mysql::binlog
