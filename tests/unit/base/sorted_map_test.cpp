#include "base/sorted/sorted_map.h"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "scratch_folder.h"

namespace tailrace::sorted {
namespace {

namespace fs = std::filesystem;
using Model = std::map<std::string, std::string>;

// So small that a few hundred writes make flushes and merges.
constexpr SortedMap::Limits small{.memtable_bytes = 8 << 10, .least_run_bytes = 256};

Model read_all(SortedMap& map, Bytes prefix = {}, Bytes from = {}) {
  Model found;
  map.scan(prefix, from, [&](Bytes key, Bytes value) {
    EXPECT_TRUE(found.empty() || found.rbegin()->first < key);
    found.emplace(key, value);
    return true;
  });
  return found;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& file : fs::directory_iterator{folder})
    names.push_back(file.path().filename());
  return names;
}

// Some share a start that is longer than what the memtable compares first, or differ only in size.
std::string some_key(std::mt19937& random) {
  std::string key(random() % 2 * 20, 'k');
  for (std::size_t left = random() % 5; left != 0; --left) key += "\0a\xff"[random() % 3];
  return random() % 200 == 0 ? key + std::string(6000, 'z') : key;
}

TEST(SortedMap, EqualsAModelAndGoesBackToItsStoredListAfterACrash) {
  for (std::uint32_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(testing::Message{} << "seed " << seed);
    std::mt19937 random{seed};
    const ScratchFolder folder;
    Model model;
    Model stored_model;
    std::vector<RunFile> stored;
    std::uint64_t epoch = 1;
    std::optional<SortedMap> map{std::in_place, folder.path, epoch, stored, small};
    for (int step = 0; step < 6000; ++step) {
      const std::string key = some_key(random);
      const std::size_t choice = random() % 1000;
      if (choice < 600) {
        model[key] = std::to_string(step).append(random() % 3 * 150, 'v').substr(random() % 2);
        map->put(key, model[key]);
      } else if (choice < 800) {
        model.erase(key);
        map->erase(key);
      } else if (choice < 960) {
        ASSERT_EQ(map->find(key),
                  model.contains(key) ? std::optional<Bytes>{model[key]} : std::nullopt);
      } else if (choice < 975) {
        const std::string from = some_key(random);
        Model wanted = model;
        std::erase_if(
            wanted, [&](auto& each) { return !each.first.starts_with(key) || each.first < from; });
        ASSERT_EQ(read_all(*map, key, from), wanted);
      } else if (choice < 995) {
        stored = map->sync();
        stored_model = model;
        map->release();
      } else if (choice < 996) {
        model.clear();
        map->clear();
      } else {
        if (random() % 2 == 0) std::ignore = map->sync();  // The crash comes before it is stored.
        map.emplace(folder.path, ++epoch, stored, small);
        model = stored_model;
        ASSERT_EQ(read_all(*map), model);
      }
    }
    ASSERT_EQ(read_all(*map), model);
  }
}

TEST(SortedMap, FindsEachKeyOfARunWithManyLevels) {
  const ScratchFolder folder;
  const auto key_of = [](int i) { return std::string(700, 'k') + std::to_string(10000 + i); };
  SortedMap map{folder.path, 1, {}, {}};
  for (int i = 0; i < 2000; i += 2) map.put(key_of(i), "v");
  ASSERT_EQ(map.sync().size(), 1);
  for (int i = -1; i <= 2000; ++i)
    ASSERT_EQ(map.find(key_of(i)).has_value(), i % 2 == 0 && i < 2000) << i;
}

TEST(SortedMap, ManyCommitsLeaveFewFilesAndNoDeadEntries) {
  const ScratchFolder folder;
  SortedMap map{folder.path, 1, {}, small};
  map.keep_only([](Bytes key) { return key != "unwanted"; });
  map.put("unwanted", "value");
  std::vector<RunFile> files;
  for (int i = 0; i < 1000; ++i) {
    map.put(std::to_string(i), std::string(100, 'v'));
    map.erase(std::to_string(i - 1));
    files = map.sync();
    map.release();
  }
  EXPECT_THAT(read_all(map), testing::ElementsAre(testing::Key("999")));
  std::uint64_t bytes = 0;
  for (const RunFile& file : files) bytes += file.bytes;
  EXPECT_LT(bytes, 2000);
  EXPECT_EQ(names_in(folder.path).size(), files.size());
}

TEST(SortedMap, AnOwnerThatHasBeenSucceededDeletesNothing) {
  const ScratchFolder folder;
  SortedMap first{folder.path, 1, {}, {}};
  first.put("key", "value");
  const std::vector<RunFile> files = first.sync();

  // It has started anew, as it missed a file that its successor had merged. Its list is refused.
  SortedMap stale{folder.path, 2, {}, {}};
  stale.put("other", "value");
  std::ignore = stale.sync();

  SortedMap successor{folder.path, 3, files, {}};
  EXPECT_EQ(read_all(successor), (Model{{"key", "value"}}));
  EXPECT_EQ(successor.sync(), files);
  successor.release();
  EXPECT_THAT(names_in(folder.path), testing::ElementsAre(files[0].name));
}

TEST(SortedMap, SmallWritesThatMakeMuchObsoleteFreeItAfterARestartToo) {
  const ScratchFolder folder;
  const auto key_of = [](int i) { return std::to_string(1000 + i); };
  std::optional<SortedMap> map{std::in_place, folder.path, 1, std::vector<RunFile>{},
                               SortedMap::Limits{}};
  for (int i = 0; i < 1000; ++i) map->put(key_of(i), std::string(1000, 'v'));
  std::vector<RunFile> files = map->sync();
  EXPECT_NEAR(map->bytes_between(key_of(100), key_of(400)), 300'000, 15'000);
  for (const int first : {0, 400}) {
    EXPECT_GT(files.at(0).bytes, 1'000'000);
    map.emplace(folder.path, 2 + first, files, SortedMap::Limits{});
    for (int i = first; i < first + 400; ++i) map->erase(key_of(i));
    map->note_obsolete(400'000);
    files = map->sync();
  }
  ASSERT_EQ(files.size(), 1);
  EXPECT_LT(files[0].bytes, 220'000);
  EXPECT_EQ(read_all(*map).size(), 200);
}

TEST(SortedMap, ADamagedByteIsNeverReadAsData) {
  const ScratchFolder folder;
  const auto write = [&] {
    SortedMap map{folder.path, 1, {}, {}};
    for (int i = 0; i < 100; ++i) map.put(std::to_string(i), std::string(100, 'v'));
    return map.sync();
  };
  const auto read = [&](const std::vector<RunFile>& files) {
    SortedMap map{folder.path, 1, files, {}};
    return read_all(map);
  };
  const std::vector<RunFile> whole = write();
  EXPECT_EQ(read(whole).size(), 100);
  for (std::uint64_t from_end = 1; from_end <= whole[0].bytes; from_end += 1 + from_end / 16) {
    const std::vector<RunFile> files = write();
    std::fstream file{folder.path / files[0].name};
    const int byte = file.seekg(-std::streamoff(from_end), std::ios::end).get();
    file.seekp(-std::streamoff(from_end), std::ios::end).put(static_cast<char>(~byte)).flush();
    EXPECT_THROW(read(files), Damaged) << from_end;
  }
  fs::resize_file(folder.path / whole[0].name, whole[0].bytes - 1);
  EXPECT_THROW(read(whole), Damaged);
  fs::remove(folder.path / whole[0].name);
  EXPECT_THROW(read(whole), Damaged);
}

}  // namespace
}  // namespace tailrace::sorted
