#include "copy/objects/object_session.h"

#include <fmt/core.h>

#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "copy/objects/object_catalog.h"

namespace tailrace::migrate {

ObjectSession::ObjectSession(const mysql::Target& target, std::uint64_t job_id,
                             const std::stop_token& stop)
    : connection_{target.connect(stop)},
      is_shared_{target.is_shared()},
      job_id_{job_id},
      ledger_{job_id} {}

void ObjectSession::take_turn(const std::function<void()>& work) {
  const std::string lock = fmt::format("'tailrace.objects.{}'", job_id_);
  if (connection().value("SELECT GET_LOCK(" + lock + ", 30)") != "1") {
    throw TransientError{
        "an earlier run still changes triggers or views on " + connection_->name(),
        Fix{"wait, or KILL " + connection_->value("SELECT IS_USED_LOCK(" + lock + ")") + " there"}};
  }
  const auto end_turn = [&] {
    restore_collations();
    connection().execute("DO RELEASE_LOCK(" + lock + ")");
  };
  try {
    ledger_.load(connection());
    restore_collations();
    work();
  } catch (const Error&) {
    if (connection_->is_usable()) end_turn();
    throw;
  }
  end_turn();
}

mysql::Connection& ObjectSession::connection() {
  if (settings_.empty()) return *connection_;
  connection_->execute(
      "SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', sql_mode = "
      "'ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'");
  settings_.clear();
  return *connection_;
}

// No mode is written as 0, since EMPTY_STRING_IS_NULL may be on.
mysql::Connection& ObjectSession::adopt(const ObjectContext& context) {
  const auto text_or = [](const std::string& text, const char* otherwise) {
    return mysql::quote_text(text.empty() ? otherwise : text);
  };
  const std::string settings = fmt::format(
      "SET character_set_client = {}, collation_connection = {}, time_zone = {}, sql_mode = {}",
      text_or(context.client_charset, "utf8mb4"), text_or(context.collation, "utf8mb4_bin"),
      text_or(context.time_zone, "+00:00"),
      context.sql_mode.empty() ? "0" : mysql::quote_text(context.sql_mode));
  if (settings != settings_) connection_->execute(settings_ = settings);
  return *connection_;
}

// A view is shown without its database's name while that is the current one.
bool ObjectSession::read(StoredObject& object) {
  if (object.id.kind == ObjectKind::view) {
    entered_ = {};
    connection().execute("USE information_schema");
  }
  return read_definition(connection(), object);
}

// Without a current database the parser stops at the first bare name, and in information_schema at
// the first write.
std::optional<mysql::SqlError> ObjectSession::parse(const StoredObject& copy) {
  if (any_database_.empty()) {
    any_database_ = connection().value(
        "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA ORDER BY SCHEMA_NAME = "
        "'information_schema', SCHEMA_NAME = 'performance_schema' LIMIT 1");
  }
  entered_ = {};
  try {
    connection().execute("USE " + mysql::quote_name(any_database_));
  } catch (const mysql::SqlError&) {  // The rehearsal will tell what this could have.
    any_database_.clear();
  }
  const ObjectContext context{.sql_mode = copy.context.sql_mode,
                              .time_zone = copy.context.time_zone};
  return try_prepare(adopt(context), copy.sql);
}

void ObjectSession::run(const std::string& sql, const std::string& database,
                        const ObjectContext& context) {
  enter(database, context.database_collation);
  const std::string encoded = to_client_charset(*connection_, sql, context.client_charset);
  adopt(context).execute(encoded);
}

// Parameters and variables take the collation that the database has when their object is made, and
// no session variable stands in for that. So the database borrows the saved one for the turn.
void ObjectSession::enter(const std::string& database, const std::string& collation) {
  if (entered_ == std::pair{database, collation}) return;
  entered_ = {};
  mysql::Connection& target = connection();
  const std::string use = "USE " + mysql::quote_name(database);
  target.execute(use);
  const std::string own = target.value("SELECT @@collation_database");
  if (!collation.empty() && own != collation) {
    const ObjectLedger::Key key{ObjectLedger::collation, {database, ""}};
    if (!ledger_.entries().contains(key)) ledger_.put(target, {{key, {own, ""}}});
    target.execute("ALTER DATABASE COLLATE " + mysql::quote_name(collation));
    target.execute(use);
  }
  entered_ = {database, collation};
}

void ObjectSession::restore_collations() {
  entered_ = {};
  for (const TableName& name : ledger_.names_of(ObjectLedger::collation)) {
    const ObjectLedger::Key key{ObjectLedger::collation, name};
    try {
      connection().execute(fmt::format("ALTER DATABASE {} COLLATE {}",
                                       mysql::quote_name(name.database),
                                       mysql::quote_name(ledger_.entries().at(key).wanted)));
    } catch (const mysql::SqlError& error) {
      // It has been dropped since, or the borrowing was refused too.
      if (!error.is({mysql::Refusal::no_such_database, mysql::Refusal::database_denied}) &&
          mysql::has_database(connection(), name.database))
        throw;
    }
    ledger_.remove(connection(), key);
  }
}

}  // namespace tailrace::migrate
