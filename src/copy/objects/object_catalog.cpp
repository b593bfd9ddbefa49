#include "copy/objects/object_catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.h"
#include "connectors/mysql/client/grants.h"
#include "connectors/mysql/client/sql_text.h"

namespace tailrace::migrate {
namespace {

// UTF-8 is left as it is, since a binary string in it need not be valid.
bool needs_conversion(const std::string& text, const std::string& charset) {
  return !charset.empty() && !charset.starts_with("utf8") && charset != "binary" &&
         charset != "ascii" && std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; });
}

std::string convert_charset(mysql::Connection& server, const std::string& text,
                            const std::string& from, const std::string& to) {
  return server.value(fmt::format("SELECT CONVERT(CONVERT(X'{}' USING {}) USING {})", to_hex(text),
                                  mysql::quote_name(from), mysql::quote_name(to)));
}

StoredObject::Status event_status(const std::string& text) {
  using enum StoredObject::Status;
  return text == "ENABLED" ? enabled : text == "DISABLED" ? disabled : disabled_on_replica;
}

// The columns of SHOW CREATE, after the name:
//
//   sequence           statement
//   view               statement, charset, collation
//   routine, trigger   sql_mode, statement, charset, collation, database collation
//   event              sql_mode, time zone, and then likewise
void take_shown(const std::vector<std::string>& row, StoredObject& object) {
  const ObjectKind kind = object.id.kind;
  auto field = row.begin() + 1;
  if (!is_like_table(kind)) object.context.sql_mode = *field++;
  if (kind == ObjectKind::event) object.context.time_zone = *field++;
  object.sql = *field++;
  if (kind == ObjectKind::sequence) return;
  object.context.client_charset = *field++;
  object.context.collation = *field++;
  if (kind != ObjectKind::view) object.context.database_collation = *field;
}

}  // namespace

DatabaseContents list_contents(mysql::Connection& server, const std::string& database) {
  DatabaseContents found;
  // The catalog may compare names in any case, so the first column is compared again.
  const auto select = [&](std::string_view view, std::string_view schema, std::string_view columns,
                          std::string_view order = "2") {
    mysql::Rows rows = server.query(
        fmt::format("SELECT CAST({0} AS BINARY) = {1} OR @@lower_case_table_names <> 0, {2} FROM "
                    "information_schema.{3} WHERE {0} = {1} ORDER BY {4}",
                    schema, mysql::quote_text(database), columns, view, order));
    std::erase_if(rows, [](const auto& row) { return row[0] != "1"; });
    return rows;
  };
  const auto add = [&](ObjectKind kind, const std::vector<std::string>& row) -> StoredObject& {
    return found.objects.emplace_back(StoredObject{.id = {kind, {database, row[1]}},
                                                   .definer = mysql::quote_account(row[2]),
                                                   .runs_as_definer = row[3] == "DEFINER"});
  };
  bool has_views = false;
  for (const auto& row : select("TABLES", "TABLE_SCHEMA", "TABLE_NAME, TABLE_TYPE")) {
    if (row[2] == "SEQUENCE") {
      found.objects.push_back({.id = {ObjectKind::sequence, {database, row[1]}}});
    } else if (row[2] == "VIEW") {
      has_views = true;
    } else {
      found.tables.push_back(row[1]);
    }
  }
  for (const auto& row : select("ROUTINES", "ROUTINE_SCHEMA",
                                "ROUTINE_NAME, DEFINER, SECURITY_TYPE, ROUTINE_TYPE, "
                                "IS_DETERMINISTIC, SQL_DATA_ACCESS")) {
    const auto* name = std::ranges::find(object_kind_names, lower_case(row[4]));
    if (name == object_kind_names.end()) continue;
    const auto kind = static_cast<ObjectKind>(name - object_kind_names.begin());
    add(kind, row).is_undeclared = kind == ObjectKind::function && row[5] == "NO" &&
                                   row[6] != "NO SQL" && row[6] != "READS SQL DATA";
  }
  if (has_views) {
    for (const auto& row : select("VIEWS", "TABLE_SCHEMA", "TABLE_NAME, DEFINER, SECURITY_TYPE"))
      add(ObjectKind::view, row);
  }
  for (const auto& row :
       select("TRIGGERS", "EVENT_OBJECT_SCHEMA",
              "TRIGGER_NAME, DEFINER, 'DEFINER', EVENT_OBJECT_TABLE", "5, ACTION_ORDER, 2"))
    add(ObjectKind::trigger, row).table = row[4];
  for (const auto& row : select(
           "EVENTS", "EVENT_SCHEMA",
           "EVENT_NAME, DEFINER, 'DEFINER', STATUS, ON_COMPLETION, CONVERT_TZ(IFNULL(EXECUTE_AT, "
           "ENDS), TIME_ZONE, '+00:00') < UTC_TIMESTAMP()")) {
    StoredObject& event = add(ObjectKind::event, row);
    event.status = event_status(row[4]);
    event.is_preserved = row[5] == "PRESERVE";
    event.is_over = row[6] == "1";
  }
  std::ranges::stable_sort(found.objects, {}, [](const auto& each) { return each.id.kind; });
  return found;
}

bool read_definition(mysql::Connection& server, StoredObject& object) try {
  const mysql::Rows shown = server.query(
      fmt::format("SHOW CREATE {} {}", name_of(object.id.kind), mysql::quote_name(object.id.name)));
  if (shown.empty()) return false;
  take_shown(shown.front(), object);
  if (object.id.kind == ObjectKind::view && server.warning_count() != 0) {
    object.is_broken = std::ranges::any_of(server.query("SHOW WARNINGS"), [](const auto& row) {
      return mysql::Refusal{parse_number<unsigned>(row[1]).value_or(0)} == refusal::invalid_view;
    });
  }
  if (needs_conversion(object.sql, object.context.client_charset))
    object.sql = convert_charset(server, object.sql, object.context.client_charset, "utf8mb4");
  return true;
} catch (const mysql::SqlError& error) {
  using enum mysql::Refusal;
  object.is_broken = error.is({refusal::invalid_view});
  if (object.is_broken || error.is({database_denied, table_denied, privilege_needed})) return true;
  if (error.is({no_such_database, no_such_table, refusal::no_such_routine, refusal::not_that_kind,
                refusal::no_such_trigger, refusal::no_such_event}))
    return false;
  throw;
}

std::string to_client_charset(mysql::Connection& server, const std::string& text,
                              const std::string& charset) {
  return needs_conversion(text, charset) ? convert_charset(server, text, "utf8mb4", charset) : text;
}

// In hex, the text means the same under every sql_mode.
std::optional<mysql::SqlError> try_prepare(mysql::Connection& server, const std::string& sql) try {
  server.execute(fmt::format("SET @tailrace_sql = CONVERT(X'{}' USING utf8mb4)", to_hex(sql)));
  server.execute("PREPARE tailrace_trial FROM @tailrace_sql");
  return std::nullopt;
} catch (const mysql::SqlError& error) {
  return error;
}

}  // namespace tailrace::migrate
