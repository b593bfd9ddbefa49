// What expressions give is held against the servers in tests/e2e/queries/.
#include "refusal.h"
#include "sql/projection.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

using testing::HasSubstr;

std::string repeated(std::string_view part, std::size_t count) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

std::string sql_of(std::string_view predicate) {
  return sql::to_sql(parse_predicates(predicate).at(0).condition);
}

TEST(Expressions, GoToTheSourceInOurOwnSpelling) {
  EXPECT_EQ(sql_of("a=1 or not b<2 and c /* ; DROP */ IS NOT NULL # x"),
            "((`a` = 1) or ((NOT (`b` < 2)) and (NOT (`c` is null))))");
  EXPECT_EQ(sql_of("`a``b` - -1 * 2 != 0x41"), "((`a``b` - ((- 1) * 2)) <> X'41')");
  EXPECT_EQ(sql_of(R"(a IN ('é"', 'x'' OR 1', "\\"))"),
            "(`a` IN ('é\"', _utf8mb4 X'7827204f522031', _utf8mb4 X'5c'))");
}

TEST(Expressions, AreRefusedWhereTheServersWouldReadThemOtherwise) {
  expect_refusals(parse_predicates, {{"a || b", "|| is OR in MySQL"},
                                     {"a::text = 'x'", "no :: cast"},
                                     {"a = 1 /*! OR 1 */", "may or may not be a comment"},
                                     {"a = 1--1", "may or may not be a comment"},
                                     {R"(a = 'x\' OR 1')", "a backslash stands before a quote"},
                                     {"a = ‘x’", "a curly quote"},
                                     {"a IN (SELECT 1)", "one row of one table"},
                                     {"a = 1; b = 2", "is for every table"},
                                     {"a = 1 b", "line 1, column 7"},
                                     {"event_op() = 'insert'", "put it in a query"},
                                     {"t.a = 1", "the column's name alone"},
                                     {"", "expected a value"}});
}

TEST(Expressions, HaveLimits) {
  const std::string nested = "nested at most 100 deep";
  expect_refusals(parse_predicates, {{repeated("(", 50'000), nested},
                                     {repeated("NOT ", 50'000), nested},
                                     {repeated("- ", 50'000), nested},
                                     {"1" + repeated("+1", 101), nested},
                                     {"a IN (1" + repeated(",1", 150'000) + ")", "256 KiB"}});
  EXPECT_NO_THROW(std::ignore = parse_predicates("a = 0" + repeated(" OR a = 1", 20'000)));
}

TEST(Queries, ShowTheirPlaceButNoSecret) {
  const auto parse = [](const std::string& text) { return parse_create_changefeed(text, "db"); };
  expect_refusals(
      parse,
      {{"CREATE CHANGEFEED INTO 's3://a?k=hunter' AS SELECT a = 'x', FROM t", "a = 'x', FROM t"},
       {"CREATE CHANGEFEED AS SELECT a FROM t INTO 's3://a?k=hunter'", "expected the end"},
       {"CREATE CHANGEFEED AS SELECT a FROM t WHERE a = 'x INTO 's3://hunter@a'", "syntax error"},
       {"CREATE CHANGEFEED FOR t AS SELECT a FROM t", "leave out FOR"}});
  const CreateChangefeed feed =
      parse("create changefeed with diff as select o.a from shop.public.t o;");
  EXPECT_EQ(feed.tables.at(0).text(), "shop.t");
  EXPECT_EQ(feed.options.at("query"), "select o.a from shop.public.t o");
}

class Choosing : public testing::Test {
 protected:
  Projection bound(const std::string& query) {
    const Transform transform{.query = parse_query(query), .query_text = query};
    const sql::Scope scope{*table_, dialect_, "key",
                           [&](const std::string& name) { return table_->find(name); },
                           [](const std::string&, const Column&) { return ColumnTraits{}; }};
    return {bind_transform(table_, {}, transform, scope), {}};
  }

  SchemaPtr table_ = std::make_shared<TableSchema>(TableSchema{{"db", "t"}, {{"id"}, {"n"}}, {0}});
  sql::Dialect dialect_{[](const std::string&) { return "67108864"; }};
};

TEST_F(Choosing, AHalfOfAnUpdateIsWholeWithoutTheOther) {
  Projection projection = bound("SELECT n FROM t WHERE id < 5");
  const Value old_row[] = {Value::of_int(1), Value::of_int(7)};
  for (const int id : {2, 9}) {
    const Value new_row[] = {Value::of_int(id), Value::of_int(7)};
    const Change* removal =
        projection.choose({Change::Kind::remove, table_, old_row, new_row, nullptr, true}, {});
    ASSERT_NE(removal, nullptr);
    EXPECT_EQ(removal->is_half_of_update, id == 2);
    EXPECT_EQ(removal->after.empty(), id != 2);
  }
}

TEST_F(Choosing, WorkDoesNotDoubleWithEachLevel) {
  Projection projection =
      bound("SELECT " + repeated("NULLIF(", 90) + "n" + repeated(", 3)", 90) + " FROM t");
  const Value row[] = {Value::of_int(1), Value::of_int(7)};
  EXPECT_EQ(projection.apply({.schema = table_, .after = row}).after[0].as_int(), 7);
}

TEST_F(Choosing, ConstantsAreBounded) {
  EXPECT_THAT(refusal<Error>([&] { return bound("SELECT REPEAT('0123456789', 500000) FROM t"); }),
              HasSubstr("constants may take up 4 MiB"));
}

}  // namespace
}  // namespace tailrace
