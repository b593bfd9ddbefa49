#include "format/encoding.h"
#include "refusal.h"
#include "sql/projection.h"
#include "sql/statement.h"

namespace tailrace {
namespace {

using testing::HasSubstr;

const SchemaPtr people = table_of({{"id"}, {"name", ColumnType::text}, {"age"}}, {0});
const std::vector<Value> young{Value::of_int(1), Value::of_bytes("a"), Value::of_int(3)};
const std::vector<Value> older{Value::of_int(1), Value::of_bytes("a"), Value::of_int(4)};
const std::vector<Value> none;

MessageShape with_every_field(Envelope envelope) {
  return {.envelope = envelope,
          .key_in_value = true,
          .topic_in_value = true,
          .updated = true,
          .mvcc_timestamp = true,
          .position = true};
}

const std::string every_field =
    R"("key": [1], "mvcc_timestamp": "1701102296662969433.0000000007", )"
    R"("position": "binlog.000042:1234", "topic": "t", )"
    R"("updated": "1701102296662969433.0000000007")";

TEST(Wrapped, HasOnlyTheNewRowByDefault) {
  EXPECT_EQ(encode(people, {}, none, young), R"({"after": {"age": 3, "id": 1, "name": "a"}})");
  EXPECT_EQ(encode(people, {}, young, older), R"({"after": {"age": 4, "id": 1, "name": "a"}})");
  EXPECT_EQ(encode(people, {}, young, none), R"({"after": null})");
}

TEST(Wrapped, DiffAddsTheOldRow) {
  EXPECT_EQ(encode(people, {.diff = true}, none, young),
            R"({"after": {"age": 3, "id": 1, "name": "a"}, "before": null})");
  EXPECT_EQ(encode(people, {.diff = true}, young, older),
            R"({"after": {"age": 4, "id": 1, "name": "a"}, )"
            R"("before": {"age": 3, "id": 1, "name": "a"}})");
  EXPECT_EQ(encode(people, {.diff = true}, young, none),
            R"({"after": null, "before": {"age": 3, "id": 1, "name": "a"}})");
}

TEST(Wrapped, SortsItsFields) {
  EXPECT_EQ(encode(people, with_every_field(Envelope::wrapped), young, none),
            R"({"after": null, )" + every_field + "}");
}

TEST(Wrapped, GivesTheKeyInKeyOrder) {
  const MessageShape shape{.key_in_value = true};
  EXPECT_EQ(encode(table_of(people->columns, {1, 0}), shape, young, none),
            R"({"after": null, "key": ["a", 1]})");
  EXPECT_EQ(encode(table_of(people->columns), shape, young, none), R"({"after": null, "key": []})");
}

TEST(Wrapped, LeavesOutExcludedColumns) {
  Projection projection{people, {.excluded_columns = parse_excluded_columns("name")}};
  const Change& row = projection.apply({.schema = people, .after = young});
  const std::vector<Value> kept{row.after.begin(), row.after.end()};
  EXPECT_EQ(encode(row.schema, {}, none, kept), R"({"after": {"age": 3, "id": 1}})");
  EXPECT_EQ(encode(row.schema, {.format = "csv"}, none, kept), "1,3");
}

TEST(Wrapped, FollowsTheClockFromRowToRow) {
  const auto encoder = make_row_encoder(people, "t", {.updated = true});
  for (const char* text : {"1701102296662969433.0000000000", "1701102296662969433.4294967295",
                           "5.0000000001", "1701102296662969434.0000000000"}) {
    Buffer out;
    encoder->append_value(out, {Change::Kind::remove, people, young},
                          {Timestamp::parse(text).value()});
    EXPECT_EQ(out.view(), R"({"after": null, "updated": ")" + std::string{text} + R"("})");
  }
}

TEST(Bare, KeepsFieldsApartFromColumns) {
  EXPECT_EQ(encode(people, {.envelope = Envelope::bare}, none, young),
            R"({"age": 3, "id": 1, "name": "a"})");
  EXPECT_EQ(encode(people, with_every_field(Envelope::bare), none, young),
            R"({"__crdb__": {)" + every_field + R"(}, "age": 3, "id": 1, "name": "a"})");
}

TEST(Bare, ShowsOnlyTheKeyOfARemoval) {
  EXPECT_EQ(encode(people, {.envelope = Envelope::bare}, young, none),
            R"({"age": null, "id": 1, "name": null})");
}

TEST(Bare, SortsNamesByTheirBytesBeforeEscaping) {
  const std::string long_name(100, 'x');
  const SchemaPtr schema = table_of({{"é"}, {"b"}, {"aa"}, {"Z"}, {"\"q"}, {long_name}});
  EXPECT_EQ(encode(schema, {.envelope = Envelope::bare, .topic_in_value = true}, none,
                   std::vector(6, Value::of_int(0))),
            R"({"\"q": 0, "Z": 0, "__crdb__": {"topic": "t"}, "aa": 0, "b": 0, ")" + long_name +
                R"(": 0, "é": 0})");
}

TEST(Bare, RefusesAColumnWithTheNameOfItsOwnField) {
  const SchemaPtr schema = table_of({{"__crdb__"}});
  EXPECT_THAT(
      refusal<Error>([&] { return encode(schema, {.envelope = Envelope::bare}, none, {{}}); }),
      HasSubstr("shop.t has a column named __crdb__"));
  EXPECT_EQ(encode(schema, {}, none, {Value{}}), R"({"after": {"__crdb__": null}})");
}

TEST(NullValues, AreEmptyUnlessTheOutputHasOnlyValues) {
  MessageShape row{.envelope = Envelope::row, .key_in_value = true};
  MessageShape key_only{.envelope = Envelope::key_only, .key_in_value = true};
  EXPECT_EQ(encode(people, row, none, young),
            R"({"__crdb__": {"key": [1]}, "age": 3, "id": 1, "name": "a"})");
  EXPECT_EQ(encode(people, row, young, none), "");
  EXPECT_EQ(encode(people, key_only, none, young), "");

  row.never_null = key_only.never_null = true;
  EXPECT_EQ(encode(people, row, young, none), R"({"__crdb__": {"key": [1]}})");
  EXPECT_EQ(encode(people, key_only, none, young), R"({"__crdb__": {"key": [1]}})");
}

std::string resolved(const MessageShape& shape) {
  Buffer out;
  shape.type().append_resolved(out, test_stamp.updated, "t", shape);
  return std::string{out.view()};
}

std::string event(TableEvent::Kind kind, std::string_view topic, const MessageShape& shape,
                  std::string_view statement = {}) {
  const Notice notice{.statement = statement};
  Buffer out;
  shape.type().append_event(
      out, {.kind = kind, .notice = &notice, .stamp = test_stamp, .topic = {topic}}, shape);
  return std::string{out.view()};
}

TEST(Resolved, HasNoSpaces) {
  EXPECT_EQ(resolved(with_every_field(Envelope::wrapped)),
            R"({"resolved":"1701102296662969433.0000000007"})");
  for (const Envelope envelope : {Envelope::bare, Envelope::row, Envelope::key_only}) {
    EXPECT_EQ(resolved(with_every_field(envelope)),
              R"({"__crdb__":{"resolved":"1701102296662969433.0000000007"}})");
  }
}

TEST(Ddl, IsOneLineWithItsTopic) {
  EXPECT_EQ(event(TableEvent::Kind::ddl, "db.t", {}, "TRUNCATE\n\"t\""),
            R"({"ddl": "TRUNCATE\n\"t\"", "topic": "db.t"})");
  EXPECT_EQ(event(TableEvent::Kind::ddl, "t", with_every_field(Envelope::bare), "DROP TABLE t"),
            R"({"__crdb__": {"ddl": "DROP TABLE t", "position": "binlog.000042:1234", )"
            R"("topic": "t", "updated": "1701102296662969433.0000000007"}})");
}

TEST(ScanMarker, SaysWhichEnd) {
  EXPECT_EQ(event(TableEvent::Kind::scan_begin, "t", {}), R"({"scan": "begin", "topic": "t"})");
  EXPECT_EQ(event(TableEvent::Kind::scan_end, "t", {.envelope = Envelope::bare}),
            R"({"__crdb__": {"scan": "end", "topic": "t"}})");
}

TEST(Csv, KeepsTheTablesOrderAndAddsNothing) {
  EXPECT_EQ(encode(people, {.format = "csv", .key_in_value = true}, none, young), "1,a,3");
}

TEST(Csv, QuotesOnlyWhatAReaderCouldMistake) {
  const auto record = [](Value name) {
    return encode(people, {.format = "csv"}, none, {young[0], name, young[2]});
  };
  for (const std::string plain : {"", "a b ", "null", "é\\", "\u200bx"}) {
    EXPECT_EQ(record(Value::of_bytes(plain)), "1," + plain + ",3");
  }
  for (const std::string quoted :
       {"a,b", "a\nb", "a\r", " a", "\ta", "\u00a0a", "\u2003a", "\\.", "NULL"}) {
    EXPECT_EQ(record(Value::of_bytes(quoted)), "1,\"" + quoted + "\",3");
  }
  EXPECT_EQ(record(Value::of_bytes(R"(say "hi")")), R"(1,"say ""hi""",3)");
  EXPECT_EQ(record(Value{}), "1,NULL,3");
}

TEST(Csv, NeverWritesAnEmptyLine) {
  EXPECT_EQ(encode(table_of({{"name", ColumnType::text}}), {.format = "csv"}, none,
                   {Value::of_bytes("")}),
            R"("")");
}

}  // namespace
}  // namespace tailrace
