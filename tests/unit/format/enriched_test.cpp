#include <gmock/gmock.h>

#include <regex>

#include "format/encoding.h"

namespace tailrace {
namespace {

const SchemaPtr priced = table_of(
    {{.name = "id", .declared = {.is_nullable = false}},
     {.name = "cost", .type = ColumnType::decimal, .declared = {.precision = 5, .scale = 1}}},
    {0});
const std::vector<Value> cheap{Value::of_int(1), Value::of_bytes("0.5")};

// The time of sending comes last in a payload.
std::string enriched(MessageShape shape, const std::vector<Value>& before,
                     const std::vector<Value>& after) {
  shape.envelope = Envelope::enriched;
  const std::string message = encode(priced, shape, before, after);
  return std::regex_replace(message, std::regex{R"("ts_ns": \d{19}\}(?!, "ts_ns"))"}, "NOW}");
}

TEST(Enriched, SaysWhatHappenedWithoutTheOldRow) {
  EXPECT_EQ(enriched({}, {}, cheap), R"({"after": {"cost": 0.5, "id": 1}, "op": "c", NOW})");
  EXPECT_EQ(enriched({}, cheap, cheap), R"({"after": {"cost": 0.5, "id": 1}, "op": "u", NOW})");
  EXPECT_EQ(
      enriched({.diff = true, .key_in_value = true}, cheap, {}),
      R"({"after": null, "before": {"cost": 0.5, "id": 1}, "key": {"id": 1}, "op": "d", NOW})");
}

TEST(Enriched, HasItsTimesInTheSource) {
  EXPECT_EQ(enriched({.updated = true, .mvcc_timestamp = true, .with_source = true, .job_id = 9},
                     cheap, {}),
            R"({"after": null, "op": "d", "source": {"changefeed_sink": "sinkless buffer", )"
            R"("cluster_id": "", "cluster_name": "", "database_name": "shop", "db_version": "", )"
            R"("job_id": "9", "mvcc_timestamp": "1701102296662969433.0000000007", "node_id": "", )"
            R"("node_name": "", "origin": "mysql", "primary_keys": ["id"], "schema_name": "shop", )"
            R"("source_node_locality": "", "table_name": "t", )"
            R"("ts_hlc": "1701102296662969433.0000000007", "ts_ns": 1701102296662969433}, NOW})");
}

TEST(Enriched, WithASchemaTheMessageAndTheKeyArePayloads) {
  EXPECT_EQ(enriched({.with_schema = true}, cheap, {}),
            R"({"payload": {"after": null, "op": "d", NOW}, "schema": {"fields": [)"
            R"({"field": "after", "fields": [{"field": "id", "optional": false, "type": "int64"}, )"
            R"({"field": "cost", "name": "decimal", "optional": true, )"
            R"("parameters": {"precision": "5", "scale": "1"}, "type": "float64"}], )"
            R"("name": "t.after.value", "optional": true, "type": "struct"}, )"
            R"({"field": "ts_ns", "optional": false, "type": "int64"}, )"
            R"({"field": "op", "optional": false, "type": "string"}], )"
            R"("name": "cockroachdb.envelope", "optional": false, "type": "struct"}})");
  Buffer key;
  make_row_encoder(priced, "t", {.envelope = Envelope::enriched, .with_schema = true})
      ->append_key(key, {.schema = priced, .after = cheap});
  EXPECT_EQ(key.view(), R"({"payload": {"id": 1}})");
}

TEST(JsonNull, CanBeToldFromSqlsNull) {
  const SchemaPtr table = table_of({{.name = "j", .type = ColumnType::json}});
  const auto message = [&](Value value) {
    return encode(table, {.envelope = Envelope::bare, .json_null_as_object = true}, {}, {value});
  };
  const std::string marked = R"({"j": {"__crdb_json_null__": true}})";
  EXPECT_EQ(message(Value::of_bytes("null", Value::Tag::spelled_json)), marked);
  EXPECT_EQ(message(Value::of_bytes(" null\n")), marked);
  EXPECT_EQ(message(Value::of_bytes("[null]", Value::Tag::spelled_json)), R"({"j": [null]})");
  EXPECT_EQ(message({}), R"({"j": null})");
}

}  // namespace
}  // namespace tailrace
