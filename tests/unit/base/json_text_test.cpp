#include "base/text/json_text.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace tailrace {
namespace {

using namespace std::string_view_literals;

// Both read from a block of the exact size, so that ASan sees a read past its end.
std::string as_string(Bytes text) {
  const std::vector<char> exact(text.begin(), text.end());
  Buffer out;
  append_json_string(out, {exact.data(), exact.size()});
  return std::string{out.view()};
}

std::optional<std::string> respelled(Bytes text) {
  const std::vector<char> exact(text.begin(), text.end());
  Buffer out;
  out.append("kept");
  const bool accepted = append_respelled_json(out, {exact.data(), exact.size()});
  EXPECT_EQ(accepted ? out.view().substr(0, 4) : out.view(), "kept");
  return accepted ? std::optional{std::string{out.view().substr(4)}} : std::nullopt;
}

std::string repeated(Bytes text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

TEST(JsonString, EscapesAsCockroachDbDoes) {
  EXPECT_EQ(as_string(""), R"("")");
  EXPECT_EQ(as_string("\"\\\n\r\t"), R"("\"\\\n\r\t")");
  EXPECT_EQ(as_string("\0\b\f\x1f"sv), R"("\u0000\u0008\u000c\u001f")");
  EXPECT_EQ(as_string("/<>& \x7f é中🙂\u2028"), "\"/<>& \x7f é中🙂\u2028\"");
}

TEST(JsonString, MarksEachByteThatIsNotUtf8) {
  // Stray, cut short, overlong, a surrogate, and past U+10FFFF.
  for (const Bytes bad : {"\x80", "\xff", "\xe4\xb8", "\xf0\x9f\x99", "\xc0\xaf", "\xe0\x9f\xbf",
                          "\xf0\x8f\xbf\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    const std::string marks = repeated("\\ufffd", bad.size());
    EXPECT_EQ(as_string(bad), '"' + marks + '"');
    EXPECT_EQ(as_string(std::string{bad} + "é"), '"' + marks + "é\"");
  }
  const std::string edges = "\u0080\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0010ffff";
  EXPECT_EQ(as_string(edges), '"' + edges + '"');
}

TEST(JsonString, IsTheSameAcrossTheEdgesOfBlocksAndPieces) {
  const std::pair<Bytes, Bytes> spellings[] = {{"\"", "\\\""}, {"🙂", "🙂"}, {"\xff", "\\ufffd"}};
  for (const auto& [raw, spelled] : spellings) {
    for (const std::size_t base : {std::size_t{0}, short_string_bytes - 20}) {
      for (std::size_t before = base; before < base + 34; ++before) {
        for (std::size_t after = 0; after < 18; ++after) {
          const auto amid = [&](Bytes middle) {
            return std::string(before, 'a').append(middle).append(after, 'z');
          };
          const std::string expected = '"' + amid(spelled) + '"';
          ASSERT_EQ(as_string(amid(raw)), expected);
          ASSERT_EQ(respelled(expected), expected);
        }
      }
    }
  }
}

TEST(JsonString, HasRoomForTheWorstGrowth) {
  const std::size_t size = 10 * short_string_bytes;
  EXPECT_EQ(as_string(std::string(size, '\1')), '"' + repeated("\\u0001", size) + '"');
  EXPECT_EQ(respelled('"' + repeated("\\b", size) + '"'), '"' + repeated("\\u0008", size) + '"');
  EXPECT_EQ(respelled('"' + std::string(size, '\xff') + '"'),
            '"' + repeated("\\ufffd", size) + '"');
}

TEST(RespelledJson, ChangesSpacingButNotOrderOrDigits) {
  EXPECT_EQ(respelled(" {\"b\" :[1.50 ,-0,1E+400,\n\t[ ]],\r\"a\":{ },\"b\":null} "),
            R"({"b": [1.50, -0, 1E+400, []], "a": {}, "b": null})");
  EXPECT_EQ(respelled("[true,false,123456789012345678901234567890]"),
            "[true, false, 123456789012345678901234567890]");
}

TEST(RespelledJson, UsesOurEscapes) {
  EXPECT_EQ(respelled(R"("\/\b\f\u000A\u001F\u0022\u005c\u0041\u00e9\u4e2d\ud83d\ude42")"),
            R"("/\u0008\u000c\n\u001f\"\\Aé中🙂")");
}

TEST(RespelledJson, RefusesWhatIsNotJson) {
  for (const Bytes bad : {"", " ", "tru", "nulls", "1 2", "01", "1.", ".5", "-", "+1", "1e", "NaN",
                          "[", "[1,]", "[1}", "{1: 2}", R"({"a"})", R"({"a": 1,})", "'a'"}) {
    EXPECT_EQ(respelled(bad), std::nullopt) << bad;
  }
  for (const Bytes bad : {R"("a)", R"("\)", R"("\x")", R"("\u12")", R"("\u+123")", R"("\ud83d")",
                          R"("\ude42\ud83d")", R"("\ud83d\u0041")", "\"\n\""}) {
    EXPECT_EQ(respelled(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(respelled("1\0"sv), std::nullopt);
}

TEST(RespelledJson, HasADepthLimit) {
  const std::string deepest = repeated("[", max_json_depth) + repeated("]", max_json_depth);
  EXPECT_EQ(respelled(deepest), deepest);
  EXPECT_THROW(respelled('[' + deepest + ']'), DecodeError);
}

}  // namespace
}  // namespace tailrace
