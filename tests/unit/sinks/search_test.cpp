// Which files count as another feed's output for a new feed's tables.
#include <gmock/gmock.h>

#include "connectors/storage/output_search.h"
#include "sinks/rig.h"

namespace tailrace {
namespace {

class OutputSearch : public testing::TestWithParam<std::unique_ptr<Place> (*)()> {
 protected:
  void deliver(std::string_view topic) {
    const auto run = job.start();
    run->write(topic, "1");
    run->commit(job.checkpoint + 1, "resolved");
  }

  [[nodiscard]] std::optional<std::string> find(const TableName& table,
                                                std::size_t most_names = 2000) const {
    return find_data_file(*place->connect(), {.tables = {table}}, most_names);
  }

  static std::string file_of(const std::string& topic, int counter = 0) {
    return fmt::format("2023{:029}-0123456789abcdef-1-1-{:08x}-{}-1.csv.gz", 0, counter, topic);
  }

  std::unique_ptr<Place> place = GetParam()();
  Job job{*place};
};

INSTANTIATE_TEST_SUITE_P(Local, OutputSearch, testing::Values(local_place));
INSTANTIATE_TEST_SUITE_P(Memory, OutputSearch, testing::Values(memory_place));

TEST_P(OutputSearch, FindsATableInEachPartitionFormat) {
  for (const char* format : {"daily", "hourly", "flat"}) {
    job.notes.clear();
    job.settings.partition_format = format;
    EXPECT_FALSE(find({"shop", format}));
    deliver(format);
    EXPECT_THAT(find({"shop", format}), testing::Optional(testing::HasSubstr(format)));
  }
}

TEST_P(OutputSearch, AFullNameMustHaveTheSameDatabase) {
  deliver("shop.dogs");
  EXPECT_TRUE(find({"shop", "dogs"}));
  EXPECT_FALSE(find({"zoo", "dogs"}));
  EXPECT_TRUE(find({"shop", std::string{NewFeed::any_name}}));
}

TEST_P(OutputSearch, NamesAreComparedWholeHoweverTheyAreEscaped) {
  const std::string long_name(64, '/');
  for (const std::string& table : {std::string{"a-1"}, std::string{"-"}, long_name}) {
    deliver(table);
    EXPECT_TRUE(find({"shop", table})) << table;
  }
  for (const std::string& table : {std::string{"a"}, std::string{"1"}, long_name.substr(1)}) {
    EXPECT_FALSE(find({"shop", table})) << table;
  }
}

TEST_P(OutputSearch, AStagedFileCountsForItsOwnTable) {
  job.watcher = [](std::string_view step) {
    if (step == "before publish") throw TransientError{"killed"};
  };
  EXPECT_THROW(deliver("hot-dogs"), TransientError);
  ASSERT_THAT(place->visible(), testing::IsEmpty());
  EXPECT_THAT(find({"shop", "hot-dogs"}), testing::Optional(testing::HasSubstr("staged")));
  EXPECT_FALSE(find({"shop", "dogs"}));
}

TEST_P(OutputSearch, OtherFilesAndTheFeedsOfOtherFoldersDoNotCount) {
  place->add("2023-11-27/dogs.ndjson", "");
  place->add("2023-11-27-a-b-c-dogs-1.ndjson", "");
  place->add("2023/" + file_of("dogs"), "");
  place->add("old/2023-11-27/" + file_of("dogs"), "");
  EXPECT_FALSE(find({"shop", "dogs"}));
}

TEST_P(OutputSearch, OnlyNamesThatAFeedCouldGiveCountTowardsTheBound) {
  for (int i = 0; i < 2000; ++i) place->add(fmt::format("photo-{}.jpg", i), "");
  EXPECT_FALSE(find({"shop", "dogs"}));
  for (int i = 0; i < 2000; ++i) place->add("2023-11-27/" + file_of("cats", i), "");
  EXPECT_THAT(
      [&] {
        std::ignore = find({"shop", "dogs"});
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("too many files")));
  place->add("2023-11-28/" + file_of("dogs"), "");
  EXPECT_TRUE(find({"shop", "dogs"})) << "the latest partition comes first";
}

TEST_P(OutputSearch, TheLatestNameMayBeAMarkerInALaterPartition) {
  deliver("dogs");
  job.start()->commit(5, "resolved");
  EXPECT_EQ(latest_name_time(*place->connect(), {.tables = {{"shop", "dogs"}}}), Job::clock_at(5));
  EXPECT_EQ(latest_name_time(*place->connect(), {.tables = {{"shop", "cats"}}}), Timestamp{});
}

TEST(LocalOutputSearch, AStagedFileThatNamesNoTopicMayBeOfAnyTable) {
  const auto place = local_place();
  const NewFeed feed{.tables = {{"shop", "dogs"}}};
  place->add(".tailrace-probe.tmp", "");
  EXPECT_FALSE(find_data_file(*place->connect(), feed));
  place->add(".tailrace-0000000000000abc-1-0123456789abcdef.tmp", "");
  EXPECT_TRUE(find_data_file(*place->connect(), feed));
}

}  // namespace
}  // namespace tailrace
