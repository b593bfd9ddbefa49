#include "base/settings/properties.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>

namespace tailrace {
namespace {

Properties properties_of(const std::string& text) {
  const std::string path =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::ofstream{path, std::ios::binary} << text;
  Properties properties = read_properties(path);
  std::remove(path.c_str());
  return properties;
}

TEST(PropertiesFile, TakesEachOfJavasSeparators) {
  EXPECT_EQ(properties_of("\xEF\xBB\xBF"
                          "a=1\r\n b : 2=3 \r\nc 4\r\n# d=5 \\\r\n! e=6\r\nf\r\ng\\ h=7\r\na=8"),
            (Properties{{"a", "8"}, {"b", "2=3"}, {"c", "4"}, {"f", ""}, {"g h", "7"}}));
}

TEST(PropertiesFile, JoinsLinesAndUndoesEscapes) {
  EXPECT_EQ(properties_of("a=1 \\\n   #2\\\\\nb=\\u00e9\\t\\b\\:\\"),
            (Properties{{"a", "1 #2\\"}, {"b", "\u00e9\tb:"}}));
}

TEST(PropertiesFile, IsWrittenInAsciiAndReadsBack) {
  const std::string value = "\\\n\r\u00e9\U0001F600=";
  EXPECT_EQ(property_line("a", value), "a=\\\\\\n\\u000d\\u00e9\\ud83d\\ude00=\n");
  EXPECT_EQ(properties_of(property_line("a", value)), (Properties{{"a", value}}));
}

}  // namespace
}  // namespace tailrace
