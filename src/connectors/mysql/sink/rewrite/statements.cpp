#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/sink/rewrite/rewriter.h"

namespace tailrace::mysql::rewrite {
namespace {

constexpr std::string_view no_statement = "DO 0";

bool at_constraint(const Phrase& definition) {
  return definition.at_any({"CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT",
                            "SPATIAL", "FOREIGN", "CHECK"}) ||
         definition.at_phrase({"PERIOD", "FOR"}) || definition.at_phrase({"VECTOR", "KEY"}) ||
         definition.at_phrase({"VECTOR", "INDEX"});
}

void skip_wait(Phrase& sql) {
  if (sql.accept("WAIT")) sql.next();
  sql.accept("NOWAIT");
}

// Takes `PARTITION BY` and all after it off the end of `sql`.
Phrase cut_partitioning(Phrase& sql) {
  Phrase tail = sql;
  while (!tail.at_end() && !tail.at_phrase({"PARTITION", "BY"})) tail.skip();
  sql = Phrase{{sql.spelling().data(), tail.spelling().data()}, sql.context()};
  return tail;
}

std::string list_of(std::vector<std::string> items, std::string_view separator = ", ") {
  std::erase(items, "");
  return join(items, separator);
}

}  // namespace

Rewriter::Rewriter(const Dialect& dialect, Input input)
    : dialect_{dialect},
      input_{std::move(input)},
      to_mysql_{input_.context.flavor == Flavor::mariadb &&
                dialect.traits().flavor == Flavor::mysql},
      to_mariadb_{input_.context.flavor == Flavor::mysql &&
                  dialect.traits().flavor == Flavor::mariadb} {}

Translation Rewriter::run(Bytes sql) {
  const std::string plain = without_comments(sql, input_.context);
  result_.sql = statement({plain, input_.context});
  return std::move(result_);
}

void Rewriter::note(std::string change) {
  if (std::ranges::count(result_.changes, change) == 0)
    result_.changes.push_back(std::move(change));
}

std::string Rewriter::statement(Phrase sql) {
  while (sql.accept_phrase({"SET", "STATEMENT"})) sql.skip_past("FOR");
  if (sql.accept("ALTER")) return alter_table(sql);
  if (sql.accept_phrase({"DROP", "INDEX"})) return drop_index(sql);
  if (!sql.accept("CREATE")) cannot("the statement does not define a table");
  const bool replaces = sql.accept_phrase({"OR", "REPLACE"}) && !to_mysql_;
  const std::string rest = sql.accept("TABLE") ? create_table(sql) : create_index(sql);
  if (rest.empty()) return std::string{no_statement};
  return rest.starts_with("ALTER") ? rest : (replaces ? "CREATE OR REPLACE " : "CREATE ") + rest;
}

std::string Rewriter::create_table(Phrase sql) {
  is_create_ = true;
  std::string head = sql.accept_phrase({"IF", "NOT", "EXISTS"}) ? "TABLE IF NOT EXISTS " : "TABLE ";
  head += take_subject(sql);
  Phrase body = sql.at("LIKE") ? sql : sql.take_group();
  if (body.accept("LIKE")) return head + " LIKE " + take_table(body, input_.context.database);
  if (sql.has({"SELECT"}) || body.at("SELECT")) cannot("the table is filled by a query");

  const Phrase partitioning = cut_partitioning(sql);
  note_engine(sql);
  const std::vector<Phrase> definitions = body.take_list();
  note_keys(definitions);
  std::vector<std::string> elements;
  for (const Phrase& definition : definitions) elements.push_back(element(definition));
  elements.insert(elements.end(), added_.begin(), added_.end());

  std::string tail = "ENGINE=InnoDB";
  append(tail, options(sql));
  if (!dialect_.traits().has_dynamic_rows &&
      !Phrase{tail, input_.context}.has({"ROW_FORMAT", "KEY_BLOCK_SIZE"})) {
    append(tail, "ROW_FORMAT=DYNAMIC");
  }
  append(tail, options(partitioning));
  plan_restore();
  return head + " (\n  " + list_of(elements, ",\n  ") + "\n) " + tail;
}

// It becomes an ALTER, since the index may need a column.
std::string Rewriter::create_index(Phrase sql) {
  std::string definition;
  while (sql.at_any({"UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"})) append(definition, sql.take());
  if (!sql.at("INDEX")) cannot("the statement does not define a table");
  append(definition, sql.take_until({"ON"}).text());
  sql.next();
  const std::string table = take_subject(sql);
  append(definition, sql.take_until({"ALGORITHM", "LOCK", "WAIT", "NOWAIT"}).text());
  skip_wait(sql);
  if (!sql.at_any({"ALGORITHM", "LOCK"}))
    append(definition, sql.take_until({"ALGORITHM", "LOCK"}).text());
  const std::string clause = addition({definition, input_.context});
  if (clause.empty()) return "";
  std::vector<std::string> clauses;
  for (const std::string& each : added_) clauses.push_back("ADD " + each);
  clauses.push_back(clause);
  return "ALTER TABLE " + table + " " + list_of(clauses);
}

std::string Rewriter::drop_index(Phrase sql) {
  const std::string index = "INDEX " + sql.take_until({"ON"}).text();
  sql.next();
  const std::string table = take_subject(sql);
  return "ALTER TABLE " + table + " " + removal({index, input_.context});
}

std::string Rewriter::alter_table(Phrase sql) {
  std::string head = "ALTER ";
  // Without IGNORE, MySQL fails where MariaDB has dropped or changed rows.
  for (; sql.at_any({"ONLINE", "IGNORE"}); sql.next()) {
    if (sql.at("IGNORE") && !to_mysql_) head += "IGNORE ";
  }
  if (!sql.accept("TABLE")) cannot("the statement does not define a table");
  append(head += "TABLE", take_condition(sql));
  append(head, take_subject(sql));
  skip_wait(sql);
  const Phrase partitioning = cut_partitioning(sql);
  const std::vector<Phrase> list = sql.take_list();
  sets_collation_ = std::ranges::any_of(list, [](const Phrase& clause) {
    return clause.at("COLLATE") || clause.at_phrase({"DEFAULT", "COLLATE"});
  });
  std::vector<std::string> clauses;
  for (const Phrase& clause : list) clauses.push_back(alteration(clause));
  for (const std::string& each : added_) clauses.push_back("ADD " + each);
  std::string body = list_of(clauses);
  append(body, options(partitioning));
  return body.empty() ? std::string{no_statement} : head + " " + body;
}

std::string Rewriter::alteration(Phrase clause) {
  if (clause.at_any({"ALGORITHM", "LOCK"})) return "";
  if (clause.at_any({"DISCARD", "IMPORT"})) cannot("a tablespace's file is not in the log");
  if (clause.has({"PARTITION"})) return options(clause);
  if (clause.accept("ADD")) return addition(clause);
  if (clause.accept("DROP")) return removal(clause);
  if (clause.accept("ALTER")) return alter_part(clause);
  if (clause.at_any({"MODIFY", "CHANGE"})) {
    const bool renames = clause.at("CHANGE");
    std::string sql = clause.take();
    clause.accept("COLUMN");
    append(sql, take_condition(clause));
    std::string former_name = Phrase{clause}.take_name();
    if (renames) append(sql, clause.take());
    return sql + " " + column(clause, std::move(former_name));
  }
  if (clause.at("ORDER")) return clause.text();
  if (!clause.accept("RENAME")) return options(clause);
  if (clause.at_any({"COLUMN", "INDEX", "KEY"})) {
    std::string sql = "RENAME " + clause.take();
    append(sql, take_condition(clause));
    return sql + " " + clause.text();
  }
  if (!clause.accept_any({"TO", "AS"})) clause.accept('=');
  return "RENAME TO " + take_table(clause, input_.context.database);
}

std::string Rewriter::addition(Phrase clause) {
  if (const auto plain = unversioned(clause)) return *plain;
  if (clause.at_phrase({"SYSTEM", "VERSIONING"})) return "ADD " + clause.text();
  std::string sql = clause.accept("COLUMN") ? "ADD COLUMN" : "ADD";
  append(sql, take_condition(clause));
  std::vector<std::string> clauses;
  for (const Phrase& each :
       clause.at('(') ? clause.take_group().take_list() : std::vector{clause}) {
    const std::string definition = element(each);
    if (!definition.empty())
      clauses.push_back((at_constraint(each) ? "ADD" : sql) + " " + definition);
  }
  return list_of(clauses);
}

// MariaDB may lack an index or a check that MySQL has, as it was left out.
std::string Rewriter::removal(Phrase clause) {
  if (const auto plain = unversioned(clause)) return *plain;
  std::string sql = "DROP";
  if (clause.accept_phrase({"FOREIGN", "KEY"})) {
    append(sql += " FOREIGN KEY", take_condition(clause));
  } else if (clause.at_any({"CHECK", "CONSTRAINT"})) {
    const std::string kind = clause.take();
    append(sql, to_mariadb_ ? "CONSTRAINT IF EXISTS" : kind);
    append(sql, take_condition(clause));
  } else {
    const bool is_index = clause.at_any({"INDEX", "KEY"});
    if (is_index || clause.at("COLUMN")) append(sql, clause.take());
    append(sql, is_index && to_mariadb_ ? "IF EXISTS" : take_condition(clause));
    return sql + " " + clause.text();
  }
  return sql + " " + quote_name(constraint_name(clause.take_name()));
}

std::string Rewriter::alter_part(Phrase clause) {
  if (clause.accept_any({"INDEX", "KEY"})) {
    std::string sql = "ALTER INDEX";
    append(sql, take_condition(clause));
    append(sql, clause.take());
    const bool is_used = clause.at_any({"VISIBLE", "NOT"});
    if (to_mysql_) return sql + (is_used ? " VISIBLE" : " INVISIBLE");
    if (to_mariadb_) return sql + (is_used ? " NOT IGNORED" : " IGNORED");
    return sql + " " + clause.text();
  }
  if (clause.accept_any({"CHECK", "CONSTRAINT"})) {
    if (to_mariadb_) cannot("MariaDB enforces every check that it has");
    const std::string name = constraint_name(clause.take_name());
    return "ALTER CHECK " + quote_name(name) + " " + clause.text();
  }
  clause.accept("COLUMN");
  std::string sql = "ALTER COLUMN";
  append(sql, take_condition(clause));
  ColumnHead head{clause.take_name()};
  append(sql, quote_name(head.name));
  // How MySQL spells a default depends on the column, which the statement does not describe.
  const auto copy = to_mysql_ && input_.find_copy ? input_.find_copy(target_) : std::nullopt;
  if (const auto index = copy ? copy->schema.find(head.name) : std::nullopt) {
    head.type = copy->facts[*index].data_type;
    // On MariaDB that leaves NULL as the default, and on MySQL none.
    if (copy->facts[*index].is_nullable && clause.at_phrase({"DROP", "DEFAULT"}))
      return sql + " SET DEFAULT NULL";
  }
  if (!clause.accept_phrase({"SET", "DEFAULT"})) return sql + " " + clause.text();
  const std::string value = default_value(head, clause);
  return sql + (value.empty() ? " DROP DEFAULT" : " SET " + value);
}

std::string Rewriter::element(Phrase definition) {
  return at_constraint(definition) ? constraint(definition) : column(definition);
}

std::string Rewriter::take_subject(Phrase& sql) {
  const std::optional<TableName> name = sql.take_table();
  if (!name || name->database.empty()) cannot("the statement names no table");
  source_ = *name;
  target_ = input_.renames.of(source_);
  return quote_name(target_);
}

// `database` is that of a name without one.
std::string Rewriter::take_table(Phrase& sql, std::string_view database) {
  TableName name{std::string{database}, sql.take_name()};
  if (sql.accept('.')) name = {name.table, sql.take_name()};
  if (name.database.empty()) cannot("the statement names a table without its database");
  return quote_name(input_.renames.of(name));
}

// MySQL has none of these in an ALTER. Without one, a clause that did nothing fails there.
std::string Rewriter::take_condition(Phrase& sql) const {
  if (sql.accept_phrase({"IF", "EXISTS"})) return to_mysql_ ? "" : "IF EXISTS";
  return sql.accept_phrase({"IF", "NOT", "EXISTS"}) && !to_mysql_ ? "IF NOT EXISTS" : "";
}

}  // namespace tailrace::mysql::rewrite
