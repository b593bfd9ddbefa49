#include "feed/checkpoint/checkpoint.h"

#include "base/digest.h"
#include "feed/checkpoint/topics.h"
#include "feed/pause.h"
#include "refusal.h"
#include "sql/projection.h"
#include "sql/statement.h"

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
  "position": "binlog.000002:40/3.00ff@binlog.000001:4", "source": "{\"server\":\"now\",\"tables\":[{\"id\":1}]}",
  "resolved": {"time": "1700000000000000001.0000000000", "position": "binlog.000002:4",
               "source": "{\"server\":\"then\"}"},
  "end_time": 1800000000000000000, "excused": [["shop", "dogs"], ["", ""]],
  "scans": [{"table": ["shop", "dogs"], "estimated_rows": 9, "is_rescan": true, "begun": true,
             "cursor": "00ff", "rows": 4}],
  "topics": {"dogs": {"owner": ["shop", "dogs"], "version": 2, "columns": 18446744073709551615},
             "gone": {"owner": null, "version": 1, "columns": 0}}})";

const auto with_parts = [] { return true; };
const auto whole = [] { return false; };

Checkpoint everything() {
  Checkpoint state{
      .source = SourceCheckpoint{Position::parse("binlog.000002:40/3.00ff@binlog.000001:4"),
                                 R"({"server":"now","tables":[]})",
                                 std::make_shared<TableFacts>(
                                     TableFacts{{"tables 000000000", R"({"id":1})"}})},
      .clock = at(1700000000000000007, 2),
      .in_transaction = true,
      .resolved = {{at(1700000000000000001),
                    {Position::parse("binlog.000002:4"), R"({"server":"then"})"}}},
      .end_time = at(1800000000000000000).wall,
      .first_version = 2,
      .skipped = {dogs, {}},
      .awaits_full_rescan = true};
  state.add_scan({dogs, 9, true, true, std::string{"\0\xff", 2}, 4});
  state.topics.edit("dogs") = {dogs, 2, UINT64_MAX};
  return state;
}

TableName numbered(int number) { return {"shop", fmt::format("t{}", number)}; }

// Each table has a scan, a topic and a definition. All have the same columns.
Checkpoint with_tables(int count) {
  Checkpoint state = everything();
  TableFacts facts;
  for (int number = 0; number < count; ++number) {
    state.add_scan({numbered(number)});
    Topics{state, true}.claim(numbered(number));
    facts[fmt::format("tables {:09}", number)] =
        fmt::format(R"({{"n":{},"columns":"{:900}"}})", number, "");
  }
  state.guarded.edit(dogs) = {{"pin"}, {"id", "name"}, true, false};
  state.source.value().tables = std::make_shared<TableFacts>(std::move(facts));
  return state;
}

// What a store that `held` those parts has to write.
std::size_t bytes_of_commit(Checkpoint& state, HeldParts& held) {
  const StoredCheckpoint stored = state.store(with_parts);
  std::size_t bytes = stored.record.size();
  held.update(stored, [&](const HeldParts::Difference& difference) {
    for (const CheckpointPart& part : difference.added) bytes += part.content.size();
  });
  return bytes;
}

TEST(Checkpoint, ReadsVersion1) {
  EXPECT_TRUE(Checkpoint::parse({std::string{version_1}}) == everything());
}

// The same goes for this text.
TEST(Checkpoint, ReadsVersion2) {
  const std::vector<std::string> contents{
      R"(["id","name"])",
      R"({"previous":"","entries":{"topic cats":{"owner":["shop","cats"],"version":1,"columns":0},"source tables a":{"columns@":"%0"}}})",
      R"({"previous":"%1","entries":{"topic cats":null,"topic dogs":{"owner":["shop","dogs"],"version":2,"columns":3}}})"};
  auto parts = std::make_shared<CheckpointParts>();
  for (std::string content : contents) {
    if (const std::size_t link = content.find('%'); link != std::string::npos)
      content.replace(link, 2, parts->back().digest);
    parts->push_back({sha256_hex(content).substr(0, 32), content});
  }
  const Checkpoint state = Checkpoint::parse(
      {R"({"version":2,"clock":"7.0000000000","in_transaction":false,"awaits_full_rescan":false,
      "position":"binlog.000002:4","source":"{}","excused":[],"scans":0,"last_page":")" +
           parts->back().digest + "\"}",
       parts});
  ASSERT_EQ(state.topics.size(), 1U);
  EXPECT_TRUE((state.topics.at("dogs") == TopicState{dogs, 2, 3}));
  EXPECT_EQ(*state.source.value().tables,
            (TableFacts{{"tables a", R"({"columns":["id","name"]})"}}));
}

TEST(Checkpoint, ReadsBackWhatItWrites) {
  Checkpoint same_source = everything();
  same_source.resolved->source = same_source.source.value();
  const Checkpoint empty_gtid_set{.source = SourceCheckpoint{Position::parse("")}};
  for (Checkpoint state :
       {everything(), same_source, empty_gtid_set, Checkpoint{}, with_tables(1)}) {
    const StoredCheckpoint stored = state.store(with_parts);
    EXPECT_FALSE(stored.has_parts());
    EXPECT_TRUE(Checkpoint::parse(stored) == state) << stored.record;
  }
}

TEST(Checkpoint, ALargeOneHasPartsOnlyIfTheStoreTakesThem) {
  Checkpoint state = with_tables(50);
  for (const bool takes_parts : {true, false, true, true}) {
    state.scans.erase(state.scans.begin()->first);
    state.add_scan({dogs});
    const StoredCheckpoint stored = state.store([&] { return takes_parts; });
    EXPECT_EQ(stored.has_parts(), takes_parts);
    EXPECT_TRUE(Checkpoint::parse(stored).store(whole).record ==
                Checkpoint{state}.store(whole).record);
  }
}

TEST(Checkpoint, ACommitCostsWhatItChanged) {
  for (const int tables : {50, 500}) {
    Checkpoint first = with_tables(tables);
    EXPECT_LT(std::ssize(first.store(with_parts).record), 600);
    const StoredCheckpoint stored = first.store(with_parts);
    HeldParts held{stored};
    Checkpoint state = Checkpoint::parse(stored);
    EXPECT_EQ(bytes_of_commit(state, held), stored.record.size());
    Topics{state, true}.note_columns("shop.t7", 1);
    EXPECT_LT(bytes_of_commit(state, held), 800U);
  }
}

TEST(Checkpoint, ForgetsDroppedTables) {
  Checkpoint state = with_tables(20);
  Topics topics{state, true};
  const auto stored_bytes = [&] {
    HeldParts none;
    return bytes_of_commit(state, none);
  };
  const std::size_t before = stored_bytes();
  for (int number = 100; number < 400; ++number) {
    topics.note_columns(topics.claim(numbered(number)).first, 1);
    ASSERT_LT(stored_bytes(), 3 * before);
    topics.release_if([&](const TableName& table) { return table == numbered(number); });
  }
  EXPECT_TRUE(Checkpoint::parse(state.store(with_parts)) == state);
}

TEST(Checkpoint, RefusesAPartThatIsMissingOrDamaged) {
  const StoredCheckpoint stored = with_tables(50).store(with_parts);
  for (std::size_t i = 0; i < stored.parts->size(); ++i) {
    const auto parts = std::make_shared<CheckpointParts>(*stored.parts);
    const auto parse = [&] { return Checkpoint::parse({stored.record, parts}); };
    parts->at(i).content += ' ';
    EXPECT_THAT(refusal<Error>(parse), HasSubstr("corrupt"));
    parts->erase(parts->begin() + static_cast<std::ptrdiff_t>(i));
    EXPECT_THAT(refusal<Error>(parse), HasSubstr("corrupt"));
  }
}

TEST(Checkpoint, TellsALaterFormatFromDamage) {
  const auto refusal_of = [](Bytes bytes) {
    return refusal<Error>([&] { return Checkpoint::parse({std::string{bytes}}); });
  };
  EXPECT_THAT(refusal_of(R"({"version": 4})"), HasSubstr("a later tailrace"));
  EXPECT_THAT(refusal_of(R"({"version": 1})"), HasSubstr("corrupt"));
  EXPECT_THAT(refusal_of(version_1.substr(0, 100)), HasSubstr("corrupt"));
}

TEST(Checkpoint, KnowsThePositionOfATimeOnlyBetweenTransactions) {
  Checkpoint state = everything();
  EXPECT_THAT(state.source_at(at(1700000000000000001)).value().details, HasSubstr("then"));
  EXPECT_FALSE(state.source_at(state.clock));
  state.source->position.delivered = {};
  EXPECT_THAT(state.source_at(state.clock).value().details, HasSubstr("now"));
  EXPECT_FALSE(state.source_at({state.clock.wall, 1}));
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
  state.topics.edit(topics.claim(dogs).first) = {dogs, 3, 1};
  const TableName namesake{"zoo", "dogs"};
  EXPECT_THAT(refusal<Error>([&] { return topics.claim(namesake); }), HasSubstr("full_table_name"));
  topics.release_if([](const TableName& table) { return table == dogs; });
  EXPECT_EQ(topics.claim(namesake).second.version, 4U);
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
