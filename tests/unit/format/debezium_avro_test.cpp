#include <gmock/gmock.h>

#include "format/debezium/avro/avro_schema.h"
#include "format/debezium/debezium_config.h"
#include "format/encoding.h"
#include "refusal.h"

// What the comparison with the real converter, in tests/e2e/kafka, cannot show.
namespace tailrace::debezium {
namespace {

using testing::HasSubstr;

TEST(DebeziumAvro, NamesAreAdjustedAsDebeziumDoes) {
  using enum NameAdjustment;
  EXPECT_EQ(adjusted_schema_name("1a-b.2_é", none), "1a-b.2_é");
  EXPECT_EQ(adjusted_schema_name("1a-b.2_é", avro), "_1a_b.2__");
  EXPECT_EQ(adjusted_field_name("a.😀", avro), "a___");
  EXPECT_EQ(adjusted_field_name("1_.Ж😀", avro_unicode), "_u0031_u005f_u002e_u416_ud83d_ude00");
}

TEST(DebeziumAvro, ASchemaThatAvroWouldNotTakeIsRefused) {
  const auto refused = [](std::vector<Node> fields) {
    return refusal<DecodeError>(
        [&] { return avro_schema_of(structure("a.Value", fields), false, true); });
  };
  EXPECT_THAT(refused({{"a b"}}), HasSubstr("a b"));
  EXPECT_THAT(refused({{"a_b"}, {"a_b"}}), HasSubstr("avro_unicode"));
  Node inner = structure("a.Value", {{"x"}});
  inner.field = "inner";
  EXPECT_THAT(refused({inner}), HasSubstr("two different records"));
}

TEST(DebeziumAvro, ADefaultKeepsItsCharacters) {
  const Node text{.default_value = Constant{Value::of_bytes("😀\x1f")}};
  EXPECT_EQ(avro_schema_of(text, true, true),
            R"([{"type":"string","connect.default":"😀\u001F"},"null"])");
}

TEST(DebeziumAvro, ConvertersWhoseBytesWouldDifferAreRefused) {
  const auto refused = [](std::string_view converter, Properties given) {
    given["value.converter"] = converter;
    return refusal([&] { return Config::of(given, {}); });
  };
  EXPECT_THAT(refused(apicurio_converter, {}), HasSubstr("headers.enabled = false"));
  for (const std::string name : {"use.latest.version", "normalize.schemas", "use.schema.id"}) {
    EXPECT_THAT(refused(confluent_converter, {{"value.converter." + name, "true"}}),
                HasSubstr(name));
  }
}

TEST(DebeziumAvro, AnAvroConverterNeedsTheFormat) {
  const MessageShape shape{
      .compatible = "debezium",
      .envelope_config = {{"key.converter", std::string{confluent_converter}}}};
  EXPECT_THAT(refusal([&] { return make_row_encoder(table_of({}), "t", shape); }),
              HasSubstr("format = 'avro'"));
}

}  // namespace
}  // namespace tailrace::debezium
