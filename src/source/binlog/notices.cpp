#include "source/binlog/notices.h"

#include <algorithm>
#include <set>

#include "base/buffer.h"
#include "base/text.h"

namespace tailrace::binlog {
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

// Its text holds row values, so it is never quoted.
Notice unlogged_dml(std::optional<TableName> table) {
  return {.kind = Notice::Kind::rows_unlogged,
          .table = std::move(table),
          .cause = "a change was logged as a statement, without its rows",
          .fix = {"run SET GLOBAL binlog_format = 'ROW', set it in my.cnf too, and reconnect the "
                  "applications that write to this server"}};
}

}  // namespace

Statement classify(const Query& query, const TableFilter& filter) {
  Statement statement = classify(query.sql, query.context);
  if (filter.ignore_case) {
    const auto fold = [](TableName& name) {
      name = {lower_case(name.database), lower_case(name.table)};
    };
    for (TableEffect& effect : statement.effects) fold(effect.table);
    std::ranges::for_each(statement.targets, fold);
  }
  return statement;
}

std::vector<Notice> notices_of(const Statement& statement, const Query& query,
                               const TableFilter& filter) {
  std::vector<Notice> notices;
  if (statement.kind == Statement::Kind::dml) {
    if (statement.targets.empty()) notices.push_back(unlogged_dml(std::nullopt));
    for (const TableName& target : std::set(statement.targets.begin(), statement.targets.end())) {
      if (filter.watches(target)) notices.push_back(unlogged_dml(target));
    }
    return notices;
  }
  Buffer text;
  for (const TableEffect& effect : statement.effects) {
    for (const TableName& table : watched_within(effect.table, filter)) {
      if (text.empty()) query.context.charset.append_utf8(text, query.sql);
      notices.push_back(
          {.kind = effect.kind, .table = table, .statement = std::string{text.view()}});
    }
  }
  return notices;
}

}  // namespace tailrace::binlog
