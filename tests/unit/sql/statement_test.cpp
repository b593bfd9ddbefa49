#include "sql/statement.h"

#include "feed/sink_type.h"
#include "refusal.h"

namespace tailrace {
namespace {

CreateChangefeed parse(std::string_view sql) { return parse_create_changefeed(sql, "shop"); }

// Parses what follows CREATE CHANGEFEED FOR.
CreateChangefeed parse_for(std::string_view rest) {
  return parse("CREATE CHANGEFEED FOR " + std::string{rest});
}

std::string summary(const CreateChangefeed& statement) {
  std::string text;
  for (const TablePattern& table : statement.tables) text += table.text() + " ";
  return text + "| " + statement.sink_uri + " | " + to_text(statement.options);
}

OptionList with(std::string_view text) {
  OptionList options;
  parse_option_list(text, options);
  return options;
}

TEST(Statement, ReadsAlikeHoweverItIsTyped) {
  for (const char* sql : {
           "CREATE CHANGEFEED FOR TABLE a, db.b INTO 'file:///x' WITH diff, format = 'json'",
           "create changefeed for a,table db.b into'file:///x'with Format=json,DIFF;",
           "\uFEFF-- it's a feed\r\n\r\nCreate /* 'x */ Changefeed\tFor `a`, \"db\" . b # c\r\n"
           "  Into \"file:///x\"\r\n  With Options (diff, format = \"json\") ; -- done\r\n",
       }) {
    EXPECT_EQ(summary(parse(sql)), "shop.a db.b | file:///x | diff, format = 'json'") << sql;
  }
}

TEST(Statement, TakesWildcardsAndDatabases) {
  EXPECT_EQ(summary(parse_for("*.*, my-db.log_*-- all")), "*.* `my-db`.log_* |  | ");
  EXPECT_EQ(summary(parse_for("DATABASE `a b` WITH resolved=1.5s")),
            "`a b`.* |  | resolved = '1.5s'");
}

TEST(Statement, NamesMayStartWithKeywordsOrBeQuotedOnes) {
  EXPECT_EQ(summary(parse_for("tables, database_log, table.into, `with`, été")),
            "shop.tables shop.database_log table.into shop.with shop.été |  | ");
}

TEST(Statement, StringsKeepTheirText) {
  EXPECT_EQ(parse_for(R"(t INTO 'file:///it''s -- /* "a"; \n')").sink_uri,
            R"(file:///it's -- /* "a"; \n)");
  EXPECT_EQ(parse_for("t WITH cursor=''").options, (OptionList{{"cursor", ""}}));
}

TEST(Statement, PointsAtASyntaxError) {
  EXPECT_THAT(
      refusal([] { return parse_for("t\r\n  , été INTO 's3://b?K=hunter' WIHT diff\r\n"); }),
      testing::StartsWith("syntax error in the statement at line 2, column 32: "
                          "expected WITH or the end of the statement\n"
                          "      , été INTO '***' WIHT diff\n"
                          "                       ^\n"));
}

TEST(Statement, SaysWhatWasExpected) {
  expect_refusals(parse, {{"", "line 1, column 1: expected CREATE CHANGEFEED"},
                          {"SELECT 1", "expected CREATE CHANGEFEED"},
                          {"CREATE TABLE t", "column 8: expected CHANGEFEED"},
                          {"CREATE CHANGEFEED INTO 'x'", "column 27: expected AS SELECT"},
                          {std::string{"C\0R\0", 4}, "UTF-16"}});
  expect_refusals(parse_for, {{"TABLE INTO 'x'", "expected a table's name"},
                              {"a, ", "expected a table's name"},
                              {"db.", "expected a name"},
                              {"DATABASE", "expected a database's name"},
                              {"a b", "expected a comma, INTO, WITH or the end"},
                              {"a; DROP", "expected a comma, INTO, WITH or the end"},
                              {"a WITH", "expected an option's name"},
                              {"a WITH diff,", "expected an option's name"},
                              {"a WITH format=", "expected a value"},
                              {"a WITH diff updated", "expected a comma or the end"},
                              {"a WITH OPTIONS (diff", "expected a comma or )"},
                              {"a /* b", "column 25: this comment never ends"},
                              {"`a", "column 23: this quote is never closed"},
                              {"a\u00A0INTO 'x'", "no-break space"}});
}

TEST(Statement, RefusesWhatParsesButCannotBeMeant) {
  expect_refusals(parse_for, {{"db.public.t", "write db.t"},
                              {"a, TABLE shop.`a`", "column 32: this table is listed twice"},
                              {"a WITH diff, DIFF", "the option diff is given twice"},
                              {"a INTO ''", "URI is empty"}});
  EXPECT_THAT(refusal([] { return parse_create_changefeed("CREATE CHANGEFEED FOR t", ""); }),
              testing::HasSubstr("has no database"));
}

TEST(Statement, NamesCockroachFeaturesThatWeLack) {
  expect_refusals(parse,
                  {{"CREATE CHANGEFEED FOR t FAMILY f", "FAMILY is a CockroachDB feature"},
                   {"experimental changefeed for t", "EXPERIMENTAL CHANGEFEED is a CockroachDB"}});
}

TEST(Statement, ShowsNoSecretWhateverTheSlip) {
  expect_refusals(parse_for,
                  {{"t INTO 's3://b?K=hunter", "never closed"},
                   {"t INTO s3://b?K=hunter", "single quotes"},
                   {"t INTO s3://b?K=hunter' WITH diff", "single quotes"},
                   {"t s3://b?K=hunter", "expected a comma"},
                   {"t INTO `s3://b?K=hunter`", "single quotes"},
                   {"t INTO \u2018s3://b?K=hunter\u2019", "curly quote"},
                   {"t INTO 's3://b?K=hunter\u2019 WITH diff", "never closed"},
                   {"t INTO 'mysql://u:a'hunter@h'", "expected WITH"},
                   {"t INTO \"s3://b?K=hunter\" x", "expected WITH"},
                   {"t INTO 's3://b?\nK=hunter' x", "line 2"},
                   {"t INTO 'x WITH webhook_auth_header='Basic hunter'", "expected WITH"},
                   {"t WITH webhook_auth_header=Basic hunter", "expected a comma"},
                   {"t WITH webhook_auth_header=hunter, ,", "option's name"},
                   {"t WITH extra_headers={a, hunter}", "expected a value"},
                   {"t x -- INTO 's3://b?K=hunter'", "expected a comma"},
                   {"t /* hunter */ x", "expected a comma"}});
}

TEST(Statement, TakesThousandsOfTablesUpToTheLimit) {
  std::string tables = "t";
  for (int i = 0; i < 5000; ++i) tables += ", t" + std::to_string(i);
  EXPECT_EQ(parse_for(tables).tables.size(), 5001U);
  EXPECT_LT(refusal([&] { return parse_for(tables + " x " + tables); }).size(), 500U);
  expect_refusals(parse_for, {{std::string(max_statement_bytes, 't'), "the limit is 1048576"}});
}

TEST(WithFlag, ValuesNeedQuotesOnlyAroundCommas) {
  EXPECT_EQ(with(R"( Updated, a = db.log_* ,b='x,y',c="x,y",d="my db".t,e=2024-01-02 10:00,f=)"),
            (OptionList{{"updated", std::nullopt},
                        {"a", "db.log_*"},
                        {"b", "x,y"},
                        {"c", "x,y"},
                        {"d", R"("my db".t)"},
                        {"e", "2024-01-02 10:00"},
                        {"f", ""}}));
  EXPECT_TRUE(with("").empty());
}

TEST(WithFlag, AddsToEarlierFlagsWithoutRepeats) {
  OptionList options = with("diff");
  parse_option_list("updated", options);
  EXPECT_THROW(parse_option_list("ddl,diff", options), UsageError);
  EXPECT_EQ(to_text(options), "diff, updated");
}

TEST(WithFlag, SaysWhatIsWrong) {
  expect_refusals(with, {{"exclude_tables=db.a,db.b", "a value that holds a comma needs quotes"},
                         {"diff updated", "in --with at line 1, column 6"},
                         {"webhook_auth_header='hunter", "never closed"},
                         {"envelope=\u2018bare\u2019", "curly quote"}});
}

}  // namespace
}  // namespace tailrace
