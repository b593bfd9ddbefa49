#include "connectors/mysql/sink/dialect.h"

#include "connectors/mysql/ddl/sql_tokens.h"
#include "refusal.h"

namespace tailrace::mysql {
namespace {

using testing::HasSubstr;

Dialect dialect_of(Flavor flavor) {
  std::set<std::string> collations{"utf8mb4_bin", "utf8mb4_general_ci", "utf8mb3_bin",
                                   "utf8mb3_general_ci", "latin1_bin"};
  collations.insert(flavor == Flavor::mysql ? "utf8mb4_0900_ai_ci" : "utf8mb4_uca1400_nopad_ai_ci");
  return Dialect{{flavor, collations}};
}

// The database `d` is `e` on the target, where `t` is `u`. The result is in one line.
std::string rewritten(Flavor from, Flavor to, std::string_view sql, std::uint64_t sql_mode = 0) {
  Renames renames;
  renames.add("d.*=e.*,d.t=e.u");
  std::string text = dialect_of(to).statement(
      sql, {.database = "d", .sql_mode = sql_mode, .flavor = from},
      from == Flavor::mysql ? "utf8mb4_0900_ai_ci" : "utf8mb4_general_ci", renames);
  std::erase(text, '`');
  for (std::size_t at = 0; (at = text.find('\n')) != std::string::npos;)
    text.erase(at, text.find_first_not_of(' ', at + 1) - at);
  return text;
}

void expect_rewrites(Flavor from, Flavor to,
                     std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [sql, expected] : cases) EXPECT_EQ(rewritten(from, to, sql), expected) << sql;
}

TEST(Dialect, QualifiesAndRenamesEveryTable) {
  expect_rewrites(
      Flavor::mariadb, Flavor::mariadb,
      {{"CREATE OR REPLACE TABLE a (LIKE t)", "CREATE OR REPLACE TABLE e.a LIKE e.u"},
       {"create table if not exists x.a like t", "CREATE TABLE IF NOT EXISTS x.a LIKE e.u"},
       {"ALTER TABLE a RENAME t", "ALTER TABLE e.a RENAME TO e.u"},
       {"ALTER TABLE a RENAME COLUMN t TO d", "ALTER TABLE e.a RENAME COLUMN t TO d"},
       {"ALTER TABLE a EXCHANGE PARTITION engine WITH TABLE t",
        "ALTER TABLE e.a EXCHANGE PARTITION engine WITH TABLE e.u"},
       {"ALTER TABLE a ALTER c SET DEFAULT NEXT VALUE FOR s",
        "ALTER TABLE e.a ALTER COLUMN c SET DEFAULT nextval(e.s)"},
       {"ALTER TABLE t DROP FOREIGN KEY t_ibfk_2", "ALTER TABLE e.u DROP FOREIGN KEY u_ibfk_2"}});
}

TEST(Dialect, TakesABareParentToBeInItsChildsDatabase) {
  expect_rewrites(Flavor::mysql, Flavor::mysql,
                  {{"ALTER TABLE x.a ADD FOREIGN KEY (p) REFERENCES t (id) ON DELETE SET NULL",
                    "ALTER TABLE x.a ADD FOREIGN KEY (p) REFERENCES x.t (id) ON DELETE SET NULL"}});
}

TEST(Dialect, LeavesOutHowTheSourceWentAboutIt) {
  expect_rewrites(
      Flavor::mariadb, Flavor::mariadb,
      {{"SET STATEMENT a=1 FOR ALTER ONLINE TABLE a WAIT 3 ALGORITHM=COPY, DROP c, LOCK NONE;",
        "ALTER TABLE e.a DROP c"},
       {"ALTER TABLE a ALGORITHM=COPY", "DO 0"},
       {"CREATE UNIQUE INDEX i USING BTREE ON t (c(3) DESC) NOWAIT COMMENT 'x' LOCK=NONE",
        "ALTER TABLE e.u ADD UNIQUE INDEX i USING BTREE (c(3) DESC) COMMENT 'x'"},
       {"DROP INDEX IF EXISTS i ON t ALGORITHM=INPLACE", "ALTER TABLE e.u DROP INDEX IF EXISTS i"},
       {"ALTER TABLE a DROP PARTITION p, q", "ALTER TABLE e.a DROP PARTITION p, q"},
       {"ALTER TABLE a ADD b INT /*!100100 NOT NULL*/ /* 999999 UNIQUE*/ -- why\n FIRST",
        "ALTER TABLE e.a ADD b INT NOT NULL FIRST"}});
  expect_rewrites(Flavor::mysql, Flavor::mysql,
                  {{"CREATE TABLE a (b INT) START TRANSACTION DATA DIRECTORY='/x', COMMENT='y'",
                    "CREATE TABLE e.a (b INT) ENGINE=InnoDB comment='y'"}});
}

TEST(Dialect, MakesEveryEngineInnoDb) {
  expect_rewrites(
      Flavor::mariadb, Flavor::mariadb,
      {{"ALTER TABLE a ENGINE = Aria", "ALTER TABLE e.a ENGINE=InnoDB"},
       {"CREATE TABLE a (b INT, c INT AUTO_INCREMENT, KEY (b, c)) ROW_FORMAT=FIXED ENGINE MyISAM",
        "CREATE TABLE e.a (b INT,c INT AUTO_INCREMENT,KEY (b,c),KEY tailrace_auto_increment (c)) "
        "ENGINE=InnoDB"},
       {"CREATE TABLE a (b INT) PARTITION BY LIST (b) (PARTITION p VALUES IN (1, 2) ENGINE=Aria)",
        "CREATE TABLE e.a (b INT) ENGINE=InnoDB PARTITION BY LIST (b) (PARTITION p VALUES IN (1, "
        "2))"}});
}

TEST(Dialect, SpellsOutTheSourcesDefaultCollation) {
  expect_rewrites(
      Flavor::mariadb, Flavor::mysql,
      {{"ALTER TABLE a CONVERT TO CHARACTER SET utf8mb4",
        "ALTER TABLE e.a CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci"},
       {"ALTER TABLE a CHARSET=utf8mb4, COLLATE='UTF8MB4_BIN'",
        "ALTER TABLE e.a CHARACTER SET utf8mb4, COLLATE utf8mb4_bin"},
       {"ALTER TABLE a ADD b CHAR(1) CHARSET utf8, ADD c TEXT CHARSET utf8mb4 BINARY",
        "ALTER TABLE e.a ADD b CHAR(1) CHARACTER SET utf8mb3 COLLATE utf8mb3_general_ci, ADD c "
        "TEXT CHARACTER SET utf8mb4 BINARY"}});
}

TEST(Dialect, PutsMariaDbsWordsIntoMySqls) {
  expect_rewrites(
      Flavor::mariadb, Flavor::mysql,
      {{"ALTER IGNORE TABLE a ADD COLUMN IF NOT EXISTS b TEXT DEFAULT 'it''s' NOT NULL AFTER json",
        "ALTER TABLE e.a ADD COLUMN b TEXT DEFAULT ('it''s') NOT NULL AFTER json"},
       {"ALTER TABLE a ADD (b DATE DEFAULT now(), c DATETIME DEFAULT now(), d FLOAT DEFAULT "
        "-1.5e-3)",
        "ALTER TABLE e.a ADD b DATE DEFAULT (now()), ADD c DATETIME DEFAULT now(), ADD d FLOAT "
        "DEFAULT -1.5e-3"},
       {"ALTER TABLE a MODIFY b LONGTEXT COLLATE utf8mb4_bin CHECK (JSON_VALID(b))",
        "ALTER TABLE e.a MODIFY b json"},
       {"ALTER TABLE a ADD b BOOL CHECK (b)", "ALTER TABLE e.a ADD b BOOL, ADD CHECK ((b) <> 0)"},
       {"ALTER TABLE a ADD b INT REFERENCES t (id) NOT NULL",
        "ALTER TABLE e.a ADD b INT NOT NULL, ADD FOREIGN KEY (b) REFERENCES e.u (id)"},
       {"ALTER TABLE a ALTER INDEX i IGNORED", "ALTER TABLE e.a ALTER INDEX i INVISIBLE"}});
}

TEST(Dialect, PutsMySqlsWordsIntoMariaDbs) {
  expect_rewrites(
      Flavor::mysql, Flavor::mariadb,
      {{"ALTER TABLE a ADD b INT AS (j->>'$.x' + `j` -> '$.y') NOT NULL /*!80023 INVISIBLE */",
        "ALTER TABLE e.a ADD b INT AS (json_unquote(json_extract(j, '$.x')) + json_extract(j, "
        "'$.y')) INVISIBLE"},
       {"ALTER TABLE a ADD CHECK (b > 0) NOT ENFORCED", "DO 0"},
       {"CREATE INDEX i ON a ((b + 1))", "DO 0"},
       {"DROP INDEX i ON a", "ALTER TABLE e.a DROP INDEX IF EXISTS i"},
       {"ALTER TABLE a DROP CHECK a_chk_2",
        "ALTER TABLE e.a DROP CONSTRAINT IF EXISTS CONSTRAINT_2"},
       {"ALTER TABLE a ADD b INT REFERENCES t (id)", "ALTER TABLE e.a ADD b INT"},
       {"ALTER TABLE a CHARSET utf8mb4",
        "ALTER TABLE e.a CHARACTER SET utf8mb4 COLLATE utf8mb4_uca1400_nopad_ai_ci"}});
}

TEST(Dialect, LeavesTextAsItIs) {
  const std::string text = R"('REFERENCES t /* COLLATE x */ \')";
  EXPECT_EQ(rewritten(Flavor::mysql, Flavor::mariadb,
                      R"(ALTER TABLE "t" ADD "check" INT COMMENT )" + text,
                      ansi_quotes | no_backslash_escapes),
            "ALTER TABLE e.u ADD check INT COMMENT " + text);
}

TEST(Dialect, RefusesWhatItCannotSay) {
  for (const auto& [sql, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"DROP TABLE a", "does not define a table"},
           {"CREATE TABLE a (b INT) SELECT 1", "filled by a query"},
           {"CREATE TABLE a (b INT", "not closed"},
           {"ALTER TABLE a IMPORT TABLESPACE", "not in the log"},
           {"ALTER TABLE a ALTER CHECK c NOT ENFORCED", "enforces every check"},
           {"ALTER TABLE a COLLATE utf8mb4_xx_ci", "no collation like"}}) {
    EXPECT_THAT(
        refusal<Error>([sql = sql] { return rewritten(Flavor::mysql, Flavor::mariadb, sql); }),
        HasSubstr(cause));
  }
}

TEST(Dialect, TakesAnyCutOfAStatement) {
  const std::string sql =
      "CREATE TABLE a (b LONGTEXT DEFAULT cast(c->>'$' AS json) CHECK (json_valid(b)) REFERENCES t "
      "(x) ON DELETE NO ACTION, PERIOD FOR p (x, y), CONSTRAINT k UNIQUE KEY i USING HASH ((b), "
      "c)) "
      "ENGINE=Aria PARTITION BY KEY (b) (PARTITION p ENGINE=Aria)";
  for (std::size_t from = 0; from < sql.size(); ++from) {
    for (const std::string& cut :
         {sql.substr(0, from), sql.substr(0, from) + "))",
          sql.substr(0, from) + sql.substr(std::min(from + 3, sql.size()))}) {
      for (const bool is_mysql : {false, true}) {
        try {
          EXPECT_NE(rewritten(is_mysql ? Flavor::mysql : Flavor::mariadb,
                              is_mysql ? Flavor::mariadb : Flavor::mysql, cut),
                    "");
        } catch (const Error&) {  // Any other exception fails the test.
        }
      }
    }
  }
}

TEST(Dialect, FindsALanguagesCollation) {
  const std::string of_mysql = "utf8mb4_es_trad_0900_as_cs";
  const std::string of_mariadb = "utf8mb4_uca1400_spanish2_nopad_as_cs";
  EXPECT_EQ((Dialect{{Flavor::mariadb, {of_mariadb}}}.collation_for(of_mysql)), of_mariadb);
  EXPECT_EQ((Dialect{{Flavor::mysql, {of_mysql}}}.collation_for(of_mariadb)), of_mysql);
}

TEST(Dialect, GivesOnlyTheModesThatTheTargetHas) {
  const std::uint64_t bits = 1 << 21 | 1 << 28 | std::uint64_t{1} << 32;
  EXPECT_EQ(dialect_of(Flavor::mariadb).sql_mode(bits, Flavor::mariadb),
            "STRICT_TRANS_TABLES,NO_AUTO_CREATE_USER,EMPTY_STRING_IS_NULL");
  EXPECT_EQ(dialect_of(Flavor::mysql).sql_mode(bits, Flavor::mariadb),
            "STRICT_TRANS_TABLES,TIME_TRUNCATE_FRACTIONAL");
  EXPECT_EQ(dialect_of(Flavor::mariadb).sql_mode(1 << 21, Flavor::mysql),
            "STRICT_TRANS_TABLES,TIME_ROUND_FRACTIONAL");
}

}  // namespace
}  // namespace tailrace::mysql
