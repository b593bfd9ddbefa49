#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <zlib.h>
#include <zstd.h>

#include <random>

#include "connectors/storage/file_names.h"
#include "feed/sink_type.h"
#include "sinks/rig.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::ThrowsMessage;

TEST(EscapeTopic, LeavesOrdinaryNamesAlone) {
  for (const std::string& topic : {std::string{"shop.office_dogs"}, std::string{"a-b c+d=e&f?#$.."},
                                   std::string{"заказы犬🐕"}, std::string(150, 'x')}) {
    EXPECT_EQ(escape_topic(topic), topic);
  }
}

TEST(EscapeTopic, EscapesWhatANameCannotHold) {
  EXPECT_EQ(escape_topic("../a\\b"), "..%2Fa%5Cb");
  EXPECT_EQ(escape_topic("a%2Fb"), "a%252Fb");
  EXPECT_EQ(escape_topic({"\0\t\n\x7f", 4}), "%00%09%0A%7F");
  EXPECT_EQ(escape_topic("caf\xe9 \xe7\x8a"), "caf%E9 %E7%8A");
}

TEST(EscapeTopic, CutsLongNamesBetweenCharactersAndKeepsThemApart) {
  std::string dogs = "x";
  for (int i = 0; i < 63; ++i) dogs += "犬";
  const std::string escaped = escape_topic(dogs + "a");
  EXPECT_EQ(escaped.substr(0, 130), dogs.substr(0, 130));
  EXPECT_THAT(escaped.substr(130), MatchesRegex("%~[0-9a-f]{16}"));
  EXPECT_NE(escaped, escape_topic(dogs + "b"));
  EXPECT_NE(escaped, escape_topic(escaped));
}

TEST(FileNames, TheLongestFitsAFileSystem) {
  FileNames names{"flat", ".ndjson.zst", UINT64_MAX};
  names.follow(Job::clock_at(0));
  EXPECT_LE(names.next_data_name(std::string(150, 'x'), UINT32_MAX).size(), 255);
}

// Both read one member or frame only, and expect it to be the whole file.
std::string gunzip(std::string packed) {
  std::string text(8 << 20, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(text.size())};
  inflateInit2(&stream, MAX_WBITS + 16);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0);
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return text;
}

std::string unzstd(std::string packed) {
  EXPECT_EQ(ZSTD_findFrameCompressedSize(packed.data(), packed.size()), packed.size());
  std::string text(8 << 20, '\0');
  text.resize(ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()));
  return text;
}

void check_compression(Compression compression, const char* extension,
                       std::string (*unpack)(std::string)) {
  constexpr std::size_t file_bytes = 300'000;
  const auto place = local_place();
  Job job{*place};
  job.settings.file_bytes = file_bytes;
  job.settings.compression = compression;
  job.shape.format = "csv";
  const auto run = job.start();
  std::string written;
  std::mt19937_64 random{1};
  for (int n = 0; n < 40'000; ++n) {
    const std::size_t padding = n == 100 ? 3 << 20 : 40;
    const std::string line = fmt::format("{},{},{}", n, random(), std::string(padding, 'x'));
    run->write("t", line);
    written += line + "\n";
  }
  run->commit(1);

  const Files files = place->visible();
  ASSERT_GE(files.size(), 2);
  std::string read;
  for (const auto& [name, packed] : files) {
    EXPECT_THAT(name, EndsWith(extension));
    EXPECT_LT(packed.size(), file_bytes * 9 / 8);
    EXPECT_TRUE(packed.size() > file_bytes || name == files.rbegin()->first) << packed.size();
    read += unpack(packed);
  }
  EXPECT_TRUE(read == written);
}

TEST(Compression, GzipIsOneMemberSizedAfterCompression) {
  check_compression(Compression::gzip, "-t-1.csv.gz", gunzip);
}

TEST(Compression, ZstdIsOneFrameSizedAfterCompression) {
  check_compression(Compression::zstd, "-t-1.csv.zst", unzstd);
}

TEST(LocalFolder, StagesManyFilesWithFewDescriptors) {
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit few{.rlim_cur = 32, .rlim_max = before.rlim_max};
  const auto place = local_place();
  Job job{*place};
  job.settings.line_memory_bytes = 100;
  const auto run = job.start();
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  EXPECT_NO_THROW({
    for (int n = 0; n < 1500; ++n) run->write(std::to_string(n % 500), "line");
    run->commit(1);
  });
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_THAT(place->visible(), testing::SizeIs(500));
  EXPECT_THAT(place->visible(), testing::Each(testing::Pair(testing::_, "line\nline\nline\n")));
}

TEST(LocalFolder, WritesAgainWhatWasRemovedBeforeTheCommit) {
  const auto place = local_place();
  Job job{*place};
  const auto run = job.start();
  run->write("t", std::string(1 << 20, 'x'));
  place->lose_staged();
  run->write("t", "more");
  EXPECT_THROW(run->commit(1), TransientError);
  EXPECT_EQ(job.checkpoint, 0);
}

void probe_folder(const std::string& folder) {
  plan_feed(parse_sink_address("file://" + folder), {}).sink.open({})->probe();
}

TEST(LocalFolder, ProbeMakesTheFolderAndLeavesItEmpty) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path / "a/b";
  probe_folder(folder);
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST(LocalFolder, ProbeNamesAFileThatIsInTheWay) {
  const ScratchFolder scratch;
  const std::string file = scratch.write("a", "");
  EXPECT_THAT([&] { probe_folder(file + "/b"); },
              ThrowsMessage<Error>(HasSubstr(file + " is not a folder")));
}

}  // namespace
}  // namespace tailrace
