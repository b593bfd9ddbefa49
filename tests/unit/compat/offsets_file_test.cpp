#include "compat/adopt/offsets_file.h"

#include "refusal.h"

namespace tailrace::migrate {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string sized(const std::string& bytes) {
  return "\0\0\0"s + static_cast<char>(bytes.size()) + bytes;
}

// Java describes the class of the first array, and refers to that from the others.
std::string first_array(const std::string& bytes) {
  return "ur\0\2[B"s + "serialid\2\0\0xp"s + sized(bytes);
}
std::string later_array(const std::string& bytes) { return "uq\0~\0\2"s + sized(bytes); }

std::string map_of(char entries, const std::string& arrays) {
  return "\xac\xed\0\5sr\0\21java.util.HashMap"s + "serialid\3\0\2"s + "F\0\12loadFactor"s +
         "I\0\11threshold"s + "xp" + "loadsize" + "w\10\0\0\0\20\0\0\0"s + entries + arrays + "x";
}

TEST(OffsetsFile, EachKeyHasItsOwnValue) {
  const std::string file =
      map_of(2, first_array("shop") + later_array("17") + later_array("px") + later_array("4"));
  EXPECT_THAT(parse_offsets_file(file), ElementsAre(Pair("px", "4"), Pair("shop", "17")));
}

TEST(OffsetsFile, AnOffsetThatWasResetIsLeftOut) {
  const std::string file =
      map_of(2, first_array("old") + "p" + later_array("a") + later_array("1"));
  EXPECT_THAT(parse_offsets_file(file), ElementsAre(Pair("a", "1")));
}

TEST(OffsetsFile, AFileCutAnywhereIsRefused) {
  const std::string file = map_of(1, first_array("shop") + later_array("17"));
  for (std::size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(std::ignore = parse_offsets_file(file.substr(0, size)), DecodeError) << size;
}

TEST(OffsetsFile, AnotherKindOfFileIsRefused) {
  EXPECT_THAT(refusal<DecodeError>([] { return parse_offsets_file(R"({"pos": 4})"); }),
              HasSubstr("not a Java map"));
}

}  // namespace
}  // namespace tailrace::migrate
