#include <gtest/gtest.h>

#include "feed/commit_schedule.h"
#include "feed/scan/changed_keys.h"
#include "feed/scan/progress_bar.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

const Deadline start = Deadline{} + 1h;

TEST(CommitSchedule, RowsWaitForTheGapButIdleCommitsDoNot) {
  CommitSchedule schedule{{.resolved = 1s}, true, start};
  EXPECT_EQ(schedule.next_commit({}), Deadline::max());
  EXPECT_EQ(schedule.next_commit({.messages = true, .resolved = true}), start + 10s);
  schedule.note_commit({.resolved = true}, start + 2s);
  EXPECT_EQ(schedule.next_commit({.resolved = true}), start + 3s);
  EXPECT_EQ(schedule.next_commit({.progress = true}), start + 3s);
  EXPECT_EQ(schedule.next_commit({.messages = true}), start + 10s);
}

TEST(CommitSchedule, ALongTransactionIsCommittedInsideAfterASecondGap) {
  const CommitSchedule schedule{{}, true, start};
  EXPECT_FALSE(schedule.is_overdue({.messages = true}, start + 19s));
  EXPECT_TRUE(schedule.is_overdue({.messages = true}, start + 20s));
  EXPECT_FALSE(schedule.is_overdue({}, start + 20s));
}

TEST(CommitSchedule, TailNeitherCommitsNorTicksUnlessAskedToResolve) {
  const CommitSchedule schedule{{}, false, start};
  EXPECT_EQ(schedule.next_commit({.messages = true, .progress = true}), Deadline::max());
  EXPECT_FALSE(schedule.tick_period());
}

TEST(CommitSchedule, TheLongestGapDoesNotOverflow) {
  const CommitSchedule schedule{{.min_checkpoint_frequency = Duration::max()}, true, start};
  EXPECT_GT(schedule.next_commit({.messages = true}), start + 24h);
}

SchemaPtr pair_of_texts(std::vector<std::size_t> key) {
  return std::make_shared<TableSchema>(
      TableSchema{{"d", "t"}, {{"a", ColumnType::text}, {"b", ColumnType::text}}, std::move(key)});
}

std::vector<Value> row(Bytes a, Bytes b) { return {Value::of_bytes(a), Value::of_bytes(b)}; }

TEST(ChangedKeys, ComparesEachPartAsStored) {
  const SchemaPtr schema = pair_of_texts({0, 1});
  ChangedKeys keys;
  keys.add(schema, row("ab", "c"));
  EXPECT_TRUE(keys.contains(*schema, row("ab", "c")));
  EXPECT_FALSE(keys.contains(*schema, row("a", "bc")));
  EXPECT_FALSE(keys.contains(*schema, row("AB", "c")));
  EXPECT_THROW(keys.require_key_of(*pair_of_texts({1, 0})), Error);
}

TEST(ChangedKeys, FillsUpOnlyWithDistinctKeys) {
  const SchemaPtr schema = pair_of_texts({0, 1});
  const std::string long_text(1 << 20, 'x');
  ChangedKeys keys;
  for (int i = 0; i < 20; ++i) keys.add(schema, row(long_text, ""));
  EXPECT_FALSE(keys.is_full());
  for (int i = 0; i < 20; ++i) keys.add(schema, row(long_text, std::to_string(i)));
  EXPECT_TRUE(keys.is_full());
}

TEST(ProgressLine, GivesTheTimeLeftOnlyWhileTheEstimateHolds) {
  TableScan scan{.table = {"db", "t"}, .estimated_rows = 900'000, .rows = 225'000};
  EXPECT_EQ(progress_line(scan, 75'000),
            "[#####---------------] 25% db.t: 225000 of about 900000 rows, 75000 rows/s, 9s left");
  scan.estimated_rows = 0;
  EXPECT_EQ(progress_line(scan, 75'000), "db.t: 225000 rows, 75000 rows/s");
}

}  // namespace
}  // namespace tailrace
