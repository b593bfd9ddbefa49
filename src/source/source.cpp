#include "source/source.h"

#include <algorithm>

#include "base/typed_text.h"
#include "source/files/files_source.h"
#include "source/maxscale/address.h"
#include "source/maxscale/maxscale_source.h"
#include "source/mysql/failover_source.h"
#include "source/source_share.h"

namespace tailrace {

std::shared_ptr<SourceShare> make_source_share() { return std::make_shared<SourceShare>(); }

std::optional<TableDescription> Source::describe_table(const TableName& table) {
  throw Error{name() + " cannot say how " + table.text() + " is defined",
              Fix{"give a MySQL or MariaDB server as the source"}};
}

SchemaPtr with_unlogged_facts(TableSchema schema, Source& source) {
  if (const SchemaPtr today = source.schema(schema.name)) {
    for (Column& column : schema.columns) {
      const auto same = std::ranges::find(today->columns, column.name, &Column::name);
      if (same == today->columns.end() || same->type != column.type) continue;
      column.declared.unlogged = same->declared.unlogged;
    }
  }
  return std::make_shared<const TableSchema>(std::move(schema));
}

WallTime time_of(const Place& place, Source& source) {
  const auto* relative = std::get_if<FromNow>(&place);
  return relative != nullptr ? source.time() + relative->offset : std::get<WallTime>(place);
}

std::unique_ptr<Source> open_source(const std::string& text, const SourceOptions& options) {
  if (maxscale::is_url(text)) return maxscale::open_maxscale_source(text, options);
  if (options.is_foreign) return mysql::open_servers(mysql::parse_servers(text, true), options);
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored)) return open_files_source(text, options);
  // A mistyped URL may hold a password, so only what is surely a path is ever quoted.
  if (text.find_first_of(":@=%") == std::string::npos && !may_hold_secret(text)) {
    throw Error{"the source '" + text + "' is neither a URL nor an existing file or folder",
                Fix{"give mysql://user:password@host:3306, or the path of binlog files"}};
  }
  return mysql::open_servers(mysql::parse_servers(text, false), options);
}

}  // namespace tailrace
