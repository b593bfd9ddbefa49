#include "sql/statements.h"

#include "feed/sink_type.h"
#include "refusal.h"

namespace tailrace {
namespace {

using testing::ElementsAre;

template <typename Kind>
Kind one(std::string_view sql) {
  const std::vector<Statement> statements = parse_statements(sql);
  EXPECT_EQ(statements.size(), 1U);
  return std::get<Kind>(statements.at(0));
}

std::string names(const std::vector<TablePattern>& tables) {
  std::string text;
  for (const TablePattern& table : tables) text += table.text() + " ";
  return text;
}

TEST(Statements, AreSeparatedBySemicolonsOutsideStringsAndComments) {
  EXPECT_TRUE(parse_statements("\uFEFF ;; -- nothing\r\n").empty());
  const auto all = parse_statements(
      "CREATE CHANGEFEED FOR a INTO 'x;y' WITH diff; /* ; */ use `a;b`;\r\n"
      "SET CLUSTER SETTING enterprise.license = 'a;b'; create changefeed for a with diff");
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(std::get<CreateChangefeed>(all[0]).sink_uri, "x;y");
  EXPECT_EQ(std::get<UseDatabase>(all[1]).name, "a;b");
  EXPECT_TRUE(std::holds_alternative<SetClusterSetting>(all[2]));
  EXPECT_EQ(std::get<CreateChangefeed>(all[3]).sink_uri, "");
}

TEST(Statements, LeaveBareNamesOpenAndDropThePublicSchema) {
  const auto feed =
      one<CreateChangefeed>("EXPERIMENTAL CHANGEFEED FOR a, d.public.b, *.c WITH diff");
  EXPECT_EQ(names(feed.tables), ".a d.b *.c ");
  EXPECT_EQ(to_text(feed.options), "diff");
}

TEST(Statements, AlterTakesClausesInAnyOrder) {
  const auto alter = one<AlterChangefeed>(
      "ALTER CHANGEFEED 7 DROP d.a ADD d.a, TABLE b WITH initial_scan SET diff, sink = 'x' "
      "ADD c WITH initial_scan = 'no' UNSET Resolved, updated ADD e");
  EXPECT_EQ(alter.job_id, 7U);
  EXPECT_EQ(names(alter.drop), "d.a ");
  std::string added;
  for (const auto& add : alter.add) added += add.table.text() + (add.scan ? "+ " : " ");
  EXPECT_EQ(added, "d.a+ .b+ .c .e ");
  EXPECT_EQ(alter.set, (OptionList{{"diff", std::nullopt}, {"sink", "x"}}));
  EXPECT_THAT(alter.unset, ElementsAre("resolved", "updated"));
  EXPECT_EQ(one<RescanChangefeed>("alter changefeed 7 rescan;").job_id, 7U);
  EXPECT_EQ(names(one<RescanChangefeed>("ALTER CHANGEFEED 7 RESCAN a, d.b").tables), ".a d.b ");
}

TEST(Statements, Show) {
  EXPECT_FALSE(one<Show>("SHOW JOBS").selection);
  EXPECT_EQ(one<Show>("show changefeed jobs").what, Show::What::changefeed_jobs);
  EXPECT_EQ(one<Show>("SHOW CHANGEFEED JOB 3").job_id, 3U);
  EXPECT_TRUE(one<Show>("SHOW JOB WHEN COMPLETE 3").when_complete);
  EXPECT_EQ(one<Show>("SHOW EXTERNAL CONNECTIONS").what, Show::What::external_connections);
  const auto two = parse_statements("SELECT * FROM [SHOW CHANGEFEED JOB 3]; SHOW JOBS");
  EXPECT_TRUE(std::get<Show>(two.at(0)).selection);
  EXPECT_FALSE(std::get<Show>(two.at(1)).selection || std::get<Show>(two.at(1)).job_id);
}

TEST(Statements, ControlJobs) {
  const auto pause = one<ControlJobs>("PAUSE JOBS 1, 2 WITH REASON = 'it''s late'");
  EXPECT_THAT(std::get<0>(pause.jobs), ElementsAre(1, 2));
  EXPECT_EQ(pause.reason, "it's late");
  EXPECT_EQ(one<ControlJobs>("RESUME JOB 1 WITH skip").answer, Answer::skip);
  EXPECT_EQ(one<ControlJobs>("RESUME JOB 1 WITH RESCAN").answer, Answer::rescan);
  EXPECT_EQ(one<ControlJobs>("RESUME JOB 1").verb, ControlJobs::Verb::resume);
  for (const char* sql : {"CANCEL JOBS (SELECT job_id FROM [SHOW JOBS])",
                          "CANCEL JOBS SELECT job_id FROM [SHOW JOBS] LIMIT 1",
                          "CANCEL JOBS (WITH x AS (SHOW JOBS) SELECT job_id FROM x)"}) {
    const auto cancel = one<ControlJobs>(sql);
    EXPECT_EQ(cancel.verb, ControlJobs::Verb::cancel);
    EXPECT_TRUE(std::get<Show>(cancel.jobs).selection);
  }
}

TEST(Statements, ConnectionsAndDatabases) {
  using Verb = DefineConnection::Verb;
  const auto made =
      one<DefineConnection>("CREATE EXTERNAL CONNECTION IF NOT EXISTS 'a-b' AS 's3://b'");
  EXPECT_EQ(std::tie(made.verb, made.name, made.uri),
            std::tuple(Verb::create_if_absent, "a-b", "s3://b"));
  EXPECT_EQ(one<DefineConnection>("CREATE EXTERNAL CONNECTION a AS 'x'").verb, Verb::create);
  EXPECT_EQ(one<DefineConnection>("ALTER EXTERNAL CONNECTION a AS 'x'").verb, Verb::alter);
  EXPECT_EQ(one<DropConnection>("DROP EXTERNAL CONNECTION a").name, "a");
  EXPECT_TRUE(one<DropConnection>("DROP EXTERNAL CONNECTION IF EXISTS a").if_exists);
  for (const char* sql : {"USE Dogs", "SET DATABASE = Dogs", "set session database to 'Dogs'"}) {
    EXPECT_EQ(one<UseDatabase>(sql).name, "Dogs");
  }
}

TEST(Statements, SendOrdinarySqlToTheSource) {
  for (const char* sql : {"SELECT 1", "SELECT * FROM t WHERE a = 'FROM [SHOW JOBS]'", "SHOW TABLES",
                          "SHOW JOBS; insert into t values (1)", "CREATE USER u PASSWORD hunter",
                          "WITH x AS (SELECT 1) SELECT * FROM x", "ALTER TABLE t", "SET NAMES x"}) {
    expect_refusals(parse_statements, {{sql, "run ordinary SQL on the source"}});
  }
}

TEST(Statements, SayWhatIsWrongAndShowNoSecret) {
  expect_refusals(
      parse_statements,
      {{"SHOW JOBS;\nPASUE JOB 1", "line 2, column 1: expected a statement"},
       {"SHOW JOBS SHOW JOBS", "expected the end of the statement"},
       {"SHOW JOB", "expected a job's id"},
       {"PAUSE JOB 1x", "write PAUSE JOB id"},
       {"PAUSE JOB 99999999999999999999", "too large"},
       {"CANCEL JOB 1 WITH skip", "expected the end"},
       {"CANCEL JOBS (SELECT id FROM t)", "expected SELECT job_id FROM"},
       {"RESUME JOB 1 WITH force", "expected skip or rescan"},
       {"ALTER CHANGEFEED 1", "expected ADD, DROP"},
       {"ALTER CHANGEFEED 1 ADD a WITH diff", "ADD takes only"},
       {"ALTER CHANGEFEED 1 ADD a WITH initial_scan = 'only'", "ADD takes only"},
       {"ALTER CHANGEFEED 1 ADD a ADD a", "added twice"},
       {"ALTER CHANGEFEED 1 ADD a DROP a", "added and then dropped"},
       {"ALTER CHANGEFEED 1 SET diff UNSET diff", "changed twice"},
       {"ALTER CHANGEFEED 1 SET sink = s3://b?K=hunter", "expected the end"},
       {"EXPERIMENTAL CHANGEFEED FOR t INTO 's3://hunter'", "expected the end"},
       {"CREATE CHANGEFEED FOR a.b.c", "has 3 parts"},
       {"CREATE CHANGEFEED FOR t FAMILY f", "FAMILY is a CockroachDB feature"},
       {"CREATE EXTERNAL CONNECTION 'mysql://u:hunter@h'", "cannot be a connection's name"},
       {"CREATE EXTERNAL CONNECTION a AS mysql://u:hunter@h", "in single quotes"},
       {"SET CLUSTER SETTING enterprise.license = 'hunter", "never closed"},
       {"SET CLUSTER SETTING enterprise.license TO hunter; oops", "expected a statement"},
       {"WITH x AS (SHOW JOBS) SELECT * FROM y", "not the name that follows WITH"},
       {"SELECT * FROM [SHOW JOBS] WHERE status = paused", "text in single quotes"},
       {"SELECT * FROM [SHOW JOBS] WHERE " + std::string(100'000, '('), "nested more than 32"}});
}

// The first cell of each row that `SELECT list FROM [SHOW JOBS] clauses` gives.
std::vector<std::int64_t> selected(const std::string& clauses, const std::string& list = "id") {
  const Result jobs{.columns = {"status", "id", "lag", "high"},
                    .rows = {{"running", 1, 0.1, "1741616141951323001.0000000000"},
                             {"paused", 2, {}, "1741616141951323000.0000000000"},
                             {"pausé_%", 3, 12.0, {}},
                             {"running", 4, 2.0, {}}}};
  const auto show = one<Show>("SELECT " + list + " FROM [SHOW JOBS] " + clauses);
  std::vector<std::int64_t> ids;
  for (const Cells& row : show.selection(jobs).rows)
    ids.push_back(std::get<std::int64_t>(row.at(0)));
  return ids;
}

TEST(Selection, FiltersSortsAndLimits) {
  const std::pair<const char*, std::vector<std::int64_t>> cases[] = {
      {"", {1, 2, 3, 4}},
      {"WHERE Status = ('paused')", {2}},
      {"WHERE \"status\" <> \"running\"", {2, 3}},
      {"WHERE lag = 0.1 OR lag>=12", {1, 3}},
      {"WHERE id > '1' AND id <= 3 AND id != -1", {2, 3}},
      {"WHERE high > 1741616141951323000", {1}},
      {"WHERE NOT lag < 2", {3, 4}},
      {"WHERE lag IS NULL OR high IS NOT NULL", {1, 2}},
      {"WHERE id IN (1, 4, NULL)", {1, 4}},
      {"WHERE id NOT IN (1, NULL)", {}},
      {"WHERE id = 1 OR id = 2 AND status = 'paused'", {1, 2}},
      {"WHERE (id = 1 OR id = 2) AND NOT (status = 'paused')", {1}},
      {"WHERE status LIKE 'paus__'", {2}},
      {R"(WHERE status LIKE '%s_\_\%')", {3}},
      {"WHERE status NOT ILIKE '%N%G'", {2, 3}},
      {"ORDER BY lag", {2, 1, 4, 3}},
      {"ORDER BY status DESC, id DESC LIMIT 3", {4, 1, 3}},
      {"LIMIT 0", {}}};
  for (const auto& [clauses, ids] : cases) EXPECT_EQ(selected(clauses), ids) << clauses;
  EXPECT_THAT(selected("WHERE status = 'running' LIMIT 1", "count(*)"), ElementsAre(2));
}

TEST(Selection, TakesLongConditions) {
  std::string where = "WHERE id = 2";
  for (int i = 0; i < 5000; ++i) where += " OR (id = 9)";
  EXPECT_THAT(selected(where), ElementsAre(2));
}

TEST(Selection, RefusesUnknownColumnsAndMixedTypes) {
  expect_refusals([](const std::string& clauses) { return selected(clauses); },
                  {{"WHERE id = 9 AND statsu = 'x'", "did you mean status?"},
                   {"WHERE id = 9 ORDER BY nothing", "the columns are status, id, lag, high"},
                   {"WHERE id = 'hunter'", "holds numbers"},
                   {"WHERE status = 1", "holds text"},
                   {"WHERE status LIKE '" + std::string(1001, '%') + "'", "over 1000 bytes"}});
}

}  // namespace
}  // namespace tailrace
