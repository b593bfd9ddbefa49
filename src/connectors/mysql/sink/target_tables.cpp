#include "connectors/mysql/sink/target_tables.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/shown_table.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/client/versioning.h"
#include "connectors/mysql/sink/tenants/tenant_rows.h"
#include "connectors/mysql/sink/versioned_rows.h"
#include "feed/predicates.h"
#include "feed/sink.h"

namespace tailrace::mysql {
namespace {

Refused refusal_of(const TableName& table, std::string_view why, std::string fix) {
  return Refused{fmt::format("{} cannot be copied: {}", table.text(), why), Fix{std::move(fix)}};
}

void throw_first(const TargetTables::Report& report) {
  if (!report.blockers.empty()) throw Refused{report.blockers[0].what(), report.blockers[0].fix()};
}

std::vector<std::string> key_collations(const TableDescription& table) {
  std::vector<std::string> collations;
  for (const std::size_t index : table.schema.key)
    collations.push_back(table.facts[index].collation);
  return collations;
}

// The log does not have the changes to such a table's rows under its name.
bool keeps_rows_elsewhere(const std::string& engine) {
  return std::ranges::count(
             split("mrg_myisam federated connect spider sphinx oqgraph blackhole", ' '),
             lower_case(engine)) != 0;
}

// Throws what the server would say of a statement, as far as it can tell without running it. It
// forgets the statement at the next one, or with the session.
void rehearse(Connection& connection, const std::string& sql) try {
  connection.execute("PREPARE tailrace_rehearsed FROM " + quote_text(sql));
} catch (const SqlError& error) {
  // Privileges are told for all tables at once, and a default's sequence is made before its table.
  using enum Refusal;
  if (!error.is(
          {too_many_prepared, table_denied, database_denied, no_such_table, no_such_database}))
    throw;
}

// The connection may take several statements at once, but the server prepares only one.
void execute_alone(Connection& connection, const std::string& sql) {
  rehearse(connection, sql);
  connection.execute(sql);
}

struct TargetDatabase {
  std::string collation;
  bool is_empty = false;
};

std::optional<TargetDatabase> find_database(Connection& connection, const std::string& name) {
  const Rows rows = connection.query(fmt::format(
      "SELECT DEFAULT_COLLATION_NAME, (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA "
      "= {0} LIMIT 1) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {0}",
      quote_text(name)));
  if (rows.empty()) return std::nullopt;
  return TargetDatabase{rows[0][0], rows[0][1].empty()};
}

// Target::connect turns the first two off, if its user may.
std::optional<std::string> setting_that_needs_key(Connection& connection) {
  for (const auto& row : connection.query(
           "SHOW VARIABLES WHERE Variable_name IN ('sql_generate_invisible_primary_key', "
           "'sql_require_primary_key', 'innodb_force_primary_key')")) {
    if (row.at(1) == "ON") return row[0];
  }
  return std::nullopt;
}

Refused onto_itself(const TableName& table) {
  return refusal_of(table,
                    "the target is the source, and the copy would be among the tables to copy",
                    "give another server, or another database");
}

}  // namespace

std::optional<std::string> find_trigger(Connection& connection, const TableName& table) {
  const Rows triggers = connection.query(fmt::format(
      "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND "
      "EVENT_OBJECT_TABLE = {} AND IFNULL(CONVERT(ACTION_STATEMENT USING utf8mb4), '') NOT REGEXP "
      "'(?i)^IF[[:space:](]+@tailrace_copy[[:space:]]+IS[[:space:]]+NULL[[:space:])]+THEN'",
      quote_text(table.database), quote_text(table.table)));
  return triggers.empty() ? std::nullopt : std::optional{triggers[0][0]};
}

TargetTables::TargetTables(const Target& target, Connection& connection, Source& source,
                           const TableFilter& filter, Derive derive)
    : target_{target},
      connection_{connection},
      source_{source},
      filter_{filter},
      dialect_{connection},
      grants_{connection},
      derived_{source, std::move(derive)},
      server_{server_of(connection)} {}

// To see that a table is as it was takes one round trip, and to describe it six.
std::optional<TableDescription> TargetTables::describe(const TableName& copy) {
  if (auto known = inspected_.extract(copy)) {
    const std::optional<ShownTable> shown = show_table(connection_, copy);
    if (shown && shown->text == ShownTable::of(known.mapped().create_table).text)
      return std::move(known.mapped());
  }
  return describe_table(connection_, copy);
}

std::string TargetTables::predicate_of(const TableName& table) {
  if (!target_.shares(table)) return "";
  std::string sql;
  if (feed_ != nullptr) {
    sql = feed_->predicate_sql(table);
  } else if (const std::optional<Predicate> bound =
                 bind_predicate(*target_.tenant, table, source_)) {
    sql = bound->sql();
  }
  if (!sql.empty()) return sql;
  throw refusal_of(table, "without its definition, its rows cannot be told from other tenants'",
                   "delete the tenant's rows on the target yourself, if they are to go");
}

void TargetTables::claim(const TableName& table) {
  const auto [entry, is_new] = owners_.try_emplace(target_.renames.of(table), table);
  if (entry->second == table) return;
  throw refusal_of(table,
                   fmt::format("{} goes to {} too", entry->second.text(), entry->first.text()),
                   "rename one of them, or leave the database out of the target's URL");
}

// A source says which server it is only with a table.
bool TargetTables::is_among_originals(const TableName& table) {
  if (!filter_.watches(target_.renames.of(table))) return false;
  if (!is_source_ && source_.now()) {
    std::optional<TableDescription> any = source_.describe_table(table);
    for (const TableSummary& other : any ? std::vector<TableSummary>{} : source_.tables(filter_)) {
      if (!any) any = source_.describe_table(other.name);
    }
    if (any) is_source_ = any->server == server_;
  }
  return is_source_.value_or(false);
}

void TargetTables::admit(const TableName& table) {
  claim(table);
  if (is_among_originals(table)) throw onto_itself(table);
}

void TargetTables::release(const TableName& table) {
  std::erase_if(owners_, [&](const auto& entry) { return entry.second == table; });
}

TargetTables::Report TargetTables::inspect(const TableName& table, Contents contents) {
  claim(table);
  Report report;
  const std::optional<TableDescription> today = derived_.describe(table);
  if (!today) return report;  // It has been dropped or renamed since it was listed.
  const TableDescription& from = *today;
  inspect_source(from, report);
  // The copy may be the source's own table, which no fix must tell the user to empty.
  if (!report.blockers.empty()) return report;
  const TableName name = target_.renames.of(table);
  const std::optional<TableDescription> to = describe(name);
  report.blockers = inspect_sharing(from, to ? &*to : nullptr);
  const bool is_predicate_usable = report.blockers.empty();
  if (!to) {
    inspect_definition(from, report);
    return report;
  }
  report.exists = true;
  inspected_[name] = *to;
  const auto block = [&](std::string_view why, std::string fix) {
    report.blockers.push_back(refusal_of(table, why, std::move(fix)));
  };
  // MariaDB shows triggers to whoever may write.
  if (contents != Contents::ours && !connection_.is_mariadb() && !grants_.has("TRIGGER", name)) {
    block("the target hides from this user whether " + name.text() + " has triggers",
          grants_.grant_sql("TRIGGER", name.database));
  }
  inspect_target(table, *to, report);
  if (from.is_versioned && !to->is_versioned)
    report.changes.emplace_back("it gets only its current rows, as the target's is not versioned");
  if (contents == Contents::ours) return report;
  for (const std::string& why : misfits(from, *to, filter_, dialect_))
    block(why,
          "alter " + name.text() + " on the target" + (target_.is_shared() ? "" : ", or drop it"));
  if (contents != Contents::empty || !is_predicate_usable) return report;
  if (target_.shares(table)) {
    if (has_rows(connection_, name, predicate_of(table))) {
      block(name.text() + " on the target has rows that the predicate holds for already",
            "check the predicate; to resume a copy, give its tables and --where as they were; if "
            "the rows are left from an earlier move, delete them there");
    }
  } else if (!connection_
                  .query("SELECT 1 FROM " + quote_name(name) +
                         (to->is_versioned ? " FOR SYSTEM_TIME ALL" : "") + " LIMIT 1")
                  .empty()) {
    block(name.text() + " on the target is not empty",
          target_.is_shared() ? "give it a predicate, or leave it out with exclude_tables"
                              : "empty or drop it there, or rename the copy");
  }
  return report;
}

bool TargetTables::check(const TableName& table, Contents contents) {
  const Report report = inspect(table, contents);
  throw_first(report);
  return report.exists;
}

void TargetTables::inspect_source(const TableDescription& from, Report& report) {
  const auto block = [&](std::string_view why, std::string fix) {
    report.blockers.push_back(refusal_of(from.schema.name, why, std::move(fix)));
  };
  if (const auto period = from.is_versioned ? period_of(from.create_table) : std::nullopt) {
    const std::optional<std::size_t> end = from.schema.find(period->end);
    if (end && from.schema.columns[*end].type != ColumnType::timestamp) {
      block("it is versioned by transaction ids, so its changes are not logged as rows",
            "drop its system versioning, or leave it out and move it while nothing writes to it");
    } else if (connection_.is_mariadb() && !takes_history(connection_)) {
      block("MariaDB takes a table's history only from 10.11 on", "upgrade the target");
    } else if (connection_.is_mariadb() && from.has_unlogged_cascades) {
      report.changes.emplace_back(
          "each cascade into it has it copied anew, unless its table on the target is not "
          "versioned");
    }
  }
  if (keeps_rows_elsewhere(from.engine)) {
    block("its engine is " + from.engine + ", which holds no rows of its own",
          "leave it out with exclude_tables, and create it on the target after the cutover");
  }
  is_source_ = from.server == server_;
  if (is_among_originals(from.schema.name))
    report.blockers.push_back(onto_itself(from.schema.name));
}

void TargetTables::inspect_target(const TableName& table, const TableDescription& to,
                                  Report& report) {
  const TableName& name = to.schema.name;
  if (!equal_ignoring_case(to.engine, "InnoDB")) {
    report.blockers.push_back(refusal_of(
        table, name.text() + " on the target is not an InnoDB table", "convert or drop it"));
  }
  if (const std::optional<std::string> trigger = find_trigger(connection_, name)) {
    report.blockers.push_back(refusal_of(
        table, fmt::format("the trigger {} on the target would fire for the copied rows", *trigger),
        std::string{target_.is_shared() ? guard_the_trigger
                                        : "drop it, and create it again after the cutover"}));
  }
}

std::vector<Error> TargetTables::inspect_sharing(const TableDescription& from,
                                                 const TableDescription* to) {
  return predicate_misfits(predicate_of(from.schema.name), from, to, filter_, dialect_);
}

void TargetTables::inspect_definition(const TableDescription& from, Report& report) {
  const TableName name = target_.renames.of(from.schema.name);
  const auto block = [&](std::string_view why, std::string fix) {
    report.blockers.push_back(refusal_of(from.schema.name, why, std::move(fix)));
  };
  const std::string by_hand = "create " + name.text() + " on the target yourself";
  report.privileges = {"CREATE"};
  for (std::size_t i = 0; i < from.facts.size(); ++i) {
    if (!from.facts[i].has_doubtful_labels) continue;
    block("the catalog may garble the labels of " + from.schema.columns[i].name,
          by_hand + ", from the original statement");
  }
  if (from.create_table.find("\n  PRIMARY KEY (") == std::string::npos) {
    if (const std::optional<std::string> setting = setting_that_needs_key(connection_)) {
      block("it has no primary key, and the target has " + *setting + " = ON",
            connection_.is_mariadb() ? "turn that off while the copy runs"
                                     : "GRANT SESSION_VARIABLES_ADMIN ON *.* to the target's user");
    }
  }
  try {
    if (!constraints_.contains(name.database))
      constraints_[name.database] = constraints_in(name.database);
    std::set<std::string>& taken = constraints_[name.database];
    Translation translation = dialect_.translate(from, target_.renames, taken);
    taken.merge(translation.constraints);
    report.can_restore_engine = !translation.restore_engine.empty();
    report.changes = std::move(translation.changes);
    inspect_database(from, report);
    if (!connection_.is_mariadb() && translation.sql.find(" REFERENCES ") != std::string::npos)
      report.privileges.emplace_back("REFERENCES");
    rehearse(connection_, translation.sql);
  } catch (const TransientError&) {
    throw;
  } catch (const Error& error) {
    block(error.what(), by_hand);
  }
}

void TargetTables::inspect_database(const TableDescription& from, Report& report) {
  const std::string name = target_.renames.of(from.schema.name).database;
  const std::string wanted = dialect_.collation_for(from.database_collation);
  const std::optional<TargetDatabase> there = find_database(connection_, name);
  if (!there || there->collation == wanted) return;
  report.database_changes.push_back(
      there->is_empty
          ? fmt::format("the empty database {} gets the collation {}, in place of {}", name, wanted,
                        there->collation)
          : fmt::format("the database {} keeps its collation {}, so tables that are added after "
                        "the cutover will not have {}",
                        name, there->collation, wanted));
}

std::set<std::string> TargetTables::constraints_in(const std::string& database) {
  std::set<std::string> names;
  for (const auto& row : connection_.query(
           "SELECT CONSTRAINT_TYPE, CONSTRAINT_NAME FROM information_schema.TABLE_CONSTRAINTS "
           "WHERE TABLE_SCHEMA = " +
           quote_text(database))) {
    names.insert(constraint_key(row[0], row[1]));
  }
  return names;
}

void TargetTables::create(const TableDescription& source) {
  const TableName& table = source.schema.name;
  admit(table);
  const TableName name = target_.renames.of(table);
  try {
    create_database(name.database, source.database_collation);
    const std::string plain = dialect_.create_table(source, target_.renames);
    try {
      execute_alone(connection_, plain);
    } catch (const SqlError&) {
      // To list the names of constraints, MariaDB opens every table. So that waits for a clash.
      const std::string renamed =
          dialect_.translate(source, target_.renames, constraints_in(name.database)).sql;
      if (renamed == plain) throw;
      execute_alone(connection_, renamed);
    }
  } catch (const SqlError& error) {
    // Another tenant's job has been quicker.
    if (target_.is_shared() && try_table(connection_, name) == Access::granted) return;
    throw refusal_of(table, error.what(), "create " + name.text() + " on the target yourself");
  }
  log::info("created {} on {}", name.text(), connection_.name());
}

// The application's later tables take their collation from it.
void create_database(Connection& target, const Dialect& dialect, const std::string& name,
                     const std::string& source_collation) {
  const std::optional<TargetDatabase> there = find_database(target, name);
  if (there && !there->is_empty) return;
  const std::string wanted = dialect.collation_for(source_collation);
  if (there && there->collation == wanted) return;
  target.execute((there ? "ALTER DATABASE " : "CREATE DATABASE IF NOT EXISTS ") + quote_name(name) +
                 " COLLATE " + quote_name(wanted));
}

void TargetTables::create_database(const std::string& name, const std::string& source_collation) {
  mysql::create_database(connection_, dialect_, name, source_collation);
}

std::optional<TargetTable> TargetTables::open(const TableSchema& rows) {
  admit(rows.name);
  std::optional<TableDescription> to = describe(target_.renames.of(rows.name));
  if (!to) return std::nullopt;
  Report report;
  inspect_target(rows.name, *to, report);
  std::string predicate = predicate_of(rows.name);
  if (!predicate.empty()) {
    // Rows do not tell their collations, so today's table stands in for theirs.
    const auto today = source_.now() ? source_.describe_table(rows.name) : std::nullopt;
    TableDescription from = today.value_or(*to);
    from.schema.name = rows.name;
    std::ranges::move(inspect_sharing(from, &*to), std::back_inserter(report.blockers));
  }
  throw_first(report);
  for (const Column& column : rows.columns) {
    const auto there = to->schema.find(column.name);
    if (!there || !is_of_one_kind(column, to->schema.columns[*there]) ||
        to->facts[*there].scale >= column.declared.scale) {
      continue;
    }
    throw refusal_of(rows.name, "the target would round " + column.name,
                     "give it as many digits there");
  }
  const bool may_confuse = may_confuse_keys(rows.name, *to);
  return TargetTable{std::move(*to), may_confuse, std::move(predicate)};
}

// Rows do not tell their collations. Where the source's of today cannot, the safe answer is slower.
bool TargetTables::may_confuse_keys(const TableName& table, const TableDescription& to) {
  const std::vector<std::string> theirs = key_collations(to);
  if (std::ranges::all_of(theirs, &std::string::empty)) return false;
  const std::optional<TableDescription> from =
      source_.now() ? source_.describe_table(table) : std::nullopt;
  return !from || key_collations(*from) != theirs;
}

}  // namespace tailrace::mysql
