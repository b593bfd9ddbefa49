#include "compat/adopt/backlog.h"

#include <fmt/core.h>

namespace tailrace::migrate {

std::set<TableName> check_backlog(Source& source, const TableChoice& choice, const Position& cursor,
                                  const Coordinate& end) {
  TableFilter filter = choice.filter;
  if (choice.is_only_todays) filter.tables = {{NamePattern::anything(), NamePattern::anything()}};
  // A place inside a transaction counts the changes of one filter.
  const Position start = choice.is_only_todays ? Position{cursor.coordinate} : cursor;
  const std::unique_ptr<Stream> stream = source.stream({start}, {.filter = filter});
  std::set<TableName> changed;
  std::set<TableName> redefined;
  const auto meet_rows = [&](const TableName& table, const Notice* unreadable) {
    if (!changed.insert(table).second && unreadable == nullptr) return;
    if (!choice.is_wanted(table)) return;
    if (choice.filter.watches(table) && unreadable == nullptr) return;
    throw Error{fmt::format("{} has changes that the connector has not sent, but {}", table.text(),
                            unreadable != nullptr ? unreadable->cause : "it is no longer there"),
                Fix{"start the connector again, and stop it once it has caught up"}};
  };
  while (Transaction* transaction = stream->next_until(end)) {
    while (const Change* change = transaction->next()) {
      if (change->kind != Change::Kind::notice) {
        meet_rows(change->schema->name, nullptr);
      } else if (const Notice& notice = *change->notice; notice.table) {
        using enum Notice::Kind;
        if (notice.kind == rows_unreadable) meet_rows(*notice.table, &notice);
        const bool redefines = notice.kind == altered || notice.kind == columns_changed;
        if (redefines && changed.contains(*notice.table) && choice.filter.watches(*notice.table))
          redefined.insert(*notice.table);
      }
    }
  }
  return redefined;
}

}  // namespace tailrace::migrate
