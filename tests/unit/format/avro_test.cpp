#include <gmock/gmock.h>

#include "base/text/text.h"
#include "format/avro/changefeed_names.h"
#include "format/avro/column_writer.h"
#include "format/avro/record_reader.h"
#include "format/avro/registry.h"
#include "format/encoding.h"
#include "format/unscaled.h"
#include "refusal.h"

namespace tailrace::avro {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string avro_hex(Column column, Value value,
                     OnInvalidValue on_invalid = OnInvalidValue::pause) {
  const SchemaPtr table = table_of({std::move(column)});
  Buffer out;
  ColumnWriter{*table, 0, on_invalid}.append(out, value);
  return to_hex(out.view());
}

TEST(Avro, AnUnscaledDecimalIsAsShortAsItCanBe) {
  const std::pair<std::string, std::string> cases[] = {
      {"0", "00"},      {"1.27", "7f"},      {"128", "0080"},
      {"-1.28", "80"},  {"-129", "ff7f"},    {"-1", "ff"},
      {"-256", "ff00"}, {"32768", "008000"}, {"999999999999999999", "0de0b6b3a763ffff"}};
  for (const auto& [digits, hex] : cases) {
    EXPECT_EQ(to_hex(Unscaled{digits}.bytes()), hex) << digits;
    // Zeros in front send the same number down the path for long ones.
    std::string padded = digits;
    padded.insert(digits.starts_with('-') ? 1 : 0, 20, '0');
    EXPECT_EQ(to_hex(Unscaled{padded}.bytes()), hex) << padded;
  }
  EXPECT_EQ(to_hex(Unscaled{"18446744073709551615"}.bytes()), "00ffffffffffffffff");
  EXPECT_THROW(Unscaled{std::string(96, '9')}, DecodeError);
}

TEST(Avro, ADecimalThatDoesNotFitItsColumnsDigitsIsText) {
  const Column money{.type = ColumnType::decimal, .declared = {.precision = 6, .scale = 2}};
  EXPECT_EQ(avro_hex(money, Value::of_bytes("12.34")), "020404d2");
  EXPECT_EQ(avro_hex(money, Value::of_bytes("1.5")), "0406" + to_hex("1.5"));
  EXPECT_EQ(avro_hex(money, Value::of_bytes("-9999.99")), "0206f0bdc1");
  EXPECT_EQ(avro_hex(money, Value::of_bytes("10000.00")), "0410" + to_hex("10000.00"));
  const Column part{.type = ColumnType::decimal, .declared = {.precision = 2, .scale = 2}};
  EXPECT_EQ(avro_hex(part, Value::of_bytes("-0.01")), "0202ff");
}

TEST(Avro, TextThatIsNotUtf8IsRefusedWhereverTheBadByteIs) {
  const Column note{.name = "note", .type = ColumnType::text};
  for (std::size_t size = 1; size < 20; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      std::string text(size, 'a');
      text[at] = '\xff';
      EXPECT_THAT(refusal<RowRefused>([&] { return avro_hex(note, Value::of_bytes(text)); }),
                  HasSubstr("column note of shop.t has text that is not UTF-8"));
      EXPECT_EQ(avro_hex(note, Value::of_bytes(text), OnInvalidValue::null), "00");
    }
  }
}

TEST(Avro, AGeometrysSridFollowsItsKindInEitherByteOrder) {
  const auto ewkb = [](std::string_view stored) {
    return avro_hex({.type = ColumnType::geometry}, Value::of_bytes(from_hex(stored).value()));
  };
  EXPECT_EQ(ewkb("e6100000010700000000000000"), "021a0107000020e610000000000000");
  EXPECT_EQ(ewkb("e6100000000000000700000000"), "021a0020000007000010e600000000");
  EXPECT_EQ(ewkb("00000000010700000000000000"), "0212010700000000000000");
}

TEST(Avro, NamesAreEscapedAsInCockroachDb) {
  EXPECT_EQ(avro_name("1 é.x_u0020_"),
            "_u0031__u0020__u00e9__u002e_x" +
                std::string{"_u005f__u0075__u0030__u0030__u0032__u0030__u005f_"});
  EXPECT_EQ(TopicNames("com.shop.", "a b").key_subject(), "com.shop.a_u0020_b-key");
  EXPECT_EQ(TopicNames("com.shop.", "t").record("long", {}),
            R"({"type":"record","name":"_u006c_ong","fields":[],"namespace":"com.shop"})");
}

SchemaOutline outline_of(const std::vector<std::string>& columns) {
  const TopicNames names{"", "t"};
  return SchemaOutline{names.envelope({optional_field("before", names.record("b", columns)),
                                       optional_field("after", names.record("t", columns))})};
}

TEST(Avro, AnOutlineHasWhatDecidesTheBytes) {
  const std::string a = optional_field("a", R"("long")");
  const std::string b = optional_field("b", R"("long")");
  const auto money = [](int scale) {
    return optional_field(
        "a", fmt::format(R"({{"type":"bytes","logicalType":"decimal","precision":9,"scale":{}}})",
                         scale));
  };
  EXPECT_EQ(outline_of({a}), outline_of({optional_field("a", R"({"type": "long", "doc": ""})")}));
  EXPECT_NE(outline_of({a, b}), outline_of({b, a}));
  EXPECT_NE(outline_of({money(2)}), outline_of({money(3)}));
  EXPECT_EQ(
      outline_of({b, money(2)}).changes_since(outline_of({a, optional_field("c", R"("int")")})),
      "column a changes from long to decimal(9,2), column b is new, column c is gone");
  for (const std::string& text : {std::string{"7"}, std::string{"{}"}, std::string(100, '[')}) {
    EXPECT_THROW(SchemaOutline{text}, DecodeError) << text;
  }
}

TEST(Avro, AnOutlineTellsDebeziumsUnitsApartAndRowsFromOtherMessages) {
  const auto time = [](std::string_view unit) {
    return outline_of(
        {optional_field("at", fmt::format(R"({{"type":"long","connect.name":"{}"}})", unit))});
  };
  EXPECT_EQ(time("Micro").changes_since(time("Milli")), "column at changes from Milli to Micro");
  const std::string resolved = optional_field("resolved", R"("string")");
  const TopicNames names{"", "t"};
  EXPECT_TRUE(SchemaOutline{names.envelope({resolved})}.has_only(resolved_fields));
  EXPECT_FALSE(
      SchemaOutline{names.envelope({resolved, optional_field("id", R"("long")")})}.has_only(
          resolved_fields));
}

TEST(Avro, ARecordIsReadAsJsonUnlessItDoesNotFit) {
  const RecordReader reader{R"({"type":"record","name":"R","namespace":"n","fields":[
      {"name":"a","type":["null",{"type":"record","name":"V","fields":[{"name":"s","type":"string"}]}]},
      {"name":"b","type":"n.V"},{"name":"c","type":{"type":"array","items":"long"}}]})"};
  const auto read = [&](std::string_view hex) { return reader.json_of(from_hex(hex).value()); };
  EXPECT_EQ(read("020278000304018001"
                 "00"),
            R"({"a":{"s":"x"},"b":{"s":""},"c":[-1,64]})");
  for (const char* hex : {"", "04", "0001", "00000000", "0000ffffffffffffffffffffff"})
    EXPECT_THROW(read(hex), DecodeError) << hex;
  const RecordReader nulls{R"({"type":"array","items":"null"})"};
  EXPECT_THROW(std::ignore = nulls.json_of("\xfe\xff\xff\xff\xff\x7f"), DecodeError);
  const RecordReader endless{R"({"type":"record","name":"R","fields":[{"name":"r","type":"R"}]})"};
  EXPECT_THROW(std::ignore = endless.json_of(std::string(1000, 'a')), DecodeError);
}

TEST(Avro, ARegistrysAddressKeepsItsLoginApart) {
  const auto address = RegistryAddress::parse(" https://key:se%2Fcret@reg:8081/api/?timeout=2s ");
  EXPECT_EQ(address.url, "https://reg:8081/api");
  EXPECT_EQ(address.authorization, "Basic a2V5OnNlL2NyZXQ=");
  EXPECT_EQ(address.timeout, std::chrono::seconds{2});
  for (const char* text : {"hunter", "ftp://u:hunter@h", "http://u:hunter@h?ca_cert=eA==",
                           "http://u:hunter@h?timeout=0s", "http://h?timeout=hunter"}) {
    EXPECT_THAT(refusal<UsageError>([&] { return RegistryAddress::parse(text); }),
                Not(HasSubstr("hunter")));
  }
}

}  // namespace
}  // namespace tailrace::avro
