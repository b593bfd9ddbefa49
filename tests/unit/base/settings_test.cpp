#include "base/settings/settings.h"

#include "refusal.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(JsonSettings, MatchInAnyCaseAndTakeNullAsAbsent) {
  Settings settings{
      R"({"FLUSH": {"messages": 5, "Frequency": "2s"}, "on": true, "id": null, "to": ["a,b", "c"]})",
      "config"};
  Settings flush = settings.take_group("Flush").value();
  EXPECT_EQ(flush.take_count("Messages"), 5U);
  EXPECT_THAT(flush.rest(), ElementsAre("Flush.Frequency"));
  EXPECT_EQ(flush.take_duration("Frequency"), 2s);
  EXPECT_EQ(settings.take_flag("On"), true);
  EXPECT_EQ(settings.take_text("Id"), std::nullopt);
  EXPECT_THAT(settings.take_list("To"), ElementsAre("a,b", "c"));
  EXPECT_NO_THROW(settings.refuse_the_rest());
}

TEST(JsonSettings, AnErrorGivesThePathAndNeverTheValue) {
  const auto read = [](const std::string& json) {
    Settings settings{json, "config"};
    if (auto flush = settings.take_group("Flush")) std::ignore = flush->take_count("Messages");
    settings.refuse_the_rest();
  };
  expect_refusals(read, {{"{\n\"Flush\": hunter}", "in line 2"},
                         {R"(["hunter"])", "config is not a JSON object"},
                         {R"({"Flush": "hunter"})", "give an object"},
                         {R"({"Flush": {"Messages": "hunter"}})", "value for Flush.Messages"},
                         {R"({"Flush": {"Messages": ["hunter"]}})", "give a single value"},
                         {R"({"Flush": {}, "flush": "hunter"})", "repeated setting flush"},
                         {R"({"Flsh": "hunter"})", "did you mean Flush?"}});
}

TEST(PropertySettings, MatchExactlyAndHaveListsWithCommas) {
  Settings settings = java_settings({{"mode", " Fast "}, {"Name", "x"}, {"tables", "a, b,"}});
  EXPECT_EQ(settings.take_choice("mode", {"slow", "fast"}), 1U);
  EXPECT_EQ(settings.take_choice("absent", {"slow", "fast"}), 0U);
  EXPECT_TRUE(settings.take_boolean("absent", true));
  EXPECT_EQ(settings.take_text("name"), std::nullopt);
  EXPECT_THAT(settings.take_list("tables"), ElementsAre("a", "b"));
  EXPECT_THAT(settings.rest(), ElementsAre("Name"));
}

TEST(PropertySettings, AnErrorIsInTheOwnersWords) {
  Settings settings{{{"on", "yes"}}, "the file", "{0} cannot be {1}"};
  EXPECT_EQ(settings.take_flag("on"), true);
  EXPECT_THAT(refusal([&] { return settings.take_boolean("on", false); }),
              HasSubstr("on cannot be 'yes'"));
}

}  // namespace
}  // namespace tailrace
