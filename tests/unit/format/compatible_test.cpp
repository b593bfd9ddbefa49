#include "format/encoding.h"
#include "format/java/java_text.h"
#include "refusal.h"

// What the comparisons with the real programs, in tests/e2e/kafka, cannot show.
namespace tailrace {
namespace {

using testing::HasSubstr;

// The JSON of a scanned row's only column.
std::string cell_in(const std::string& envelope, Column column, Value value,
                    Properties config = {}) {
  column.name = "c";
  if (envelope == "debezium") config["value.converter.schemas.enable"] = "false";
  const std::string message =
      encode(table_of({std::move(column)}), {.compatible = envelope, .envelope_config = config}, {},
             {value});
  const std::size_t start = message.find(R"({"c":)") + 5;
  return message.substr(start, message.find('}', start) - start);
}

Value day(unsigned year, unsigned month, unsigned day) {
  return Value::of_civil({.day = day, .month = month, .year = year});
}

TEST(JavaText, NumbersSwitchToAnExponentWhereJavaDoes) {
  EXPECT_EQ(java::number_text(9999999.0), "9999999.0");
  EXPECT_EQ(java::number_text(1e7), "1.0E7");
  EXPECT_EQ(java::number_text(0.001F), "0.001");
  EXPECT_EQ(java::number_text(0.00099), "9.9E-4");
  EXPECT_EQ(java::number_text(-0.0), "-0.0");
}

TEST(JavaText, ABackslashBeforeAUIsNoEscape) {
  EXPECT_EQ(java::quoted("\\u0008\b\x1f😀"), R"("\\u0008\b\u001F\uD83D\uDE00")");
  EXPECT_EQ(java::compact_json(R"({"a \" b": ["\\", " "]})"), R"({"a \" b":["\\"," "]})");
}

TEST(JavaText, ATopicHasAnUnderscoreForEachUnit) {
  EXPECT_EQ(java::topic_name("a.é 😀-_"), "a.____-_");
}

TEST(Debezium, AScannedRowIsARead) {
  const std::string message =
      encode(table_of({{.name = "id"}}), {.compatible = "debezium"}, {}, {Value::of_int(1)});
  EXPECT_THAT(message, HasSubstr(R"("ts_ms":1701102296662,"snapshot":"true")"));
  EXPECT_THAT(message, HasSubstr(R"("op":"r")"));
}

TEST(Debezium, EarlyYearsMoveUnlessThatIsTurnedOff) {
  const Column date{.type = ColumnType::date};
  EXPECT_EQ(cell_in("debezium", date, day(70, 1, 2)), "1");
  EXPECT_EQ(cell_in("debezium", date, day(1, 1, 1), {{"enable.time.adjuster", "false"}}),
            "-719162");
}

TEST(Debezium, WhatItsTypesCannotHoldIsRefused) {
  EXPECT_THAT(refusal<DecodeError>(
                  [] { return cell_in("debezium", {.type = ColumnType::date}, day(2021, 2, 31)); }),
              HasSubstr("not on the calendar"));
  EXPECT_THAT(refusal<DecodeError>([] {
                return cell_in("debezium", {.type = ColumnType::time}, Value::of_int(-1),
                               {{"time.precision.mode", "connect"}});
              }),
              HasSubstr("not a time of day"));
}

TEST(Maxwell, ValuesThatItGarblesStayTrue) {
  const Column time{.type = ColumnType::time, .declared = {.scale = 1}};
  EXPECT_EQ(cell_in("maxwell", time, Value::of_int(-90'001'500'000)), R"("-25:00:01.5")");
  EXPECT_EQ(cell_in("maxwell", {.type = ColumnType::bit}, Value::of_uint(1ULL << 40)),
            "1099511627776");
  EXPECT_EQ(cell_in("maxwell", {.type = ColumnType::date}, day(2021, 0, 5)), R"("2021-00-05")");
}

TEST(Maxwell, TheDatabasePicksThePartitionAndBlanksNameTheTopic) {
  const auto schema =
      std::make_shared<TableSchema>(TableSchema{{"inventory", "a b"}, {{.name = "id"}}});
  const auto encoder =
      make_row_encoder(schema, "",
                       {.compatible = "maxwell",
                        .envelope_config = {{"kafka_topic", "%{database}.%{table}.%{type}"}}});
  const Value id = Value::of_int(1);
  const Routing* routing = encoder->route({.schema = schema, .after = {&id, 1}}).data();
  EXPECT_EQ(routing->hash, -2020599460);
  EXPECT_EQ(routing->topic, "inventory.a_b.bootstrap-insert");
}

TEST(EnvelopeConfig, NamesWhatItDoesNotTake) {
  const auto check = [](const std::string& envelope, const Properties& config) {
    FeedOptions feed;
    return refusal([&] {
      return read_shape({{"envelope", envelope}, {"envelope_config", spelling(config)}}, feed);
    });
  };
  EXPECT_THAT(check("debezium", {{"topic.prefx", "a"}}), HasSubstr("did you mean topic.prefix"));
  EXPECT_THAT(check("debezium", {{"topic.prefix", "a\"b"}}), HasSubstr("topic.prefix"));
  EXPECT_THAT(check("maxwell", {{"output_nulls", "1"}}), HasSubstr("true or false"));
  EXPECT_THAT(check("wrapped", {}), HasSubstr("needs envelope"));
}

}  // namespace
}  // namespace tailrace
