#include "change/position/position.h"

#include <bitset>
#include <random>

#include "change/timestamp.h"
#include "refusal.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

const std::string a = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
const std::string b = "aaaaaaaa-0000-0000-0000-000000000001";

GtidSet set(std::string_view text) { return GtidSet::parse(text); }

bool reached(std::string_view streamed, std::string_view target) {
  return Coordinate::parse(streamed).has_reached(Coordinate::parse(target));
}

TEST(Timestamp, HasATextAndAFileNameForm) {
  const Timestamp stamp = Timestamp::parse("1701102296662969433.0000000017").value();
  EXPECT_EQ(stamp.text(), "1701102296662969433.0000000017");
  EXPECT_EQ(stamp.sortable_text(), "202311271624566629694330000000017");
  EXPECT_EQ(Timestamp::parse("1701102296662969433"), Timestamp{stamp.wall});
  EXPECT_EQ(Timestamp::parse(Timestamp{}.text()), Timestamp{});
  for (const char* text : {"", "-1", "1.5", "1.", "1.9999999999", "9223372036854775808"}) {
    EXPECT_EQ(Timestamp::parse(text), std::nullopt) << text;
  }
}

TEST(GtidSet, SortsMergesAndLowersWhatItReads) {
  EXPECT_EQ(
      set(b + ":9:1-3:4 ,\r\n3E11FA47-71CA-11E1-9E33-C80AA9429562 : 7-8,\\n" + a + ":1-7").text(),
      a + ":1-8," + b + ":1-4:9");
  EXPECT_EQ(set("7-1-5, 0-4294967295-18446744073709551615").text(),
            "0-4294967295-18446744073709551615,7-1-5");
  EXPECT_TRUE(set(" \n").empty());
}

TEST(GtidSet, CountsEachTagSeparately) {
  const GtidSet tagged = set(a + ":Zed:3:abc:1-2," + a + ":1-5," + b + ":_t:1");
  EXPECT_EQ(tagged.text(), a + ":1-5:abc:1-2:zed:3," + b + ":_t:1");
  EXPECT_TRUE(tagged.contains(set(a + ":abc:2")));
  EXPECT_FALSE(tagged.contains(set(a + ":abc:3")));
  EXPECT_FALSE(tagged.contains(set(b + ":1")));
  EXPECT_EQ(to_text(MysqlGtid{tagged.mysql().rbegin()->first, 4}), b + ":_t:4");
}

TEST(GtidSet, NamesThePartThatIsWrong) {
  expect_refusals(set, {{a, "is neither"},
                        {a + ":", "nothing after it"},
                        {a + ":0", "'0'"},
                        {a + ":5-3", "'5-3'"},
                        {a + ":1-", "'1-'"},
                        {a + ":9223372036854775808", "'9223372036854775808'"},
                        {a + ":1:tag", "'tag' is a tag with no"},
                        {a + ":x:y:1", "'x' is a tag with no"},
                        {a + ":" + std::string(33, 't') + ":1", "32 letters"},
                        {a.substr(1) + ":1", "UUID"},
                        {"0-1", "'0-1'"},
                        {"4294967296-1-1", "'4294967296-1-1'"},
                        {"0-1-5,0-2-6", "second GTID of its domain"},
                        {"0-1-5," + a + ":1", "same kind"}});
}

TEST(GtidSet, HoldsOneKind) {
  EXPECT_THROW(set("0-1-5").add(set(a + ":1")), Error);
  EXPECT_THROW(set(a + ":1").add(MariadbGtid{0, 1, 5}), Error);
  EXPECT_THROW(GtidSet{}.add(MysqlGtid{{}, 0}), DecodeError);
}

TEST(GtidSet, OnMariadbComparesSequencesWithinDomains) {
  GtidSet streamed = set("0-1-10,1-1-3");
  EXPECT_TRUE(streamed.contains(set("0-2-10")));
  EXPECT_EQ(set("0-2-11,1-1-2,2-1-1").without(streamed).text(), "0-2-11,2-1-1");
  streamed.add(set("0-2-9,1-2-4,2-2-1"));
  EXPECT_EQ(streamed.text(), "0-1-10,1-2-4,2-2-1");
  streamed.add(MariadbGtid{0, 3, 7});
  EXPECT_EQ(streamed.text(), "0-3-7,1-2-4,2-2-1");
}

TEST(GtidSet, AgreesWithASetOfBits) {
  const int seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE("--gtest_random_seed=" + std::to_string(seed));
  std::mt19937 random(seed);
  using Bits = std::bitset<40>;
  const auto draw = [&] {
    std::pair<GtidSet, Bits> both;
    for (auto count = random() % 8; count > 0; --count) {
      const std::uint64_t first = 1 + random() % 30;
      const std::uint64_t last = first + random() % 8;
      both.first.add({}, {first, last});
      for (auto number = first; number <= last; ++number) both.second.set(number);
    }
    return both;
  };
  const auto expect_same = [](const GtidSet& gtids, Bits bits) {
    for (std::size_t number = 1; number < bits.size(); ++number) {
      ASSERT_EQ(gtids.contains(MysqlGtid{{}, number}), bits.test(number)) << gtids.text();
    }
    ASSERT_EQ(set(gtids.text()), gtids);
  };
  for (int round = 0; round < 500; ++round) {
    auto [left, left_bits] = draw();
    const auto [right, right_bits] = draw();
    ASSERT_EQ(left.contains(right), (right_bits & ~left_bits).none());
    expect_same(left.without(right), left_bits & ~right_bits);
    left.add(right);
    expect_same(left, left_bits | right_bits);
  }
}

TEST(Coordinate, ComparesFileNumbersAsNumbers) {
  EXPECT_TRUE(reached("binlog.1000000:4", "binlog.999999:5000"));
  EXPECT_FALSE(reached("binlog.999999:5000", "binlog.1000000:4"));
  EXPECT_TRUE(reached("binlog.000001:5000000000", "binlog.000001:5000000000"));
  EXPECT_FALSE(reached("binlog.000001:4294967295", "binlog.000001:4294967296"));
}

TEST(Coordinate, ReachesASetByContainingIt) {
  EXPECT_TRUE(reached("", ""));
  EXPECT_TRUE(reached("0-1-1", ""));
  EXPECT_TRUE(reached(a + ":1-9," + b + ":1", a + ":3-9"));
  EXPECT_FALSE(reached(a + ":1-4:6-9", a + ":1-9"));
  EXPECT_FALSE(reached("0-1-99", "0-1-5,1-1-1"));
}

TEST(Position, HasThreeParts) {
  const Position position = Position::parse("binlog.000042:1234/17.a3f1@binlog.000041:900");
  EXPECT_EQ(position.coordinate.text(), "binlog.000042:1234");
  EXPECT_EQ(position.delivered, (Delivered{17, 0xa3f1}));
  EXPECT_EQ(position.reread_from().text(), "binlog.000041:900");
}

TEST(Position, ReadsBackAsAPlace) {
  for (const std::string& text : std::initializer_list<std::string>{
           "", "/1.0000", "@", "0-1-5/3.00ff@0-1-2", "0-1-5@", a + ":1-5:t:2/3.abcd@" + a + ":1",
           "db-1.example.com-bin.000007:4", "2024-01-02.000001:4", "-1h.000001:4", "0-1-2.000001:4",
           "me@db.000002:4", "me@db.000002:4@me@db.000001:9",
           "me@db.000002:4/1.0001@me@db.000001:9", "2024-11-12,", "2024-1-2", "2024-13-45"}) {
    EXPECT_EQ(std::get<Position>(parse_position_spec(text)).text(), text);
  }
  EXPECT_EQ(Position::parse("me@db.000002:4@me@db.000001:9").xa_from->file().file, "me@db.000001");
}

TEST(PositionSpec, ReadsWordsAndTimes) {
  EXPECT_TRUE(std::holds_alternative<Earliest>(parse_position_spec("\uFEFFEarliest\r\n")));
  EXPECT_TRUE(std::holds_alternative<Now>(parse_position_spec("NOW")));
  EXPECT_EQ(std::get<FromNow>(parse_position_spec("-1h")).offset, -1h);
  for (const char* text : {"2024-11-12", "2024-11-12T00:00:00.0Z", "1731369600000000000",
                           "1731369600000000000.0000000003"}) {
    EXPECT_EQ(std::get<WallTime>(parse_position_spec(text)), WallTime{1'731'369'600s}) << text;
  }
}

TEST(PositionSpec, RefusesWhatItWouldHaveToGuess) {
  expect_refusals(parse_position_spec, {{"yesterday", "earliest, now"},
                                        {"1234", "not a coordinate"},
                                        {"1731369600", "nanoseconds"},
                                        {"9223372036854775807", "not a coordinate"},
                                        {"1h", "-1h30m"},
                                        {"-1d", "not a valid time ago"},
                                        {"2024-02-30", "2024-01-02T15:04:05Z"},
                                        {"2024-02-30T10:00:00Z", "not a valid time"},
                                        {"2024-02-03T25:00:00.5+01:00", "not a valid time"},
                                        {"binlog:4", "not a coordinate"},
                                        {"binlog.000001", "OFFSET"},
                                        {"binlog.000001:-4", "offset"},
                                        {"/var/lib/mysql/binlog.000001:4", "without its folder"},
                                        {"binlog.000001:4/3", "four hex digits"},
                                        {"binlog.000001:4@0-1-2", "GTIDs on the other"},
                                        {"mysql://u:hunter@h", "not valid"}});
}

}  // namespace
}  // namespace tailrace
