#include "connectors/mysql/sink/target_tables.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/describe.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/client/table_catalog.h"
#include "feed/sink.h"
#include "sql/projection.h"

namespace tailrace::mysql {
namespace {

[[noreturn]] void refuse(const TableName& table, std::string_view why, std::string fix) {
  throw Refused{fmt::format("{} cannot be copied: {}", table.text(), why), Fix{std::move(fix)}};
}

bool is_integer(ColumnType type) {
  return type == ColumnType::signed_integer || type == ColumnType::unsigned_integer;
}

bool is_textual(ColumnType type) {
  return type == ColumnType::text || type == ColumnType::json || type >= ColumnType::uuid;
}

std::vector<std::string> key_collations(const TableDescription& table) {
  std::vector<std::string> collations;
  for (const std::size_t index : table.schema.key)
    collations.push_back(table.facts[index].collation);
  return collations;
}

// Documents travel as text, and verification compares that, so nothing later would tell.
void warn_of_json_types(const TableDescription& from) {
  const auto json =
      std::ranges::find(from.facts, "json", &TableDescription::ColumnFacts::data_type);
  if (from.flavor != Flavor::mysql || json == from.facts.end() || !log::is_first_time("JSON types"))
    return;
  log::warn(
      "values inside JSON columns, such as {}.{}, keep their text but not always their JSON_TYPE: "
      "dates, times and binary strings arrive as strings, and most decimals as doubles",
      from.schema.name.text(), from.schema.columns[json - from.facts.begin()].name);
}

}  // namespace

std::optional<std::string> find_trigger(Connection& connection, const TableName& table) {
  const Rows triggers = connection.query(fmt::format(
      "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND "
      "EVENT_OBJECT_TABLE = {}",
      quote_text(table.database), quote_text(table.table)));
  return triggers.empty() ? std::nullopt : std::optional{triggers[0][0]};
}

ColumnMatch match_columns(const TableSchema& from, const TableSchema& to,
                          const TableFilter& filter) {
  ColumnMatch match;
  std::vector<std::size_t> copies(from.columns.size());
  for (const std::size_t i : kept_columns(from, filter)) {
    const std::optional<std::size_t> there = to.find(from.columns[i].name);
    if (!there) return {.missing = from.columns[i].name};
    match.pairs.push_back({i, copies[i] = *there});
  }
  match.has_same_key = std::ranges::equal(from.key, to.key, {}, [&](auto i) { return copies[i]; });
  return match;
}

bool is_of_one_kind(const Column& from, const Column& to) {
  if (is_integer(from.type)) return is_integer(to.type);
  if (!is_textual(from.type)) return from.type == to.type;
  const auto charset_of = [](const Column& column) {
    return column.type >= ColumnType::uuid || column.charset.is_utf8() ? "utf8"
                                                                       : column.charset.name();
  };
  return is_textual(to.type) && charset_of(from) == charset_of(to) &&
         (to.type < ColumnType::uuid || to.type == from.type);
}

TargetTables::TargetTables(const Target& target, Connection& connection, Source& source,
                           const TableFilter& filter)
    : target_{target},
      connection_{connection},
      source_{source},
      filter_{filter},
      dialect_{connection},
      server_{server_of(connection)} {}

TableDescription TargetTables::describe_source(const TableName& table) {
  std::optional<TableDescription> from = source_.describe_table(table);
  if (!from)
    refuse(table, "the source no longer has it",
           "leave it out, or create it on the target yourself");
  return std::move(*from);
}

void TargetTables::claim(const TableName& table) {
  const auto [entry, is_new] = owners_.try_emplace(target_.renames.of(table), table);
  if (entry->second == table) return;
  refuse(table, fmt::format("{} goes to {} too", entry->second.text(), entry->first.text()),
         "rename one of them, or leave the database out of the target's URL");
}

bool TargetTables::check(const TableName& table, Contents contents) {
  claim(table);
  const TableDescription from = describe_source(table);
  check_source(from);
  if (!connection_.is_mariadb()) warn_of_json_types(from);
  const TableName name = target_.renames.of(table);
  const std::optional<TableDescription> to = describe_table(connection_, name);
  if (!to) {
    for (std::size_t i = 0; i < from.facts.size(); ++i) {
      if (!from.facts[i].has_doubtful_labels) continue;
      refuse(table, "the catalog may garble the labels of " + from.schema.columns[i].name,
             "create " + name.text() + " on the target yourself, from the original statement");
    }
    try {
      std::ignore = dialect_.create_table(from, target_.renames);
    } catch (const Error& error) {
      refuse(table, error.what(), "create " + name.text() + " on the target yourself");
    }
    return false;
  }
  check_target(*to, false);
  check_fit(from, *to);
  if (contents == Contents::empty &&
      !connection_.query("SELECT 1 FROM " + quote_name(name) + " LIMIT 1").empty()) {
    refuse(table, name.text() + " on the target is not empty",
           "empty or drop it there, or rename the copy");
  }
  return true;
}

void TargetTables::create(const TableName& table) {
  const TableDescription from = describe_source(table);
  const TableName name = target_.renames.of(table);
  try {
    if (!has_database(connection_, name.database)) {
      connection_.execute("CREATE DATABASE IF NOT EXISTS " + quote_name(name.database) +
                          " COLLATE " + dialect_.collation_for(from.database_collation));
    }
    connection_.execute(dialect_.create_table(from, target_.renames));
  } catch (const SqlError& error) {
    refuse(table, error.what(), "create " + name.text() + " on the target yourself");
  }
  log::info("created {} on {}", name.text(), connection_.name());
}

TargetTable TargetTables::open(const TableName& table) {
  claim(table);
  const TableName name = target_.renames.of(table);
  std::optional<TableDescription> to = describe_table(connection_, name);
  if (!to)
    refuse(table, "the target has no table " + name.text(),
           "create it there, or let a rescan do that");
  check_target(*to, true);
  const std::optional<TableDescription> from = source_.describe_table(table);
  if (!from) return {std::move(*to)};
  check_source(*from);
  for (std::size_t i = 0; i < from->facts.size(); ++i) {
    const auto there = to->schema.find(from->schema.columns[i].name);
    const bool is_alike =
        there && is_of_one_kind(from->schema.columns[i], to->schema.columns[*there]);
    if (!is_alike || to->facts[*there].scale >= from->facts[i].scale) continue;
    refuse(table, "the target would round " + from->schema.columns[i].name,
           "give it as many digits there");
  }
  const bool may_confuse_keys = key_collations(*from) != key_collations(*to);
  return {std::move(*to), may_confuse_keys};
}

void TargetTables::check_source(const TableDescription& from) {
  const TableName& table = from.schema.name;
  const std::string leave_out = ", or leave it out and move it while nothing writes to it";
  if (from.schema.key.empty()) refuse(table, "it has no key", "give it a primary key" + leave_out);
  if (from.is_versioned)
    refuse(table, "its history would be left behind", "drop its system versioning" + leave_out);
  if (from.has_unlogged_cascades) {
    refuse(table, "a foreign key cascades into it, and the binlog leaves out those changes",
           "tailrace check prints the statements that end the cascade");
  }
  if (!equal_ignoring_case(from.engine, "InnoDB")) {
    refuse(table, fmt::format("its engine is {}, which has no transactions", from.engine),
           "convert it to InnoDB" + leave_out);
  }
  if (from.server == server_ && filter_.watches(target_.renames.of(table))) {
    refuse(table, "the target is the source, and the copy would be among the tables to copy",
           "give another server, or another database");
  }
}

void TargetTables::check_target(const TableDescription& to, bool is_ours) {
  const TableName& name = to.schema.name;
  const TableName& table = owners_.at(name);
  if (!equal_ignoring_case(to.engine, "InnoDB")) {
    refuse(table, name.text() + " on the target is not an InnoDB table", "convert or drop it");
  }
  if (!is_ours && !may_see_triggers(name)) {
    refuse(table, "the target hides from this user whether " + name.text() + " has triggers",
           "GRANT TRIGGER ON " + quote_name(name.database) + ".* to it");
  }
  const std::optional<std::string> trigger = find_trigger(connection_, name);
  if (!trigger) return;
  refuse(table,
         fmt::format("the trigger {} on the target would fire for the copied rows", *trigger),
         "drop it, and create it again after the cutover");
}

void TargetTables::check_fit(const TableDescription& from, const TableDescription& to) const {
  const TableName& table = from.schema.name;
  const std::string fix = "alter " + to.schema.name.text() + " on the target, or drop it";
  const ColumnMatch match = match_columns(from.schema, to.schema, filter_);
  if (match.missing) refuse(table, "the target's table has no column " + *match.missing, fix);
  if (!match.has_same_key) refuse(table, "the target's table has another key", fix);
  for (const auto [i, there] : match.pairs) {
    const Column& column = from.schema.columns[i];
    const auto& ours = from.facts[i];
    const auto& theirs = to.facts[there];
    const bool is_in_key = std::ranges::count(from.schema.key, i) != 0;
    if (!is_of_one_kind(column, to.schema.columns[there]) || theirs.scale < ours.scale ||
        (theirs.is_generated && !ours.is_generated) ||
        (theirs.data_type != ours.data_type &&
         (theirs.data_type == "json" || theirs.data_type == "binary" ||
          (theirs.data_type == "char" && column.type == ColumnType::text))) ||
        (is_in_key && !ours.collation.empty() &&
         theirs.collation != dialect_.collation_for(ours.collation))) {
      refuse(table,
             fmt::format("its column {} has another type, charset or collation on the target",
                         column.name),
             fix);
    }
  }
}

// MariaDB shows triggers to whoever may write.
bool TargetTables::may_see_triggers(const TableName& table) {
  if (connection_.is_mariadb()) return true;
  for (auto& row : connection_.query("SHOW GRANTS")) {
    std::string& grant = row.front();
    std::erase(grant, '\\');
    const std::size_t on = grant.find(" ON ");
    if (std::min(grant.find("TRIGGER"), grant.find("ALL PRIVILEGES")) > on ||
        on == std::string::npos)
      continue;
    const std::string scope = grant.substr(on + 4, grant.rfind(" TO ") - on - 4);
    const std::size_t star = scope.find('%');
    const std::string whole = quote_name(table.database) + ".*";
    if (scope == "*.*" || scope == whole || scope == quote_name(table) ||
        (star != std::string::npos && whole.starts_with(scope.substr(0, star)))) {
      return true;
    }
  }
  return false;
}

}  // namespace tailrace::mysql
