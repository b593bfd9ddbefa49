#include "format/debezium/transforms/transform.h"
#include "format/encoding.h"
#include "refusal.h"

// Limits and refusals. tests/e2e/kafka/test_real_transforms.py has the bytes.
namespace tailrace::debezium {
namespace {

using testing::HasSubstr;

std::string record_of_text_and_number(Properties config) {
  return encode(table_of({{"email", ColumnType::text}, {.name = "pin"}}),
                {.compatible = "debezium", .envelope_config = std::move(config)}, {},
                {Value::of_bytes("a@b"), Value::of_int(1234)});
}

TEST(DebeziumMasks, OneThatWouldLetAValueThroughIsRefused) {
  const auto refusal_of = [](const Properties& config) {
    return refusal<Error>([&] { return record_of_text_and_number(config); });
  };
  EXPECT_THAT(refusal_of({{"column.mask.with.3.chars", "shop.t.pin"}}), HasSubstr("unmasked"));
  EXPECT_THAT(refusal_of({{"column.mask.with.3.chars", "shop.t.email"},
                          {"column.truncate.to.9.chars", "shop.t.e.*"}}),
              HasSubstr("narrow one"));
  EXPECT_THAT(refusal_of({{"column.mask.hash.MD5.with.salt.${salt}", "shop.t.email"}}),
              HasSubstr("lacks the salt"));
}

TEST(DebeziumMasks, NoErrorShowsASalt) {
  expect_refusals(
      [](const std::string& name) {
        return Config::of({{name, "shop.t.email"}}, {});
      },
      {{"column.mask.hash.SHA-256.with.salt.hunter2", "envelope_secrets"},
       {"column.mask.hash.MD2.with.salt.hunter2", "cannot reproduce"},
       {"column.mask.hash.SHA-256.salt.hunter2", "no algorithm and salt"}});
}

TEST(DebeziumTransforms, AnUnknownOneIsNamed) {
  EXPECT_THAT(refusal([] {
                return Config::of({{"transforms", "a"}, {"transforms.a.type", "x.Filter"}}, {});
              }),
              HasSubstr("transforms.a.type = x.Filter"));
}

TEST(OutboxPayload, WhatIsNoObjectOrHasMixedArraysStaysText) {
  for (const Bytes text : {"", "text", "[1]", "{", R"({"a": [1, "b"]})", R"({"a": [1, 1.5]})"})
    EXPECT_FALSE(expand_payload(text, {})) << text;
}

TEST(OutboxPayload, DepthAndGrowthAreBounded) {
  const auto refusal_of = [](const std::string& text) {
    return refusal<DecodeError>([&] { return expand_payload(text, {}); });
  };
  EXPECT_THAT(refusal_of(R"({"a":)" + std::string(300, '[')), HasSubstr("300 levels"));
  std::string unlike = R"({"a": [{})";
  for (int i = 0; i < 2000; ++i) unlike += R"(, {"f)" + std::to_string(i) + R"(": 1})";
  EXPECT_THAT(refusal_of(unlike + "]}"), HasSubstr("256 MiB"));
}

}  // namespace
}  // namespace tailrace::debezium
