#include "connectors/mysql/binlog/decoder.h"

#include <gmock/gmock.h>

#include "change/gap.h"
#include "mysql/made_up_log.h"
#include "refusal.h"

namespace tailrace::mysql::binlog {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

struct Output {
  std::vector<std::string> changes;  // A row's id, a DDL's table and text, or a cause and its fix.
  std::vector<Position> positions;   // After each.
  Position end;
};

std::string summary(const Change& change) {
  if (change.kind != Change::Kind::notice) return std::to_string(change.after[0].as_int());
  const Notice& notice = *change.notice;
  if (notice.is_ddl()) return notice.table->text() + ": " + std::string{notice.statement};
  return describe(Error{notice.cause, notice.fix});
}

TableFilter watching(std::string_view tables) { return {.tables = parse_tables(tables, "d")}; }

Output read(const MadeUpLog& log, const std::optional<Position>& from = {},
            const TableFilter& filter = watching("*")) {
  Decoder decoder{{from.value_or(Position{Coordinate{log.start}})}, {.filter = filter}};
  decoder.enter_file(log.start);
  Output output;
  for (const std::string& event : log.events) {
    Transaction* transaction = decoder.feed(event);
    while (const Change* change = transaction != nullptr ? transaction->next() : nullptr) {
      output.changes.push_back(summary(*change));
      output.positions.push_back(decoder.position());
    }
  }
  decoder.leave_file();
  output.end = decoder.position();
  return output;
}

std::string damage_in(const MadeUpLog& log) {
  return refusal<GapError>([&] { return read(log); });
}

void expect_resumes_everywhere(const MadeUpLog& log, const Position& start) {
  const Output whole = read(log, start);
  ASSERT_GT(whole.changes.size(), 1);
  for (std::size_t i = 0; i < whole.changes.size(); ++i) {
    const std::string position = whole.positions[i].text();
    const Output rest = read(log, Position::parse(position));
    EXPECT_EQ(rest.changes, std::vector(whole.changes.begin() + i + 1, whole.changes.end()))
        << position;
    EXPECT_EQ(rest.end, whole.end) << position;
  }
}

TEST(Damage, EveryFlippedBitIsFound) {
  MadeUpLog log;
  log.begin().insert({1}).commit();
  ASSERT_THAT(read(log).changes, ElementsAre("1"));
  for (std::string& event : log.events) {
    for (std::size_t bit = 0; bit < 8 * event.size(); ++bit) {
      const bool is_in_use_flag = &event == log.events.data() && bit == 8 * 17;
      if (is_in_use_flag) continue;
      const auto flip = [&] { event[bit / 8] = static_cast<char>(event[bit / 8] ^ 1 << bit % 8); };
      flip();
      EXPECT_THROW(read(log), GapError)
          << "bit " << bit << " of event " << &event - log.events.data();
      flip();
    }
  }
}

TEST(Damage, ChecksumsCannotBeSwitchedOffByIt) {
  MadeUpLog log;
  *(log.events[0].end() - 5) = 0;
  EXPECT_THAT(damage_in(log), HasSubstr("binlog.000001:4: bad checksum"));
}

TEST(Damage, EveryShortenedEventIsFound) {
  MadeUpLog log;
  log.begin().insert({1}).commit();
  for (std::string& event : log.events) {
    const std::string whole = event;
    while (!event.empty()) {
      event.pop_back();
      EXPECT_THROW(read(log), GapError);
    }
    event = whole;
  }
}

TEST(Damage, EventsOutOfPlace) {
  EXPECT_THAT(damage_in(MadeUpLog{}.begin().insert({1})), HasSubstr("is cut off"));
  EXPECT_THAT(damage_in(MadeUpLog{}.begin().begin()), HasSubstr("before the last one has ended"));
  EXPECT_THAT(damage_in(MadeUpLog{}.begin().rows({1})), HasSubstr("without a table map"));
  EXPECT_THAT(damage_in(MadeUpLog{}.add(EventType{99})), HasSubstr("type 99 is unknown"));
  EXPECT_THAT(read(MadeUpLog{}.add(EventType{99}, "", EventHeader::ignorable)).changes, IsEmpty());
}

// The rows event of the ids 1 to 3, as MariaDB 12.3 would split it.
std::vector<std::string> fragment_bodies() {
  std::string whole = MadeUpLog{}.rows({1, 2, 3}).events.back();
  whole.resize(whole.size() - 4);
  const auto le = MadeUpLog::le;
  return {le(3, 4) + le(1, 4) + le(1, 1) + le(whole.size(), 8) + whole.substr(0, 30),
          le(3, 4) + le(2, 4) + le(0, 1) + whole.substr(30, 7),
          le(3, 4) + le(3, 4) + le(0, 1) + whole.substr(37)};
}

MadeUpLog log_of_fragments(const std::vector<std::string>& bodies) {
  MadeUpLog log;
  log.begin().map();
  for (const std::string& body : bodies) log.add(EventType::row_fragment, body);
  return log.insert({4}).commit();
}

TEST(Fragments, AreJoined) {
  const MadeUpLog log = log_of_fragments(fragment_bodies());
  EXPECT_THAT(read(log).changes, ElementsAre("1", "2", "3", "4"));
  expect_resumes_everywhere(log, {Coordinate{log.start}});
}

TEST(Fragments, MustBeWholeAndInOrder) {
  const std::vector<std::string> all = fragment_bodies();
  const auto damage = [](const std::vector<std::string>& bodies) {
    return damage_in(log_of_fragments(bodies));
  };
  EXPECT_THAT(damage({all[0], all[1]}), HasSubstr("lacks its last fragments"));
  EXPECT_THAT(damage({all[0], all[2]}), HasSubstr("fragment 3 of 3"));
  EXPECT_THAT(damage({all[1], all[2]}), HasSubstr("fragment 2 of 3"));
  EXPECT_THAT(damage({all[0], all[1] + "x", all[2]}), HasSubstr("the fragments of a rows event"));
  EXPECT_THAT(damage({std::string{all[0]}.replace(9, 8, MadeUpLog::le(3ULL << 30, 8))}),
              HasSubstr("past the limit"));
}

TEST(Damage, ARowThatIsCutShortBecomesANoticeWithAFix) {
  MadeUpLog log;
  log.begin().map().add(EventType::write_rows_v1, MadeUpLog::le(1, 8) + MadeUpLog::le(0x0101, 5));
  EXPECT_THAT(read(log.commit()).changes, ElementsAre(HasSubstr("fix: the event may be corrupt")));
}

TEST(Positions, InsideTransactionsAndAmongXa) {
  MadeUpLog log;
  log.begin().insert({1, 2}).prepare('a');
  log.begin().insert({3, 4}).insert({5}).commit();
  log.begin().insert({6}).prepare('b');
  log.statement("DROP TABLE u, v").statement("XA COMMIT X'61',X'',1");
  log.statement("XA ROLLBACK X'62',X'',1").begin().insert({7, 8}).commit();
  const Output whole = read(log);
  EXPECT_THAT(whole.changes, ElementsAre("3", "4", "5", "d.u: DROP TABLE u, v",
                                         "d.v: DROP TABLE u, v", "1", "2", "7", "8"));
  EXPECT_EQ(whole.end.text(), log.end().text());
  expect_resumes_everywhere(log, {Coordinate{log.start}});
  expect_resumes_everywhere(log, Position::parse(""));
}

TEST(Positions, AnXaCommitWithoutItsPrepareIsReported) {
  EXPECT_THAT(read(MadeUpLog{}.statement("XA COMMIT X'61',X'',1")).changes,
              ElementsAre(StartsWith("XA transaction X'61',X'',1 commits here")));
}

TEST(Positions, ACoordinateInsideATransactionIsRefused) {
  MadeUpLog log;
  const Position inside{Coordinate{log.begin().insert({1}).end()}};
  EXPECT_THAT(refusal<Error>([&] { return read(log.commit(), inside); }),
              HasSubstr(inside.text() + " is inside a transaction"));
}

TEST(Positions, OneOfAnotherTransactionIsRefused) {
  const Position inside =
      read(MadeUpLog{}.begin(1).insert({1, 2}).commit(), Position::parse("")).positions.at(0);
  EXPECT_THAT(refusal<Error>([&] {
                return read(MadeUpLog{}.begin(2).insert({3, 4}).commit(), inside);
              }),
              HasSubstr("for another transaction"));
}

TEST(Positions, OffsetsGoOnPast4GiB) {
  MadeUpLog log{(std::uint64_t{1} << 32) - 60};
  log.begin().insert({1, 2}).commit().begin().insert({3, 4}).commit();
  ASSERT_GT(log.end().offset, std::uint64_t{1} << 32);
  EXPECT_EQ(read(log).end.text(), log.end().text());
  expect_resumes_everywhere(log, {Coordinate{log.start}});
}

TEST(Rollbacks, DdlAndIncidentsOutliveThem) {
  MadeUpLog log;
  log.begin().insert({1}).query("DROP TABLE u").query("SAVEPOINT a");
  log.add(EventType::incident, MadeUpLog::le(1, 2)).insert({2});
  log.query("ROLLBACK TO a").query("ROLLBACK TO a");
  EXPECT_THAT(read(MadeUpLog{log}.commit()).changes,
              ElementsAre("1", "d.u: DROP TABLE u", HasSubstr("incident")));
  EXPECT_THAT(read(MadeUpLog{log}.query("ROLLBACK")).changes,
              ElementsAre("d.u: DROP TABLE u", HasSubstr("incident")));
  EXPECT_THAT(read(log.query("ROLLBACK TO unknown").commit()).changes,
              ElementsAre("d.u: DROP TABLE u", HasSubstr("incident"), HasSubstr("savepoint")));
}

TEST(Rollbacks, ToAnUnknownSavepointAmidAStatement) {
  MadeUpLog log;
  log.begin().map().rows({1}, false).query("ROLLBACK TO unknown").rows({2}).commit();
  EXPECT_THAT(read(log).changes, ElementsAre(HasSubstr("savepoint"), "2"));
}

TEST(Limits, OnlyTheLatestSavepointsAreRemembered) {
  constexpr std::size_t limit = Savepoints::remembered_savepoints;
  Savepoints savepoints;
  for (std::size_t i = 0; i <= 2 * limit; ++i) savepoints.set(std::to_string(i), i);
  EXPECT_EQ(savepoints.roll_back_to("0"), std::nullopt);
  EXPECT_EQ(savepoints.roll_back_to(std::to_string(limit)), limit);
}

TEST(Limits, DdlInOneTransaction) {
  MadeUpLog log;
  log.begin();
  for (int i = 0; i < 100; ++i) log.query("DROP TABLE u");
  EXPECT_EQ(read(MadeUpLog{log}.commit()).changes.size(), 100);
  EXPECT_THAT(damage_in(log.query("DROP TABLE u")), HasSubstr("over 100 DDL statements"));
}

TEST(Limits, TablesInOneStatement) {
  MadeUpLog log;
  log.begin();
  for (int id = 0; id <= 10'000; ++id) log.map(id);
  EXPECT_THAT(damage_in(log), HasSubstr("maps over 10000 tables"));
}

TEST(Statements, NoticesShareOneText) {
  MadeUpLog log;
  log.statement("DROP TABLE u, v");
  Decoder decoder{{{Coordinate{log.start}}}, {.filter = watching("*")}};
  decoder.enter_file(log.start);
  Transaction* transaction = nullptr;
  for (const std::string& event : log.events) transaction = decoder.feed(event);
  ASSERT_NE(transaction, nullptr);
  const void* first = transaction->next()->notice->statement.data();
  EXPECT_EQ(transaction->next()->notice->statement.data(), first);
}

TEST(Statements, OnlyMariadbRunsItsOwnComments) {
  const std::string sql = "DROP TABLE /*M! u, */ v";
  EXPECT_THAT(read(MadeUpLog{}.statement(sql)).changes, ElementsAre(StartsWith("d.u"), _));
  EXPECT_THAT(read(MadeUpLog{first_event_offset, "8.4.0"}.statement(sql)).changes,
              ElementsAre(StartsWith("d.v")));
}

TEST(Statements, LetterCase) {
  MadeUpLog log;
  log.statement("TRUNCATE D.É").statement("DELETE FROM D.É");
  const auto reported = ElementsAre("d.é: TRUNCATE D.É", HasSubstr("logged as a statement"));
  TableFilter filter = watching("*");
  filter.ignored_statement_tables = parse_excluded_tables("*");
  EXPECT_THAT(read(log, {}, filter).changes, IsEmpty());
  filter.may_ignore_case = true;
  EXPECT_THAT(read(log, {}, filter).changes, reported);
  filter.excluded_tables = parse_excluded_tables("É");
  EXPECT_THAT(read(log, {}, filter).changes, IsEmpty());
  filter.excluded_tables.clear();
  filter.may_ignore_case = false;
  filter.ignore_case = true;
  EXPECT_THAT(read(log, {}, filter).changes, reported);
}

}  // namespace
}  // namespace tailrace::mysql::binlog
