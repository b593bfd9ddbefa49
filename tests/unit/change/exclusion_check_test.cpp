#include "change/exclusion_check.h"
#include "sql/statement.h"

#include <gmock/gmock.h>

namespace tailrace {
namespace {

using testing::HasSubstr;

// What is wrong with these exclusions for a feed of `tables`, or nothing.
std::string complaint(std::string_view tables, std::string_view excluded_tables,
                      std::string_view excluded_columns) {
  ExclusionCheck check{{parse_tables(tables, ""), parse_excluded_tables(excluded_tables),
                        parse_excluded_columns(excluded_columns)}};
  for (const char* column : {"id", "Password"}) check.note({"shop", "Users"}, column);
  check.note({"shop", "log"}, "id");
  const std::optional<Error> failure = check.failure();
  return failure ? describe(*failure) : "";
}

TEST(ExclusionCheck, PassesPatternsThatMatch) {
  EXPECT_EQ(complaint("shop.*", "log, shop.l*", "Users.password, pass*"), "");
}

TEST(ExclusionCheck, NamesTheFirstThatMatchesNothing) {
  EXPECT_THAT(complaint("shop.*", "", "password, Users.pasword"), HasSubstr("*.Users.pasword,"));
  EXPECT_THAT(complaint("shop.*", "logs", ""), HasSubstr("exclude_tables has *.logs,"));
}

TEST(ExclusionCheck, AQuestionMarkLetsAPatternMatchNothing) {
  EXPECT_EQ(complaint("shop.*", "tmp_*?", "Users.ssn ?, password"), "");
}

TEST(ExclusionCheck, SuggestsWhatWasMeant) {
  EXPECT_THAT(complaint("shop.*", "users", ""), HasSubstr("mean shop.Users."));
  EXPECT_THAT(complaint("shop.*", "", "user.password"), HasSubstr("mean shop.Users.Password."));
  EXPECT_THAT(complaint("shop.*", "", "Users.passwd"), HasSubstr("mean shop.Users.Password."));
  EXPECT_THAT(complaint("shop.*", "", "log.password"), HasSubstr("check its spelling"));
}

TEST(ExclusionCheck, APatternMayBeSharedWithAFeedOfOtherTables) {
  EXPECT_EQ(complaint("shop.log", "", "Users.password"), "");
}

}  // namespace
}  // namespace tailrace
