#include "connectors/mysql/ddl/schema/follow.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text/text.h"
#include "change/packed_row.h"
#include "connectors/mysql/ddl/schema/table_edit.h"
#include "connectors/mysql/source/schema/known_tables.h"
#include "connectors/mysql/source/schema/stored_tables.h"

namespace tailrace::mysql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// tests/e2e/schemas/ holds the definitions against real servers. These are the rules by name, and
// what no server would log.
class Following : public testing::Test {
 protected:
  Following() { run("CREATE DATABASE d CHARACTER SET utf8mb4"); }

  // Returns what it did to `d.t`.
  SchemaChange run(const std::string& sql) {
    const Statement statement = classify(sql, context_);
    TableChanges changes;
    known_.apply(statement, follow_ddl(sql, context_, statement, known_), "here", changes);
    return changes[{"d", "t"}].change;
  }

  const KnownTable& table(const std::string& name = "t") { return *known_.find({"d", name}); }

  std::string columns() {
    if (!table().declared()) return table().doubt;
    std::vector<std::string> texts;
    for (const DeclaredColumn& each : table().declared()->columns) {
      texts.push_back(fmt::format("{}:{} {}", each.id, each.name, each.type));
    }
    return join(texts, ", ");
  }

  SchemaChange::Effect effect_of(const std::string& from, const std::string& to) {
    run("CREATE OR REPLACE TABLE t (id INT PRIMARY KEY, v " + from + ")");
    return run("ALTER TABLE t MODIFY v " + to).effect;
  }

  SqlContext context_{.database = "d", .sql_mode = 1 << 21};
  TableFilter filter_{.tables = {{NamePattern::exactly("d"), NamePattern::anything()}}};
  KnownTables known_{filter_};
};

TEST_F(Following, ClausesNameOldColumnsAndAfterNamesNewOnes) {
  run("CREATE TABLE t (a INT, b TEXT, c DATE)");
  run("ALTER TABLE t MODIFY a INT AFTER b, MODIFY b TEXT AFTER c");
  EXPECT_EQ(columns(), "1:a int, 3:c date, 2:b text");
  run("ALTER TABLE t CHANGE a c INT, RENAME COLUMN c TO a, ADD b BIT FIRST, DROP b");
  EXPECT_EQ(columns(), "4:b bit, 1:c int, 3:a date");
}

TEST_F(Following, TypesAreNotAsWritten) {
  run("CREATE TABLE t (a TEXT(64), b BLOB(64), c FLOAT(30), d SERIAL, e LONG, f CHAR BYTE)");
  EXPECT_EQ(columns(),
            "1:a text, 2:b tinyblob, 3:c double, 4:d bigint, 5:e mediumtext, 6:f binary");
  EXPECT_THAT(table().definition.value().key, ElementsAre(3));
}

TEST_F(Following, ACopySortsItsIndexesAnew) {
  context_.flavor = Flavor::mariadb;
  run("CREATE TABLE model (a INT UNIQUE, b INT UNIQUE)");
  run("ALTER TABLE model MODIFY b INT NOT NULL");
  run("CREATE TABLE t LIKE model");
  EXPECT_THAT(table("model").definition.value().key, ElementsAre());
  EXPECT_THAT(table().definition.value().key, ElementsAre(1));
}

TEST_F(Following, ForeignKeysFollowTheirParent) {
  run("CREATE TABLE p (id INT PRIMARY KEY)");
  run("CREATE TABLE c (p INT REFERENCES p (id) ON DELETE CASCADE)");
  run("ALTER TABLE p CHANGE id number INT, RENAME TO q");
  run("RENAME TABLE c TO t, q TO r");
  const ForeignKey key = table().declared()->foreign_keys.at(0);
  EXPECT_EQ(key.name + " " + key.parent.text() + " " + key.parent_columns.at(0),
            "t_ibfk_1 d.r number");
}

TEST_F(Following, WhatIsUnknownIsNeverGuessedAt) {
  for (const char* clause :
       {"ADD b NOVELTY", "ADD b INT SPARKLING", "POLISH a", "DROP b", "ADD a INT",
        "ADD b INT AFTER c", "ADD b TEXT CHARSET klingon", "ADD b INT,, DROP a",
        "ADD b INT DEFAULT 'open", "ADD KEY (b)", "DROP a"}) {
    run("CREATE OR REPLACE TABLE t (a INT)");
    run("CREATE OR REPLACE TABLE other (a INT)");
    run(std::string{"ALTER TABLE t "} + clause);
    EXPECT_THAT(columns(), HasSubstr("cannot be followed")) << clause;
    EXPECT_TRUE(table("other").declared());
  }
}

TEST_F(Following, ACauseQuotesNoString) {
  run("CREATE TABLE t (a INT) 'hunter2'");
  EXPECT_THAT(columns(), testing::EndsWith("syntax at a quote"));
}

TEST_F(Following, AStatementPastALimitIsRefused) {
  std::string sql = "CREATE TABLE t (c INT";
  for (std::size_t i = 1; i < max_table_columns; ++i) sql += fmt::format(", c{} INT", i);
  run(sql + ")");
  EXPECT_EQ(table().declared()->columns.size(), max_table_columns);
  run("ALTER TABLE t ADD more INT");
  EXPECT_THAT(columns(), HasSubstr("1 to 4096 columns"));
  run("CREATE OR REPLACE TABLE t (a INT DEFAULT " + std::string(500'000, '(') + ")");
  EXPECT_THAT(columns(), HasSubstr("cannot be followed"));
}

TEST_F(Following, OnlySomeTypeChangesChangeValues) {
  using enum SchemaChange::Effect;
  const std::pair<const char*, const char*> widenings[] = {
      {"INT UNSIGNED", "BIGINT"},    {"CHAR(3) CHARSET latin1", "VARCHAR(3)"},
      {"VARCHAR(100)", "TEXT"},      {"ENUM('b')", "ENUM('a', 'b')"},
      {"SET('a')", "SET('b', 'a')"}, {"DECIMAL(5, 2)", "DECIMAL(7, 2)"},
      {"DATETIME", "DATETIME(6)"}};
  for (const auto& [narrow, wide] : widenings) {
    EXPECT_EQ(effect_of(narrow, wide), rows_kept) << wide;
    EXPECT_EQ(effect_of(wide, narrow), values_changed) << narrow;
  }
  EXPECT_EQ(effect_of("DECIMAL(5, 2)", "DECIMAL(7, 3)"), values_changed);
  EXPECT_EQ(effect_of("BINARY(2)", "BINARY(3)"), values_changed);
  EXPECT_EQ(effect_of("SET('a', 'b')", "SET('b', 'a')"), values_changed);
  EXPECT_EQ(effect_of("INT", "INT NOT NULL"), rows_kept);
  context_.sql_mode = 0;
  EXPECT_EQ(effect_of("INT", "INT NOT NULL"), values_changed);
}

TEST_F(Following, AnAddedColumnHasAValueOnlyWhereThatIsCertain) {
  const auto added = [&](const std::string& column) {
    run("CREATE OR REPLACE TABLE t (id INT PRIMARY KEY)");
    return run("ALTER TABLE t ADD v " + column).added_values["v"];
  };
  const Value minus_seven = Value::of_int(-7);
  EXPECT_EQ(added("INT DEFAULT '-7'").substr(0, 8), pack({&minus_seven, 1}).substr(0, 8));
  EXPECT_EQ(added("DECIMAL(6, 3) DEFAULT 1.5").substr(sizeof(Value)), "1.500");
  for (const char* column :
       {"INT DEFAULT 1.5", "INT DEFAULT (1 + 1)", "INT AS (id)", "INT AUTO_INCREMENT UNIQUE",
        "DECIMAL(6, 1) DEFAULT 1.25", "FLOAT DEFAULT 0.1", "VARCHAR(9) DEFAULT 007",
        "CHAR(4) DEFAULT 'a '", "VARCHAR(4) DEFAULT 'é'", "VARCHAR(4) CHARSET utf16 DEFAULT 'a'",
        "ENUM('2', '1') DEFAULT 1", "ENUM('a', 'b') DEFAULT 'B'", "DATETIME DEFAULT NOW()",
        "DATETIME DEFAULT '2020-01-01 00:00:00.5'", "TIMESTAMP DEFAULT '2020-01-01'",
        "JSON NOT NULL"}) {
    EXPECT_EQ(added(column), "") << column;
  }
}

TEST_F(Following, DdlThatDoesNothingSaysSo) {
  using enum SchemaChange::Effect;
  EXPECT_EQ(run("DROP TABLE IF EXISTS t").effect, nothing);
  run("CREATE TABLE t (a INT)");
  EXPECT_EQ(run("ALTER TABLE t ADD IF NOT EXISTS a TEXT, DROP IF EXISTS b").effect, nothing);
  EXPECT_EQ(run("ALTER TABLE t COMMENT 'new'").effect, rows_kept);
  EXPECT_EQ(run("DROP TABLE IF EXISTS t").effect, rows_gone);
}

TEST_F(Following, AWorkingTableHandsOnTheIdentitiesOfColumns) {
  run("CREATE TABLE t (gone INT, id INT PRIMARY KEY, a INT, b INT)");
  run("ALTER TABLE t DROP gone");
  run("CREATE TABLE _t_new (id INT PRIMARY KEY, a INT, b INT)");
  run("ALTER TABLE _t_new CHANGE a b INT, CHANGE b a INT, ADD c INT");
  const SchemaChange swap = run("RENAME TABLE t TO _t_old, _t_new TO t");
  EXPECT_EQ(columns(), "2:id int, 3:b int, 4:a int, 5:c int");
  EXPECT_THAT(swap.changed_columns, ElementsAre("b", "a"));
  EXPECT_EQ(swap.before->columns.size() + 1, swap.after->columns.size());
}

TEST_F(Following, ADefinitionIsStoredWhole) {
  run("CREATE TABLE t (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, e ENUM(0xff, 'b') CHARSET "
      "binary "
      "DEFAULT 'b', j JSON, g DECIMAL(5, 2) AS (id + 1), s TIMESTAMP(3) ON UPDATE NOW(3), "
      "p INT REFERENCES p (id) ON UPDATE SET NULL, UNIQUE (j), KEY (j(3))) WITH SYSTEM VERSIONING");
  const KnownTable read = known_from_json(known_to_json({"d", "t"}, table()));
  EXPECT_EQ(*read.declared(), *table().declared());
  EXPECT_TRUE(read.is_followed);
}

}  // namespace
}  // namespace tailrace::mysql
