// DECIMAL and binary JSON. Where a case gives its SQL, the bytes are from MySQL 8.4.2's binlog and
// the expected text from its SELECT; the others are built by hand.

#include <gmock/gmock.h>

#include <string>

#include "base/text/json_text.h"
#include "base/text/text.h"
#include "connectors/mysql/binlog/values/binary_json.h"
#include "connectors/mysql/binlog/values/decimal.h"
#include "refusal.h"

namespace tailrace::mysql::binlog {
namespace {

using testing::HasSubstr;

std::string unhex(std::string hex) {
  std::erase(hex, ' ');
  return from_hex(hex).value();
}

std::string decimal(unsigned precision, unsigned scale, const std::string& hex) {
  const DecimalLayout layout{precision, scale};
  const std::string stored = unhex(hex);
  EXPECT_EQ(layout.stored_bytes(), stored.size());
  char text[DecimalLayout::max_text_bytes];
  return {text, layout.write_text(text, stored)};
}

// Each is `INSERT INTO t VALUES (text)`.
TEST(Decimal, KeepsItsScaleAndItsInnerZeros) {
  EXPECT_EQ(decimal(14, 4, "810dfb38d204d2"), "1234567890.1234");
  EXPECT_EQ(decimal(14, 4, "7ef204c72dfb2d"), "-1234567890.1234");
  EXPECT_EQ(decimal(4, 2, "7fcd"), "-0.50");
  EXPECT_EQ(decimal(4, 2, "8000"), "0.00");
  EXPECT_EQ(decimal(5, 5, "800001"), "0.00001");
  EXPECT_EQ(decimal(27, 0, "800000010000000000000001"), "1000000000000000001");
  EXPECT_EQ(decimal(18, 9, "7ffffffefffffffe"), "-1.000000001");
  EXPECT_EQ(decimal(65, 30, "7a0a1f00c4653600c4653600c4653600c4653600c4653600c4653600fc18"),
            "-" + std::string(35, '9') + "." + std::string(30, '9'));
}

TEST(Decimal, RefusesImpossibleTypesAndDigits) {
  EXPECT_THROW(DecimalLayout(0, 0), DecodeError);
  EXPECT_THROW(DecimalLayout(82, 0), DecodeError);
  EXPECT_THROW(DecimalLayout(4, 5), DecodeError);
  EXPECT_THROW(decimal(4, 2, "8064"), DecodeError);
  EXPECT_THROW(decimal(9, 0, "bb9aca00"), DecodeError);
}

std::string json(const std::string& hex, const std::string& diffs = "") {
  Buffer out;
  append_patched_json(out, unhex(hex), diffs);
  return std::string{out.view()};
}

std::string json_refusal(const std::string& hex, const std::string& diffs = "") {
  return refusal<DecodeError>([&] { return json(hex, diffs); });
}

// In the next three, the SQL is the expected text as a string.
TEST(BinaryJson, ReadsLiteralsAndIntegers) {
  EXPECT_EQ(json("020800340004000004010004020005ffff071c000720000a24000a2c0000800000ff7fffff"
                 "0000000001000000ffffffffffffffff"),
            "[null, true, false, -1, 32768, -32769, 4294967296, 18446744073709551615]");
}

TEST(BinaryJson, KeepsTheServersMemberOrder) {
  EXPECT_EQ(json("0003002a0019000000190001001a000200001c000c2000022600636262000004000522082fc3a9"
                 "00000400"),
            R"({"": {}, "c": "\"\u0008/é", "bb": []})");
}

TEST(BinaryJson, PrintsDoublesAsMySqlDoes) {
  EXPECT_EQ(json("02090067000b1f000b27000b2f000b37000b3f000b47000b4f000b57000b5f00000000000000f03f"
                 "00000000000000800000901ec4bcd64200003426f56b0c4303eb2af2548b11431656e79eaf03d23c"
                 "bc89d897b2d29c3c355800662deb417e0100000000000000"),
            "[1.0, -0.0, 100000000000000.0, 1e15, 1234567890123456.8, 0.000000000000001, 1e-16, "
            "1.5e300, 5e-324]");
}

TEST(BinaryJson, ReadsOpaqueValues) {
  // JSON_ARRAY(CAST(-0.5 AS DECIMAL(6,2)), DATE '2020-01-02', TIME '-838:02:03.5',
  //            TIMESTAMP '2020-01-02 03:04:05.000006', x'CAFE'); the server itself stores 630.
  EXPECT_EQ(json("0205003e000f13000f1c000f26000f30000f3a00f6070b027fffffffcd0a08000000000044a519"
                 "0b08e05ef87c9fd8ffff0c08060000053144a5190f02cafe"),
            R"([-0.50, "2020-01-02", "-630:02:03.500000", "2020-01-02 03:04:05.000006", )"
            R"("base64:type15:yv4="])");

  // JSON_EXTRACT(JSON_ARRAY(CAST(REPEAT('z', 58) AS BINARY)), '$[0]')
  std::string line;
  while (line.size() < 76) line += "enp6";
  EXPECT_EQ(json("0f0f3a" + to_hex(std::string(58, 'z'))),
            R"("base64:type15:)" + line + R"(\neg==")");
}

TEST(BinaryJson, OfNoBytesIsNull) { EXPECT_EQ(json(""), "null"); }

TEST(BinaryJson, ReadsLengthsOfSeveralBytes) {
  const std::string text(300, 'x');
  EXPECT_EQ(json("0c ac02" + to_hex(text)), '"' + text + '"');
}

TEST(BinaryJson, TheLargeLayoutInlines32BitsAndMayHoldTheSmall) {
  EXPECT_EQ(json("01 02000000 2b000000 1e0000000100 1f0000000100 07a0860100 0220000000 6162"
                 "0100 0b00 070700 6079feff"),
            R"({"a": 100000, "b": [-100000]})");
}

// '{"list": [1, 2, 3], "name": "a fairly long name", "two words": {"x": 1}}'
const std::string before =
    "0003005600190004001d00040021000900022a000c3700004a006c6973746e616d6574776f20776f726473"
    "03000d00050100050200050300126120666169726c79206c6f6e67206e616d6501000c000b00010005010078";

TEST(BinaryJson, FollowsOffsetsOverWhatUpdatesInPlaceLeftBehind) {
  // `before`, after the update of AppliesDiffsInOrder and JSON_SET(doc, '$.name', 'x').
  EXPECT_EQ(json("0003005600190004001d00040021000900022a000c3700004a006c6973746e616d6574776f20776f"
                 "72647302000d00050200051e00051e000178686f7274726c79206c6f6e67206e616d6501000c000b"
                 "00010005020078"),
            R"({"list": [2, 30], "name": "x", "two words": {"x": 2}})");
}

TEST(BinaryJson, RefusesEveryCutOffDocument) {
  for (std::size_t size = 2; size < before.size(); size += 2) {
    EXPECT_THROW(json(before.substr(0, size)), DecodeError) << size;
  }
}

TEST(BinaryJson, RefusesWhatNoServerWrites) {
  EXPECT_THAT(json_refusal("0d00"), HasSubstr("unknown type: 13"));
  EXPECT_THAT(json_refusal("0403"), HasSubstr("unknown literal: 3"));
  EXPECT_THAT(json_refusal("0b 000000000000f07f"), HasSubstr("infinity"));
  EXPECT_THAT(json_refusal("0c ffffffffff00"), HasSubstr("length that does not end"));
  EXPECT_THAT(json_refusal("0f0c08 ffffff0000000000"), HasSubstr("out of range"));
  EXPECT_THAT(json_refusal("02 0100 0700 020000"), HasSubstr("offset outside"));  // Holds itself.
  EXPECT_THAT(json_refusal("02 0100 0700 0c0800"), HasSubstr("offset outside"));
  EXPECT_THAT(json_refusal("02 0200 0f00 0c0a00 0c0a00 0461616161"), HasSubstr("overlap"));
}

std::string nested_arrays(int depth) {
  std::string hex = "0000 0400";
  for (int size = 11; size < 4 + 7 * depth; size += 7) {
    const std::string size_bytes{static_cast<char>(size), static_cast<char>(size >> 8)};
    hex.insert(0, "0100" + to_hex(size_bytes) + "020700");
  }
  return "02" + hex;
}

TEST(BinaryJson, HasADepthLimit) {
  EXPECT_EQ(json(nested_arrays(max_json_depth)),
            std::string(max_json_depth, '[') + std::string(max_json_depth, ']'));
  EXPECT_THAT(json_refusal(nested_arrays(max_json_depth + 1)), HasSubstr("limit of 256 levels"));
}

std::string counted(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }
const std::string nine = counted(unhex("050900"));

std::string replacing(const std::string& path) { return '\0' + counted(path) + nine; }
std::string inserting(const std::string& path) { return '\1' + counted(path) + nine; }
std::string removing(const std::string& path) { return '\2' + counted(path); }

const std::string one_two_three = "02 0300 0d00 050100 050200 050300";
const std::string empty_object = "00 0000 0400";

TEST(PartialJson, AppliesDiffsInOrder) {
  // JSON_REMOVE(JSON_SET(doc, '$.name', 'short', '$."two words".x', 2, '$.list[last]', 30),
  //             '$.list[0]')
  const std::string diffs = unhex(
      "0006242e6e616d65070c0573686f7274 000f242e2274776f20776f726473222e7803050200"
      "000c242e6c6973745b6c6173745d03051e00 0209242e6c6973745b305d");
  EXPECT_EQ(json(before, diffs), R"({"list": [2, 30], "name": "short", "two words": {"x": 2}})");
}

TEST(PartialJson, FindsCellsFromEitherEnd) {
  EXPECT_EQ(json(one_two_three, replacing("$[last-2]")), "[9, 2, 3]");
  EXPECT_EQ(json(one_two_three, removing("$[last]")), "[1, 2]");
  EXPECT_EQ(json(one_two_three, inserting("$[1]")), "[1, 9, 2, 3]");
  EXPECT_EQ(json(one_two_three, replacing("$")), "9");
}

TEST(PartialJson, InsertsPastAnEndAtThatEnd) {
  EXPECT_EQ(json(one_two_three, inserting("$[70]")), "[1, 2, 3, 9]");
  EXPECT_EQ(json(one_two_three, inserting("$[last-70]")), "[9, 1, 2, 3]");
}

TEST(PartialJson, SortsNewKeysByLengthThenBytes) {
  EXPECT_EQ(json(empty_object, inserting("$.é") + inserting("$.aa") + inserting("$.b") +
                                   inserting(R"($."")") + inserting(R"($."\".\u0001[")")),
            R"({"": 9, "b": 9, "aa": 9, "é": 9, "\".\u0001[": 9})");
}

TEST(PartialJson, ReachesIntoWhatAnEarlierDiffAdded) {
  const std::string add_array = '\1' + counted("$.a") + counted(unhex(one_two_three));
  EXPECT_EQ(json(empty_object, add_array + removing("$.a[0]")), R"({"a": [2, 3]})");
}

TEST(PartialJson, RefusesDiffsThatDoNotFit) {
  for (const std::string& diff :
       {replacing("$.absent"), replacing("$.list[3]"), replacing("$.list.a"), replacing("$[0]"),
        replacing("$.name.a"), inserting("$.name"), inserting("$.absent.a"), inserting("$"),
        removing("$.absent"), removing("$.list[last-3]"), removing("$")}) {
    EXPECT_THAT(json_refusal(before, diff), HasSubstr("does not fit")) << diff;
  }
}

TEST(PartialJson, RefusesMalformedDiffsWithoutQuotingThem) {
  for (const char* path : {"", "hunter", "$hunter", "$.", R"($."hunter)", R"($."hunter\x")", "$[",
                           "$[*]", "$[-1]", "$[1 to 2]", "$[last-]"}) {
    EXPECT_EQ(json_refusal(before, removing(path)), "a partial JSON update has a malformed path");
  }
  EXPECT_THAT(json_refusal(before, '\3' + counted("$")), HasSubstr("unknown operation: 3"));
  EXPECT_THROW(json(before, replacing("$.name").substr(0, 10)), DecodeError);
}

}  // namespace
}  // namespace tailrace::mysql::binlog
