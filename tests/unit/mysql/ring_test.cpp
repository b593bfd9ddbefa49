#include "connectors/mysql/source/shared/ring.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "connectors/mysql/source/shared/ring_events.h"
#include "connectors/mysql/source/shared/ring_writer.h"
#include "mysql/made_up_log.h"

namespace tailrace::mysql {
namespace {

using binlog::MadeUpLog;
using Random = std::mt19937;
using State = Stream::Step::State;

constexpr std::size_t capacity_bytes = 16 << 10;
constexpr std::size_t mark_gap_bytes = 512;
constexpr Ring::Limits paced{.capacity_bytes = capacity_bytes, .lead_bytes = capacity_bytes / 8};
// For a writer on the readers' thread.
constexpr Ring::Limits unpaced{.capacity_bytes = capacity_bytes,
                               .lead_bytes = SIZE_MAX,
                               .idle_bytes = capacity_bytes / 4,
                               .keep_time = {}};

// Rows with the ids 0, 1, 2 and so on, in groups from one row to several times the ring.
struct History {
  explicit History(unsigned seed) {
    Random random{seed};
    for (int group = 0; group < 400; ++group) {
      first_event[log.end().offset] = log.events.size();
      log.begin(random() % 3);
      for (unsigned left = random() % 50 == 0 ? 400 : 1 + random() % 3; left > 0; --left) {
        std::vector<int> some(random() % 500 == 0 ? capacity_bytes / 2 : 1 + random() % 4);
        std::iota(some.begin(), some.end(), static_cast<int>(ids.size()));
        ids.insert(ids.end(), some.begin(), some.end());
        log.insert(some);
      }
      log.commit();
    }
    first_event[log.end().offset] = log.events.size();
    const std::string body = MadeUpLog::le(log.start.offset, 8) + log.start.file;
    rotate = MadeUpLog::le(0, 4) + static_cast<char>(binlog::EventType::rotate) +
             MadeUpLog::le(1, 4) + MadeUpLog::le(binlog::header_bytes + body.size(), 4) +
             MadeUpLog::le(0, 6) + body;
  }

  MadeUpLog log;
  std::string rotate;
  std::vector<int> ids;
  std::map<std::uint64_t, std::size_t> first_event;  // By the offset of a boundary.
};

// Reads the ring where it can, and the history itself in place of a dump.
class Job {
 public:
  Job(const History& history, std::shared_ptr<Ring> ring, CoordinateMode mode)
      : history_{history},
        ring_{std::move(ring)},
        mode_{mode},
        decoder_{
            {{mode == CoordinateMode::file ? Coordinate{history.log.start} : Coordinate{GtidSet{}}},
             GtidSet{}},
            {.filter = {.tables = parse_tables("*", "d")}}} {
    decoder_.enter_dump(history.log.start, history.log.events.front());
  }

  [[nodiscard]] bool is_done() const { return ids.size() >= history_.ids.size(); }

  // A dump cannot bring what the server has yet to log.
  [[nodiscard]] bool can_step(std::size_t logged) const { return events_ || next_event_ < logged; }

  bool join(Duration patience = {}) {
    if (events_ || decoder_.in_group()) return false;
    const Coordinate from = *decoder_.streamed().in(mode_);
    events_ = RingEvents::open(ring_, from, history_.log.end(), patience, {});
    if (!events_) return false;
    EXPECT_EQ(events_->gtids(), *decoder_.streamed().gtids());
    std::ignore = decoder_.leave_dump();
    ++joins;
    return true;
  }

  void step(Deadline deadline = {}) {
    if (!events_) return take(decoder_.feed(history_.log.events.at(next_event_++)));
    const Stream::Step step = events_->feed(decoder_, deadline);
    take(step.transaction);
    if (step.state != State::ended) return;
    events_.reset();
    const FileCoordinate from = decoder_.leave_dump();
    decoder_.enter_dump(from, history_.log.events.front());
    next_event_ = history_.first_event.at(from.offset);
    ++falls;
  }

  std::vector<int> ids;
  int joins = 0;
  int falls = 0;

 private:
  void take(Transaction* transaction) {
    while (const Change* change = transaction != nullptr ? transaction->next() : nullptr) {
      ids.push_back(static_cast<int>(change->after[0].as_int()));
    }
  }

  const History& history_;
  std::shared_ptr<Ring> ring_;
  CoordinateMode mode_;
  binlog::Decoder decoder_;
  std::unique_ptr<RingEvents> events_;
  std::size_t next_event_ = 1;
};

class Writer {
 public:
  Writer(const History& history, Ring& ring)
      : events_{history.log.events}, writer_{ring, history.log.start, mark_gap_bytes} {
    writer_.add(history.rotate);
    write(2);
  }

  void write(std::size_t count) {
    for (; count > 0 && next_ < events_.size(); --count) writer_.add(events_[next_++]);
    if (writer_.has_unpublished()) writer_.publish();
  }

  [[nodiscard]] std::size_t written() const { return next_; }

 private:
  const std::vector<std::string>& events_;
  RingWriter writer_;
  std::size_t next_ = 0;
};

class SeededRing : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Seeds, SeededRing, testing::Range(0U, 8U));

TEST_P(SeededRing, ReadersThatFallOffAndRejoinGetEachRowOnce) {
  const History history{GetParam()};
  Random random{GetParam()};
  const auto ring = std::make_shared<Ring>(unpaced);
  Writer writer{history, *ring};
  Job by_file{history, ring, CoordinateMode::file};
  Job by_gtid{history, ring, CoordinateMode::gtid};
  for (Job* job : {&by_file, &by_gtid}) job->step();

  while (!by_file.is_done() || !by_gtid.is_done()) {
    writer.write(random() % (random() % 20 == 0 ? 1500 : 20));
    if (random() % 10 == 0) ring->shrink();
    for (Job* job : {&by_file, &by_gtid}) {
      for (unsigned left = random() % 400; left > 0 && !job->is_done(); --left) {
        if (random() % 4 == 0) job->join();
        if (job->can_step(writer.written())) job->step();
      }
    }
  }
  for (const Job* job : {&by_file, &by_gtid}) {
    EXPECT_EQ(job->ids, history.ids);
    EXPECT_GT(job->falls, 0);
    EXPECT_GT(job->joins, 1);
  }
}

TEST_P(SeededRing, TheWriterWaitsForTheForemostReaderAndForNoOther) {
  const History history{GetParam()};
  const auto ring = std::make_shared<Ring>(paced);
  Writer writer{history, *ring};
  Job moving{history, ring, CoordinateMode::gtid};
  Job stalled{history, ring, CoordinateMode::file};
  for (Job* job : {&moving, &stalled}) {
    job->step();
    ASSERT_TRUE(job->join());
  }
  {
    const std::jthread writing{[&] { writer.write(SIZE_MAX); }};
    while (!moving.is_done()) moving.step(Deadline::max());
  }
  while (!stalled.is_done()) stalled.step();
  EXPECT_EQ(moving.ids, history.ids);
  EXPECT_EQ(stalled.ids, history.ids);
  EXPECT_EQ(std::pair(moving.falls, stalled.falls), std::pair(0, 1));
}

TEST(Ring, AReaderThatWaitsToEnterDrawsTheWriterPastAStalledOne) {
  const History history{1};
  const auto ring = std::make_shared<Ring>(paced);
  Writer writer{history, *ring};
  Job stalled{history, ring, CoordinateMode::file};
  stalled.step();
  ASSERT_TRUE(stalled.join());
  Job ahead{history, ring, CoordinateMode::file};
  while (!ahead.is_done()) ahead.step();
  const std::jthread writing{[&] { writer.write(SIZE_MAX); }};
  EXPECT_TRUE(ahead.join(std::chrono::minutes{1}));
}

class SmallRing : public testing::Test {
 protected:
  std::unique_ptr<RingEvents> open(const Coordinate& from) {
    return RingEvents::open(ring, from, history.log.end(), {}, {});
  }

  History history{2};
  std::shared_ptr<Ring> ring = std::make_shared<Ring>(unpaced);
  Writer writer{history, *ring};
};

TEST_F(SmallRing, IsEnteredOnlyAtABoundary) {
  writer.write(20);
  const std::uint64_t second = std::next(history.first_event.begin())->first;
  const auto at = [&](std::uint64_t offset) {
    return Coordinate{{history.log.start.file, offset}};
  };
  EXPECT_TRUE(open(Coordinate{history.log.start}));
  EXPECT_TRUE(open(at(second)));
  EXPECT_FALSE(open(at(second - 1)));
  EXPECT_FALSE(open(at(second + history.log.events[history.first_event[second]].size())));
}

TEST_F(SmallRing, IsNotEnteredWhileATransactionOfTheSetMayFollow) {
  writer.write(20);
  const std::uint64_t second = std::next(history.first_event.begin())->first;
  GtidSet set = open(Coordinate{{history.log.start.file, second}})->gtids().value();
  EXPECT_TRUE(open(Coordinate{set}));
  set.add(MariadbGtid{.domain = 7, .server_id = 1, .sequence = 1});
  EXPECT_FALSE(open(Coordinate{set}));
}

TEST_F(SmallRing, ShrinksOnceAllHaveReadButKeepsItsHead) {
  writer.write(SIZE_MAX);
  const auto oldest = std::ranges::find_if(history.first_event, [&](const auto& boundary) {
    return open(Coordinate{{history.log.start.file, boundary.first}}) != nullptr;
  });
  const Coordinate tail{{history.log.start.file, oldest->first}};
  auto reader = open(tail);
  ring->shrink();
  EXPECT_TRUE(open(tail));
  reader.reset();
  EXPECT_TRUE(ring->shrink());
  EXPECT_FALSE(open(tail));
  EXPECT_TRUE(open(Coordinate{history.log.end()}));
}

TEST_F(SmallRing, ACutReachesReadersAfterWhatCameBeforeIt) {
  Job job{history, ring, CoordinateMode::file};
  job.step();
  ASSERT_TRUE(job.join());
  writer.write(20);
  ring->close({.cut = TransientError{"cut"}});
  EXPECT_THROW(for (;;) job.step(), TransientError);
  EXPECT_FALSE(job.ids.empty());
}

}  // namespace
}  // namespace tailrace::mysql
