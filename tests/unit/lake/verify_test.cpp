#include <gmock/gmock.h>

#include <map>
#include <random>

#include "copy/verify/lake/record_shape.h"
#include "copy/verify/lake/row_log.h"

namespace tailrace::migrate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct LakeComparison : testing::Test {
  std::vector<std::string> differences(RowLog* undone = nullptr) {
    std::vector<std::string> found;
    const auto note = [&](const RowDifference& row) {
      found.push_back(std::string{row.kind} + " " + std::string{row.key} +
                      (row.rows == 0 ? "" : " x" + std::to_string(row.rows)));
    };
    totals = RowComparison{&lake, &source, undone, has_key, note, memory_bytes}.run();
    std::ranges::sort(found);
    return found;
  }

  bool was_ever_equal() {
    differences();
    return source.has_had_drift(source.drift() - totals.surplus);
  }

  RowLog lake;
  RowLog source;
  bool has_key = true;
  std::size_t memory_bytes = 1 << 20;
  RowComparison::Totals totals;
};

TEST_F(LakeComparison, AStateBeforeALateChangeDoesNotCount) {
  lake.state("a", 1);
  source.state("a", 1);
  source.begin_transaction();
  source.add("b", 2);
  EXPECT_TRUE(was_ever_equal());
  source.forget_past();
  EXPECT_FALSE(was_ever_equal());
  source.begin_transaction();
  source.remove("b", 2);
  source.begin_transaction();
  source.add("c", 4);
  EXPECT_TRUE(was_ever_equal());
}

TEST_F(LakeComparison, NamesEachKindOfDifference) {
  for (const char* key : {"same", "changed", "missing", "twice"}) source.state(key, 1);
  for (const char* key : {"same", "extra", "twice", "twice"}) lake.state(key, 1);
  lake.state("changed", 2);
  EXPECT_THAT(differences(),
              ElementsAre("changed changed", "extra extra", "extra twice", "missing missing"));
  EXPECT_EQ(totals.source_rows, 4U);
}

TEST_F(LakeComparison, AScanMayRestateWhatTheLogHasChanged) {
  source.begin_transaction();
  source.remove("a", 10);
  source.add("a", 200);
  source.remove("b", 3000);
  source.state("a", 200);
  lake.state("a", 200);
  EXPECT_THAT(differences(), IsEmpty());
}

TEST_F(LakeComparison, RowsWithoutAKeyAreCounted) {
  has_key = false;
  for (const char* row : {"a", "a", "a", "b"}) source.state(row, *row);
  for (const char* row : {"a", "b", "b"}) lake.state(row, *row);
  EXPECT_THAT(differences(), ElementsAre("extra b x1", "missing a x2"));
}

TEST_F(LakeComparison, AStateInsideATransactionIsNotEqual) {
  source.state("a", 10);
  source.state("b", 200);
  source.begin_transaction();
  source.remove("a", 10);
  source.remove("b", 200);
  lake.state("b", 200);
  EXPECT_FALSE(was_ever_equal());
  lake.state("a", 10);
  EXPECT_TRUE(was_ever_equal());
}

TEST_F(LakeComparison, RowsOfDifferentInstantsAreNotEqual) {
  for (const auto& [key, hash] : {std::pair{"a", 10}, {"b", 200}}) {
    source.begin_transaction();
    source.add(key, hash);
  }
  lake.state("b", 200);
  EXPECT_FALSE(was_ever_equal());
}

// Against a model, with so little memory that the keys are split more than once.
TEST_F(LakeComparison, FindsOneLostRowAtAnyInstantOfRandomWrites) {
  const unsigned seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(testing::Message{} << "--gtest_random_seed=" << seed);
  std::mt19937_64 random{seed};
  for (int trial = 0; trial < 8; ++trial) {
    has_key = trial % 2 == 0;
    memory_bytes = trial < 4 ? 1 << 20 : 1000;
    source = {};
    RowLog undone;
    std::multimap<std::string, RowHash> rows;
    const auto new_row = [&] {
      std::string key;
      do key = std::to_string(random() % (has_key ? 4000 : 900));
      while (has_key && rows.contains(key));
      return *rows.emplace(key, has_key ? random() : std::hash<std::string>{}(key));
    };
    const auto write = [&](const std::vector<RowLog*>& logs) {
      const auto old = std::next(rows.begin(), static_cast<std::ptrdiff_t>(random() % 20));
      for (RowLog* log : logs) log->begin_transaction();
      for (RowLog* log : logs) log->remove(old->first, old->second);
      const auto [key, hash] =
          has_key && random() % 2 == 0 ? decltype(new_row()){old->first, random()} : new_row();
      if (rows.count(key) == 1 && key == old->first) rows.emplace(key, hash);
      rows.erase(old);
      for (RowLog* log : logs) log->add(key, hash);
    };
    for (int i = 0; i < 2000; ++i) std::apply(std::bind_front(&RowLog::state, &source), new_row());
    for (int i = 0; i < 50; ++i) write({&source});
    const auto snapshot = rows;
    for (int i = 0; i < 50; ++i) write({&source, &undone});

    lake = {};
    const auto& [lost, lost_hash] = *snapshot.begin();
    for (const auto& [key, hash] : snapshot) {
      if (&key != &lost) lake.state(key, hash);
    }
    EXPECT_FALSE(was_ever_equal());
    EXPECT_THAT(differences(&undone), ElementsAre("missing " + lost + (has_key ? "" : " x1")));
    lake.state(lost, lost_hash);
    EXPECT_THAT(differences(&undone), IsEmpty());
    EXPECT_TRUE(was_ever_equal());
    EXPECT_GT(totals.differences, 0U);
    EXPECT_TRUE(totals.surplus == undone.drift());
  }
}

using parquet::Type;

TEST(LakeRecords, TheOrderOfColumnsDoesNotCountButTheirValuesDo) {
  const Hmac hmac{"key"};
  const lake::Layout source{{{"a", Type::int64, 0, 0, 1}, {"b", Type::int64, 0, 0, 2}}, {2}};
  const lake::Layout turned{{source.fields[1], source.fields[0]}};
  const auto hashed = [&](const lake::Layout& given, std::int64_t first, std::int64_t second) {
    Buffer record;
    parquet::append_number_cell(record, first);
    parquet::append_number_cell(record, second);
    RecordHasher hasher{source, given, hmac};
    const auto [key, hash] = hasher.of(record.view());
    return std::pair{shown_key(source, key), static_cast<std::uint64_t>(hash)};
  };
  EXPECT_EQ(misfit_of(source, turned), "");
  EXPECT_EQ(hashed(source, 1, 2), hashed(turned, 2, 1));
  EXPECT_EQ(hashed(source, 1, 2).first, "[2]");
  EXPECT_NE(hashed(source, 1, 2).second, hashed(turned, 1, 2).second);
}

TEST(LakeRecords, EachMisfitIsNamed) {
  EXPECT_EQ(misfit_of({{{"a", Type::int32}, {"b", Type::decimal, 9, 2}}},
                      {{{"b", Type::decimal, 9, 3}, {"c", Type::string}}}),
            "lacks the column a, has the column b as decimal(9, 3) and not as decimal(9, 2), "
            "has an extra column c");
}

TEST(LakeRecords, KeysAreShownAsValues) {
  lake::Layout layout;
  Buffer key;
  const auto add = [&](Type type, auto value, unsigned scale = 0) {
    layout.fields.push_back(
        {std::to_string(layout.fields.size()), type, 9, scale, ++layout.last_id});
    if constexpr (std::is_same_v<decltype(value), const char*>) {
      parquet::append_sized_cell(key, value);
    } else {
      parquet::append_number_cell(key, value);
    }
  };
  add(Type::string, "secret");
  add(Type::decimal, parquet::Int128{-5}, 2);
  add(Type::date, std::int64_t{-1});
  add(Type::timestamptz, std::int64_t{-500'000});
  add(Type::timestamp, INT64_MIN);
  add(Type::float32, double{0.1F});
  add(Type::binary, "\x01\xff");
  add(Type::string, "\"");
  EXPECT_EQ(shown_key(layout, key.view(), {"0"}),
            R"(["redacted", -0.05, "1969-12-31", "1969-12-31T23:59:59.5Z", )"
            R"(-9223372036854775808, 0.1, "\\x01ff", "\""])");
}

}  // namespace
}  // namespace tailrace::migrate
