#include "connectors/mysql/sink/ddl/table_keeper.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/log.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/ddl/sql_tokens.h"
#include "connectors/mysql/sink/ddl/same_definition.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"

namespace tailrace::mysql {
namespace {

std::set<TableName> parents_of(const TableDescription& table) {
  const SqlContext context{.database = table.schema.name.database, .flavor = table.flavor};
  std::set<TableName> parents;
  for (SqlTokens sql{table.create_table, context}; !sql.at_end();) {
    if (!sql.accept("REFERENCES")) {
      sql.next();
    } else if (const std::optional<TableName> parent = sql.take_table()) {
      parents.insert(*parent);
    }
  }
  return parents;
}

}  // namespace

void TableKeeper::run_ddl(const std::vector<TableName>& tables, const std::function<void()>& run) {
  SinkObserver* observer = parts_.target.observer;
  observer != nullptr ? observer->watch_ddl(parts_.control, tables, run) : run();
}

// The source's table may be another by now, or gone, but its database's collation will do.
void TableKeeper::make_database(const TableName& table, const std::string& collation_if_unknown) {
  const std::string database = parts_.target.renames.of(table).database;
  if (has_database(parts_.control, database)) return;
  const auto today = parts_.source.now() ? parts_.source.describe_table(table) : std::nullopt;
  parts_.catalog.create_database(database,
                                 today ? today->database_collation : collation_if_unknown);
}

bool TableKeeper::is_there(const TableName& table) {
  return try_table(parts_.control, parts_.target.renames.of(table)) != Access::missing;
}

bool TableKeeper::has_any_row(const TableName& table) {
  return mysql::has_rows(parts_.control, parts_.target.renames.of(table),
                         parts_.catalog.predicate_of(table));
}

// DDL on a parent changes its children's definitions.
std::optional<TableDescription> TableKeeper::describe_here(const TableName& table) {
  const auto has_later_ddl = std::bind_front(&FeedControl::has_later_ddl, &parts_.feed);
  if (!parts_.source.now() || has_later_ddl(table)) return std::nullopt;
  std::optional<TableDescription> from = parts_.catalog.derived().describe(table);
  if (!from || std::ranges::any_of(parents_of(*from), has_later_ddl) || has_later_ddl(table))
    return std::nullopt;
  return from;
}

void TableKeeper::make_missing(bool is_new) {
  if (!parts_.source.now()) return;
  for (const TableName& table : parts_.feed.tables()) {
    parts_.catalog.admit(table);
    if (is_there(table)) continue;
    const FeedControl::Scan scan = parts_.feed.scan_of(table);
    if (scan != FeedControl::Scan::none ? scan < FeedControl::Scan::in_chunks : is_new) {
      if (!make(table) && scan == FeedControl::Scan::none) parts_.feed.copy_anew(table);
    } else if (!parts_.feed.has_later_ddl(table) && parts_.source.describe_table(table)) {
      // Otherwise its next DDL may be one that has run already, and will see to it.
      copy_anew(table, "the target does not have it");
    }
  }
}

bool TableKeeper::make(const TableName& table) {
  const std::optional<TableDescription> from = describe_here(table);
  if (from) create(*from);
  return from.has_value();
}

void TableKeeper::create(const TableDescription& from) {
  const TableName& table = from.schema.name;
  own_.expect_ddl(table);
  try {
    run_ddl({table}, [&] { parts_.catalog.create(from); });
  } catch (const Refused&) {
    own_.forget(table);
    throw;
  }
  own_.record(table, true);
  crash_point("after-create");
}

void TableKeeper::drop(const TableName& table) {
  if (parts_.target.is_shared()) {
    throw Refused{"other tenants may share " + parts_.target.renames.of(table).text(),
                  Fix{"drop it on the target yourself, if that is right for all of them"}};
  }
  run_ddl({table}, [&] {
    parts_.control.execute("DROP TABLE IF EXISTS " + quote_name(parts_.target.renames.of(table)));
  });
  own_.forget(table);
  parts_.catalog.release(table);
}

bool TableKeeper::prepare_scan(const TableName& table, bool is_rescan, bool& has_rows) {
  using Contents = TargetTables::Contents;
  const bool is_present = is_there(table);
  // A table that others may share is never made anew, so it keeps whatever definition it has.
  const bool is_shared = parts_.target.is_shared();
  if (is_shared && is_rescan && own_.unchecked().contains(table)) own_.forget(table);
  const bool is_own = is_present && !is_shared && own_.has(table);
  const bool is_kept = is_present && (!is_own || (!is_rescan && !own_.unchecked().contains(table)));
  if (is_kept && is_own && !has_any_row(table)) return true;
  if (is_kept) {
    has_rows = is_rescan;
    try {
      parts_.catalog.check(table, is_rescan ? Contents::any : Contents::empty);
    } catch (const Refused&) {
      if (parts_.feed.has_later_ddl(table)) return false;
      throw;
    }
    return true;
  }

  const std::optional<TableDescription> from = describe_here(table);
  // A table that the source no longer has is scanned as an empty one.
  if (!from && (parts_.source.describe_table(table) || parts_.feed.has_later_ddl(table)))
    return false;
  parts_.feed.commit();
  try {
    if (is_present) drop(table);
  } catch (const SqlError& error) {
    if (!error.is({Refusal::table_denied})) throw;
    own_.forget(table);
    return prepare_scan(table, is_rescan, has_rows);
  }
  if (!from) return true;
  try {
    create(*from);
    return true;
  } catch (const Refused&) {
    // A child's key may name the columns as they were before DDL that we could not repeat.
    std::vector<TableName> children = children_of(table);
    std::erase_if(children, [&](const TableName& child) { return !own_.has(child); });
    if (children.empty() || !is_rescan || is_shared) throw;
    for (const TableName& child : children) {
      drop(child);
      copy_anew(child, "its parent cannot be made beside it");
    }
    return false;
  }
}

void TableKeeper::copy_anew(const TableName& table, std::string_view why) {
  if (!parts_.source.now()) {
    throw Refused{fmt::format("{} must be copied anew, which binlog files do not allow: {}",
                              table.text(), why),
                  Fix{"give the server as the source, or bring the target's table up to date for a "
                      "skip"}};
  }
  if (parts_.feed.scan_of(table) == FeedControl::Scan::rescan_queued) return;
  log::info("{} will be copied anew: {}", table.text(), why);
  parts_.feed.copy_anew(table);
  if (parts_.target.observer != nullptr) parts_.target.observer->note_reload(table);
}

std::vector<TableName> TableKeeper::children_of(const TableName& table) {
  const TableName parent = parts_.target.renames.of(table);
  std::set<TableName> copies;
  for (const auto& row : parts_.control.query(fmt::format(
           "SELECT CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE "
           "REFERENCED_TABLE_SCHEMA = {} AND REFERENCED_TABLE_NAME = {}",
           quote_text(parent.database), quote_text(parent.table)))) {
    copies.insert({row[0], row[1]});
  }
  std::vector<TableName> children = parts_.feed.tables();
  std::erase_if(children, [&](const TableName& child) {
    return child == table || !copies.contains(parts_.target.renames.of(child));
  });
  return children;
}

std::vector<TableName> TableKeeper::doubt_children_of(const TableName& table) {
  std::vector<TableName> children = children_of(table);
  for (const TableName& child : children) {
    if (own_.has(child)) own_.record(child, false);
  }
  return children;
}

void TableKeeper::check_definitions() {
  for (const TableName& table : std::set{own_.unchecked()}) {
    const FeedControl::Scan scan = parts_.feed.scan_of(table);
    // A queued table is made anew in any case, and a working table is checked once it is swapped
    // in.
    if (scan == FeedControl::Scan::first_queued || scan == FeedControl::Scan::rescan_queued ||
        is_shadow(table.table)) {
      continue;
    }
    const std::optional<TableDescription> from = describe_here(table);
    if (!from) continue;
    if (!own_.has(table)) {
      own_.forget(table);
    } else if (const auto difference =
                   parts_.catalog.derived().has(table)  // No DDL has run on it.
                       ? std::nullopt
                       : find_difference(*from, parts_.control, parts_.catalog.dialect(),
                                         parts_.target.renames, parts_.job_id)) {
      copy_anew(table, *difference);
    } else {
      own_.record(table, true);
    }
  }
}

}  // namespace tailrace::mysql
