#include "format/java/java_pattern.h"

#include "format/java/wildcards.h"
#include "refusal.h"

namespace tailrace::java {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

bool fits(std::string_view expression, std::string_view text) {
  return Pattern{expression, "it"}.matches(text);
}

TEST(JavaPattern, ReadsWhatJavaDoes) {
  EXPECT_TRUE(fits(R"(shard_\d{1,3}+)", "shard_12"));
  EXPECT_TRUE(fits(R"(\Qa.b\E\<\u00e9)", "a.b<é"));
  EXPECT_FALSE(fits(R"(\Qa.b\E)", "a_b"));
  EXPECT_TRUE(fits("(?i)orders(?<!x)", "ORDERS"));
  EXPECT_TRUE(fits("^(?!tmp).[^.({]", "é😀"));
  EXPECT_FALSE(fits("a.b", "a\nb"));
  EXPECT_TRUE(fits("", ""));
}

TEST(JavaPattern, RefusesWhatItWouldReadOtherwise) {
  for (const std::string& expression : std::vector<std::string>{
           "[a-z&&[^b]]", "[[:alpha:]]", R"(\p{L})", R"((a)\1)", "(?R)", "(?x) a", "${file:a}",
           "(a", "*.orders", "a\\", std::string(1000, '(') + std::string(1000, ')'),
           std::string(max_expression_bytes + 1, 'a')}) {
    EXPECT_THAT(refusal([&] { return fits(expression, ""); }), HasSubstr("it is not a regular"))
        << expression;
  }
}

TEST(JavaPattern, GivesUpRatherThanHang) {
  EXPECT_THAT(refusal<Error>([] { return fits("(a*)*b", std::string(100, 'a')); }),
              HasSubstr("takes too long"));
}

TEST(JavaPattern, AnEscapedCommaIsPartOfItsExpression) {
  Settings settings = java_settings({{"list", R"(a\.b , c{1\,2},,d\\,e)"}});
  EXPECT_THAT(take_expressions(settings, "list"), ElementsAre(R"(a\.b)", "c{1,2}", R"(d\\)", "e"));
}

TEST(JavaRewrite, ReplacesTheFirstMatchIfAllMatches) {
  EXPECT_EQ(Rewrite("(é+)[.](?<t>.*)", R"(${t}-$10\$)", "it").apply("éé.x"), "x-éé0$");
  EXPECT_EQ(Rewrite("(.*?)", "[$1]", "it").apply("ab"), "[]ab");
  EXPECT_EQ(Rewrite("(a)|(b)", "$1$2", "it").apply("b"), "b");
  EXPECT_EQ(Rewrite("a", "b", "it").apply("aa"), std::nullopt);
  EXPECT_THAT(refusal([] { return Rewrite("(a)", "${topic}", "it"); }), HasSubstr("a group"));
}

TEST(JavaWildcards, ChoicesAreSpelledOutUpToALimit) {
  std::vector<std::string> texts;
  const auto patterns = column_patterns_of({R"(shop\.(a|(?:b))\.c.*)"});
  for (const ColumnPattern& each : patterns.value()) texts.push_back(each.text());
  EXPECT_THAT(texts, testing::IsSupersetOf({"shop.a.c*", "shop.b.c*"}));
  std::string many = "a.b.";
  for (int i = 0; i < 20; ++i) many += "(c|d)";
  EXPECT_FALSE(column_patterns_of({many}));
}

}  // namespace
}  // namespace tailrace::java
