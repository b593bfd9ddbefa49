#include <fmt/core.h>
#include <gmock/gmock.h>

#include "connectors/storage/file_names.h"
#include "format/parquet/records.h"
#include "sinks/rig.h"

namespace tailrace {
namespace {

using parquet::sized_cell;

class ParquetFiles : public testing::Test {
 protected:
  using Records = std::vector<std::string>;

  ParquetFiles() { job.shape.format = "parquet"; }

  static RecordLayout layout_of(std::vector<parquet::Field> fields) {
    return std::make_shared<const std::vector<parquet::Field>>(std::move(fields));
  }

  [[nodiscard]] std::vector<Records> records_by_file(const RecordLayout& layout) const {
    std::vector<Records> files;
    for (const auto& [name, file] : place->visible())
      files.push_back(parquet::records_in(file, *layout));
    return files;
  }

  std::unique_ptr<Place> place = memory_place();
  Job job{*place};
  RecordLayout text = layout_of({{"a"}});
};

TEST_F(ParquetFiles, CloseNearTheirSize) {
  job.settings.file_bytes = 50'000;
  const auto run = job.start();
  for (int n = 0; n < 10'000; ++n)
    run->sink->send({.topic = "t", .value = sized_cell(fmt::format("{:020}", n)), .layout = &text});
  run->commit(1);
  Files files = place->visible();
  ASSERT_GE(files.size(), 4);
  files.erase(std::prev(files.end()));
  for (const auto& [name, file] : files) {
    EXPECT_THAT(name, testing::EndsWith("-t-1.parquet"));
    EXPECT_GT(file.size(), 50'000);
    EXPECT_LT(file.size(), 62'000);
  }
}

TEST_F(ParquetFiles, HoldBoundedRecordsForManyTopics) {
  job.settings.line_memory_bytes = 50'000;
  job.settings.staging_memory_bytes = 3 << 20;
  const auto run = job.start();
  std::map<std::string, Records> written;
  for (int n = 0; n < 3000; ++n) {
    const std::string topic = fmt::format("t{}", n % 200);
    written[topic].push_back(sized_cell(fmt::format("{:0100}", n)));
    run->sink->send({.topic = topic, .value = written[topic].back(), .layout = &text});
  }
  std::size_t staged_bytes = 0;
  for (const auto& [name, file] : place->staged()) staged_bytes += file.size();
  EXPECT_GE(staged_bytes, 300'000 - job.settings.line_memory_bytes);
  run->commit(1);
  std::map<std::string, Records> read;
  for (const auto& [name, file] : place->visible()) {
    std::ranges::copy(parquet::records_in(file, *text),
                      std::back_inserter(read[topic_in(name).value()]));
  }
  EXPECT_EQ(read, written);
}

TEST_F(ParquetFiles, EndAtOtherColumnsButTakeAnEventThatFits) {
  const RecordLayout wide = layout_of({{"b"}, {"a"}});
  const RecordLayout equal = layout_of(*wide);
  const std::string one = sized_cell("1");
  const std::string padded = parquet::null_cell + one;
  const auto run = job.start();
  run->sink->send({.topic = "t", .value = one, .is_row = false, .layout = &text});
  run->sink->send({.topic = "t", .value = one + one, .layout = &wide});
  run->sink->send({.topic = "t", .value = one, .is_row = false, .layout = &text});
  run->sink->send({.topic = "t", .value = one + one, .layout = &equal});
  run->sink->send({.topic = "t", .value = one, .layout = &text});
  run->commit(1);
  EXPECT_EQ(records_by_file(wide),
            (std::vector<Records>{{padded}, {one + one, padded, one + one}, {padded}}));
}

}  // namespace
}  // namespace tailrace
