#include "feed/checkpoint/checkpoint.h"

#include "feed/checkpoint/topics.h"
#include "feed/pause.h"
#include "refusal.h"
#include "sql/projection.h"

namespace tailrace {
namespace {

using testing::HasSubstr;

const TableName dogs{"shop", "dogs"};

Timestamp at(std::int64_t nanoseconds, std::uint32_t logical = 0) {
  return {WallTime{Duration{nanoseconds}}, logical};
}

// Every later release must read this text, so it never changes.
constexpr std::string_view version_1 = R"({"version": 1, "clock": "1700000000000000007.0000000002",
  "in_transaction": true, "awaits_full_rescan": true,
  "position": "binlog.000002:40/3.00ff@binlog.000001:4", "source": "now",
  "resolved": {"time": "1700000000000000001.0000000000", "position": "binlog.000002:4",
               "source": "then"},
  "end_time": 1800000000000000000, "excused": [["shop", "dogs"], ["", ""]],
  "scans": [{"table": ["shop", "dogs"], "estimated_rows": 9, "is_rescan": true, "begun": true,
             "cursor": "00ff", "rows": 4}],
  "topics": {"dogs": {"owner": ["shop", "dogs"], "version": 2, "columns": 18446744073709551615},
             "gone": {"owner": null, "version": 1, "columns": 0}}})";

const Checkpoint everything{
    .source = SourceCheckpoint{Position::parse("binlog.000002:40/3.00ff@binlog.000001:4"), "now"},
    .clock = at(1700000000000000007, 2),
    .in_transaction = true,
    .resolved = {{at(1700000000000000001), {Position::parse("binlog.000002:4"), "then"}}},
    .end_time = at(1800000000000000000).wall,
    .scans = {{dogs, 9, true, true, std::string{"\0\xff", 2}, 4}},
    .topics = {{"dogs", {dogs, 2, UINT64_MAX}}, {"gone", {}}},
    .skipped = {dogs, {}},
    .awaits_full_rescan = true};

TEST(Checkpoint, ReadsVersion1) { EXPECT_TRUE(Checkpoint::parse(version_1) == everything); }

TEST(Checkpoint, ReadsBackWhatItWrites) {
  Checkpoint same_source = everything;
  same_source.resolved->source.details = "now";
  const Checkpoint empty_gtid_set{.source = SourceCheckpoint{Position::parse("")}};
  const Checkpoint guarded{.guarded = {{dogs, {{"pin"}, {"id", "name"}, true, false}},
                                       {{"shop", "cats"}, {.is_accepted = true}}}};
  for (const Checkpoint& checkpoint :
       {everything, same_source, empty_gtid_set, guarded, Checkpoint{}}) {
    EXPECT_TRUE(Checkpoint::parse(checkpoint.bytes()) == checkpoint) << checkpoint.bytes();
  }
}

TEST(Checkpoint, TellsALaterFormatFromDamage) {
  const auto refusal_of = [](Bytes bytes) {
    return refusal<Error>([&] { return Checkpoint::parse(bytes); });
  };
  EXPECT_THAT(refusal_of(R"({"version": 2})"), HasSubstr("a later tailrace"));
  EXPECT_THAT(refusal_of(R"({"version": 1})"), HasSubstr("corrupt"));
  EXPECT_THAT(refusal_of(version_1.substr(0, 100)), HasSubstr("corrupt"));
}

TEST(Checkpoint, KnowsThePlaceOfATimeOnlyBetweenTransactions) {
  EXPECT_EQ(everything.source_at(at(1700000000000000001)).value().details, "then");
  EXPECT_FALSE(everything.source_at(everything.clock));
  Checkpoint between = everything;
  between.source->position.delivered = {};
  EXPECT_EQ(between.source_at(between.clock).value().details, "now");
  EXPECT_FALSE(between.source_at({between.clock.wall, 1}));
}

TEST(Pause, ReadsVersion1AndWhatItWrites) {
  const Pause pause =
      Pause::parse(R"({"version": 1, "kind": "scan", "cause": "why", "table": ["shop", "dogs"]})");
  EXPECT_EQ(pause.kind, Pause::Kind::scan);
  EXPECT_TRUE(pause.table == dogs);
  const Pause back = Pause::parse(Pause{Pause::Kind::lost_output, {}, "file \xff"}.bytes());
  EXPECT_EQ(back.kind, Pause::Kind::lost_output);
  EXPECT_EQ(back.cause, "file \xff");
  EXPECT_FALSE(back.table);
  const Pause cascade{Pause::Kind::change, dogs, "why", {dogs, {"shop", "toys"}}};
  EXPECT_TRUE(Pause::parse(cascade.bytes()).siblings == cascade.siblings);
}

TEST(Topics, PassToAnotherTableOnlyOnceTheOwnerIsDropped) {
  Checkpoint state;
  Topics topics{state, false};
  state.topics.at(topics.claim(dogs).first).version = 3;
  const TableName namesake{"zoo", "dogs"};
  EXPECT_THAT(refusal<Error>([&] { return topics.claim(namesake); }), HasSubstr("full_table_name"));
  topics.release({"shop", ""});
  EXPECT_EQ(topics.claim(namesake).second.version, 3U);
}

// A checkpoint holds it, so another value would start a new schema version after an upgrade.
TEST(Topics, TheDigestOfColumnsIsStable) {
  TableSchema schema{dogs, {{"id"}, {"name", ColumnType::text}}};
  EXPECT_EQ(columns_digest(schema), 0x71eb37b3f7cbc9fbU);
  schema.columns.push_back({"secret"});
  const Projection projection{std::make_shared<TableSchema>(schema),
                              {.excluded_columns = parse_excluded_columns("secret")}};
  EXPECT_EQ(columns_digest(*projection.schema()), 0x71eb37b3f7cbc9fbU);
}

}  // namespace
}  // namespace tailrace
