#include "change/table_filter.h"

#include "refusal.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

using enum TableFilter::Verdict;

TableFilter filter(std::string_view tables) { return {.tables = parse_tables(tables, "")}; }

TEST(TablePattern, QuotesMayEncloseAnyPartOfAName) {
  const auto tables = parse_tables(R"( t , my-db . "a ""b""",`x.y,``z`.`*`, été.`a b`**c )", "d.b");
  std::vector<std::string> texts;
  for (const TablePattern& table : tables) texts.push_back(table.text());
  EXPECT_THAT(texts,
              testing::ElementsAre("`d.b`.t", "`my-db`.`a \"b\"`", "`x.y,``z`.`*`", "été.`a b`*c"));
  EXPECT_EQ(tables[2].database.name(), "x.y,`z");
  EXPECT_FALSE(tables[2].has_wildcard());
  for (const std::string& text : texts) EXPECT_EQ(parse_tables(text, "").front().text(), text);
}

TEST(TablePattern, SaysWhatIsWrong) {
  expect_refusals(filter, {{"", "empty"},
                           {"t", "has no database"},
                           {"db.", "a name is missing after 'db.'"},
                           {"db.``", "a name is missing"},
                           {"db.a,,db.b", "a name was expected after 'db.a,'"},
                           {"db.a db.b", "a dot or a comma"},
                           {"db.%", "* as the wildcard"},
                           {"db.`a", "never closed"},
                           {"db.\u201Ca\u201D", "curly quote"},
                           {"db.public.t", "write db.t"},
                           {"a.b.c", "3 parts"},
                           {"mysql://u:hunter@h", "after 'mysql'"}});
}

TEST(NamePattern, PiecesNeverOverlap) {
  const NamePattern pattern{{"ab", "b", "ba"}};
  EXPECT_TRUE(pattern.matches("abbba", false));
  EXPECT_TRUE(pattern.matches("ab-b-b-ba", false));
  EXPECT_FALSE(pattern.matches("abba", false));
  EXPECT_FALSE(pattern.matches("abbbax", false));
}

TEST(NamePattern, ManyStarsDoNotBacktrack) {
  std::vector<std::string> pieces(200, "a");
  pieces.back() = "b";
  EXPECT_FALSE(NamePattern{pieces}.matches(std::string(1000, 'a'), false));
}

TEST(NamePattern, IgnoresCaseOnlyWhenAsked) {
  EXPECT_FALSE(NamePattern::exactly("Shop").matches("shop", false));
  EXPECT_TRUE(NamePattern::exactly("Shop").matches("sHOP", true));
  EXPECT_TRUE(NamePattern::exactly("Été_Я").matches("éTÉ_я", true));
  EXPECT_FALSE(NamePattern::exactly("été").matches("ete", true));
  EXPECT_FALSE(NamePattern::exactly("é\xff").matches("é\xfe", true));
}

TEST(TableFilter, WildcardsLeaveOutInternalSchemas) {
  for (const char* database :
       {"mysql", "sys", "information_schema", "performance_schema", "tailrace"}) {
    EXPECT_EQ(filter("*.*").judge({database, "t"}), unwatched);
    EXPECT_FALSE(filter("*.*").may_watch_in(database));
  }
  EXPECT_EQ(filter("*.*").judge({"mysql2", "t"}), wildcard);
  EXPECT_EQ(filter("mysql.*").judge({"mysql", "user"}), wildcard);
}

TEST(TableFilter, ShadowTablesAreWatchedOnlyByName) {
  for (const char* table : {"_t_gho", "_t_ghc", "_t_20240102_del", "__t_new", "_t_old"}) {
    EXPECT_EQ(filter("db.*").judge({"db", table}), shadow);
    EXPECT_FALSE(filter("db.*").watches({"db", table}));
  }
  EXPECT_EQ(filter("db.*").judge({"db", "t_new"}), wildcard);
  EXPECT_EQ(filter("db.*").judge({"db", "_new"}), wildcard);
  EXPECT_EQ(filter("db.*, db._t_new").judge({"db", "_t_new"}), named);
}

TEST(TableFilter, ExclusionsWin) {
  TableFilter tables = filter("*.*, a.log");
  tables.excluded_tables = parse_excluded_tables("log*, b.*");
  EXPECT_EQ(tables.judge({"a", "log"}), unwatched);
  EXPECT_EQ(tables.judge({"a", "blog"}), wildcard);
  EXPECT_TRUE(tables.may_watch_in("a"));
  EXPECT_FALSE(tables.may_watch_in("b"));
}

}  // namespace
}  // namespace tailrace
