#include "copy/table_move.h"

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/source/failover_source.h"
#include "sql/statement.h"

namespace tailrace::migrate {

void TableMove::add_joined(std::string_view text) {
  const auto refuse = [&] {
    return UsageError{"--joined " + quoted_excerpt(text) + " is not understood",
                      Fix{"write it like blobs=files.blob_id, without wildcards"}};
  };
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos) throw refuse();
  const std::vector<TablePattern> tables =
      parse_tables(text.substr(0, sign), sources.front().database);
  if (tables.size() != 1 || tables[0].has_wildcard()) throw refuse();
  const TableName table{tables[0].database.name(), tables[0].table.name()};
  for (const ColumnPattern& pattern : parse_excluded_columns(text.substr(sign + 1))) {
    const TablePattern& referrer = pattern.table;
    const NamePattern& column = pattern.column;
    if (referrer.table.has_wildcard() || column.has_wildcard()) throw refuse();
    const bool has_database = !referrer.database.has_wildcard();
    add_joined(table, {TableName{has_database ? referrer.database.name() : table.database,
                                 referrer.table.name()},
                       column.name()});
  }
}

void TableMove::add_joined(const TableName& table, JoinedTable::Reference reference) {
  auto found = std::ranges::find(joined, table, &JoinedTable::name);
  if (found == joined.end()) {
    found = joined.insert(found, {table});
    if (!filter.watches(table))
      filter.tables.push_back(
          {NamePattern::exactly(table.database), NamePattern::exactly(table.table)});
  }
  found->references.push_back(std::move(reference));
}

const mysql::ServerAddress& TableMove::choose_source(const std::stop_token& stop,
                                                     std::string_view wanted) const {
  if (sources.size() == 1) return sources.front();
  const mysql::ServerAddress* writable = nullptr;
  const mysql::ServerAddress* answering = nullptr;
  std::vector<std::string> causes;
  Fix fix;
  for (const mysql::ServerAddress& address : sources) {
    try {
      mysql::Connection server{address, address.timeout, stop};
      if (mysql::server_of(server) == wanted) return address;
      if (answering == nullptr) answering = &address;
      if (writable == nullptr && mysql::takes_writes(server)) writable = &address;
      if (writable != nullptr && wanted.empty()) break;
    } catch (const Error& error) {
      causes.emplace_back(error.what());
      fix = error.fix();
    }
  }
  if (answering == nullptr) throw Error{join(causes, "; "), fix};
  return writable != nullptr ? *writable : *answering;
}

}  // namespace tailrace::migrate
