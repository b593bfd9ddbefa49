#include "change/charset/charset.h"

#include <gtest/gtest.h>

#include <future>
#include <vector>

#include "base/text/text.h"

namespace tailrace {
namespace {

Charset charset(std::string_view name) { return Charset::named(name, Flavor::mysql).value(); }

struct Conversion {
  std::string_view charset;
  std::string_view stored_hex;
  std::string_view utf8;
};

void expect_conversions(std::initializer_list<Conversion> conversions) {
  for (const auto& [name, stored_hex, utf8] : conversions) {
    EXPECT_EQ(charset(name).to_utf8(from_hex(stored_hex).value()), utf8)
        << name << " " << stored_hex;
  }
}

TEST(Charset, IsFoundByTheServersNames) {
  EXPECT_EQ(Charset{}, Charset::named("utf8mb4", Flavor::mariadb));
  EXPECT_EQ(charset("UTF8").name(), "utf8mb3");
  EXPECT_EQ(charset("Latin1").name(), "latin1");
  EXPECT_TRUE(charset("binary").is_binary());
  EXPECT_TRUE(charset("utf8mb3").is_utf8());
  EXPECT_FALSE(charset("ascii").is_utf8());
  EXPECT_FALSE(Charset::named("gb18030", Flavor::mariadb));
  EXPECT_FALSE(Charset::named("latin9", Flavor::mysql));
  EXPECT_FALSE(Charset::named("", Flavor::mysql));
}

TEST(Charset, KnowsTheSizesOfCharacters) {
  for (const auto& [name, longest] :
       std::initializer_list<std::pair<const char*, unsigned>>{{"latin1", 1},
                                                               {"binary", 1},
                                                               {"gbk", 2},
                                                               {"ucs2", 2},
                                                               {"ujis", 3},
                                                               {"utf8mb3", 3},
                                                               {"utf16", 4},
                                                               {"gb18030", 4}}) {
    EXPECT_EQ(charset(name).max_bytes_per_character(), longest) << name;
  }
  EXPECT_EQ(charset("sjis").first_character_bytes("\x95\\x"), 2);
  EXPECT_EQ(charset("sjis").first_character_bytes("\xb1\\"), 1);
  EXPECT_EQ(charset("sjis").first_character_bytes("\x95"), 1);
  EXPECT_EQ(charset("euckr").first_character_bytes("\xb0\\"), 1);
  EXPECT_EQ(charset("gb18030").first_character_bytes("\x81\x30\x81\x30"), 4);
}

TEST(Charset, ConvertsEachFormOfCharacter) {
  expect_conversions({
      {"latin1", "", ""},
      {"latin1", "6162636465666768696ae96b6c6d6e6f7071727380", "abcdefghijéklmnopqrs€"},
      {"swe7", "415b7b", "AÄä"},
      {"sjis", "955cb141", "表ｱA"},
      {"big5", "b35c", "許"},
      {"ujis", "a4a28eb18fb0a1", "あｱ丂"},
      {"gb18030", "d6d0813081309439fc36e3329a35", "中\u0080😀\U0010ffff"},
      {"ucs2", "004120ac", "A€"},
      {"utf16", "0041d83dde00", "A😀"},
      {"utf16le", "41003dd800de", "A😀"},
      {"utf32", "000000410001f600", "A😀"},
      {"utf8mb4", "41c3a9e282acf09f9880", "Aé€😀"},
      {"binary", "ff41", "\xff\x41"},
      {"latin1", "410042", {"A\0B", 3}},
  });
}

TEST(Charset, FollowsTheServersWhereIconvDiffers) {
  expect_conversions({
      {"latin1", "818d8f909d", "\u0081\u008d\u008f\u0090\u009d"},
      {"sjis", "5c7e815f", "\\~\\"},
      {"ujis", "f5a1f6a18ff5a1", "\ue000\ue05e\ue3ac"},
      {"gb18030", "a6d9", "\ue78d"},
      {"keybcs2", "80", "Č"},
      {"geostd8", "c0", "ა"},
      {"tis620", "db", "\ufffd"},
      {"ucs2", "d800", "\xed\xa0\x80"},
  });
}

TEST(Charset, GivesOneQuestionMarkForAnUnmappedCharacter) {
  expect_conversions({
      {"ascii", "8041", "?A"},
      {"sjis", "854041", "?A"},
      {"ujis", "8fa1a141", "?A"},
      {"gb18030", "8431a53041", "?A"},
      {"gb18030", "e3329a36fe39fe39", "??"},
  });
}

TEST(Charset, GivesAQuestionMarkForEachMalformedByte) {
  expect_conversions({
      {"sjis", "81204181", "? A?"},
      {"ujis", "8fb0", "??"},
      {"gb18030", "813081", "?0?"},
      {"utf8mb4", "41ff41c080e282", "A?A????"},
      {"utf8mb4", "f4908080", "????"},
      {"utf8mb3", "f09f9880", "????"},
      {"ucs2", "004100", "A?"},
      {"utf16", "d83d", "??"},
      {"utf32", "00110000", "????"},
  });
}

TEST(Charset, FillsItsTableOnceForThreadsThatRace) {
  std::vector<std::future<std::string>> results;
  for (int i = 0; i < 4; ++i) {
    results.push_back(
        std::async(std::launch::async, [] { return charset("euckr").to_utf8("\xc7\xd1"); }));
  }
  for (auto& result : results) EXPECT_EQ(result.get(), "한");
}

}  // namespace
}  // namespace tailrace
