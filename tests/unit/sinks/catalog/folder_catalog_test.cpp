#include "lake/catalog/folder_catalog.h"

#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>
#include <set>
#include <thread>

#include "base/io/compressor.h"
#include "base/text/utf8.h"
#include "lake/catalog/store_files.h"
#include "refusal.h"
#include "sinks/catalog/commits.h"
#include "sinks/rig.h"

namespace tailrace::lake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

const TableName dogs{"db", "dogs"};
const std::string in_metadata = "db/dogs/metadata/";
const boost::json::object keeps_one_old{{"write.metadata.delete-after-commit.enabled", "true"},
                                        {"write.metadata.previous-versions-max", "1"}};

class FolderCatalogTest : public testing::TestWithParam<std::unique_ptr<Place> (*)()> {
 protected:
  // Runs `action` once, when `ours` comes to that step.
  void at(const std::string& step, const std::function<void()>& action) {
    watcher = [step, action, is_done = false](std::string_view now) mutable {
      if (now == step && !std::exchange(is_done, true)) action();
    };
  }

  void others_commit(int times) {
    for (int i = 0; i < times; ++i) {
      const LoadedTable table = other->load(dogs).value();
      const auto id = table.metadata.at("last-sequence-number").as_int64() + 10;
      ASSERT_TRUE(other->commit(table, {}, new_snapshot(id)));
    }
  }

  void drop() {
    for (const auto& [name, contents] : place->visible()) place->remove(name);
  }

  boost::json::value current() { return other->load(dogs).value().metadata["current-snapshot-id"]; }
  std::string hint() { return place->visible()[in_metadata + "version-hint.text"]; }

  std::unique_ptr<Place> place = GetParam()();
  Watcher watcher = [](std::string_view) {};
  std::unique_ptr<Catalog> ours =
      make_folder_catalog(std::make_unique<WatchedStore>(place->connect(), watcher), "x://l", {});
  std::unique_ptr<Catalog> other = make_folder_catalog(place->connect(), "x://l", {});
  LoadedTable base = ours->create(dogs, one_column(), keeps_one_old);
};

INSTANTIATE_TEST_SUITE_P(Stores, FolderCatalogTest, testing::Values(local_place, memory_place));

TEST_P(FolderCatalogTest, KeepsHadoopsLayoutAndOnlyTheNewestFiles) {
  EXPECT_EQ(base.metadata["location"], "x://l/db/dogs");
  EXPECT_FALSE(ours->load({"db", "dog"}));
  others_commit(10);
  EXPECT_EQ(ours->create(dogs, one_column(), {}).metadata_location,
            "x://l/db/dogs/metadata/v11.metadata.json");
  EXPECT_EQ(hint(), "11");
  EXPECT_THAT(place->visible(), ElementsAre(Key(in_metadata + "v10.metadata.json"),
                                            Key(in_metadata + "v11.metadata.json"),
                                            Key(in_metadata + "version-hint.text")));
  EXPECT_THAT(place->staged(), ElementsAre());
}

TEST_P(FolderCatalogTest, ACommitSurvivesAPowerCut) {
  ASSERT_TRUE(ours->commit(base, {}, new_snapshot(1)));
  place->cut_power();
  EXPECT_EQ(current(), 1);
}

TEST_P(FolderCatalogTest, OfTwoCommitsOneWins) {
  at("before put", [&] { others_commit(1); });
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(1)));
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(11)));
  EXPECT_EQ(current(), 10);
}

TEST_P(FolderCatalogTest, AWriterThatSleptUntilItsVersionWasDeletedLoses) {
  tailrace::Files before;
  at("before put", [&] {
    others_commit(5);
    before = place->visible();
  });
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(1)));
  EXPECT_EQ(place->visible(), before);
}

TEST_P(FolderCatalogTest, AWriterThatWasOvertakenLeavesTheNewestHint) {
  std::int64_t id = 0;
  for (const char* step : {"after put", "before replace"}) {
    at(step, [&] { others_commit(1); });
    EXPECT_TRUE(ours->commit(ours->load(dogs).value(), {}, new_snapshot(id += 100)));
    EXPECT_THAT(ours->load(dogs)->metadata_location, HasSubstr("/v" + hint() + "."));
    EXPECT_EQ(current(), id + 10);
  }
}

TEST_P(FolderCatalogTest, ATableThatWasDroppedStaysDropped) {
  at("before put", [&] { drop(); });
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(1)));
  EXPECT_THAT(place->visible(), ElementsAre());
}

TEST_P(FolderCatalogTest, ATableMadeAnewIsAnother) {
  drop();
  LoadedTable made = other->create(dogs, one_column(), {});
  EXPECT_EQ(made.metadata_location, base.metadata_location);
  EXPECT_NE(made.metadata["table-uuid"], base.metadata["table-uuid"]);
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(1)));
}

TEST_P(FolderCatalogTest, AHintLeftBehindMisleadsNoWriterAndIsMended) {
  at("before replace", [] { throw TransientError{"killed"}; });
  EXPECT_THROW(std::ignore = ours->commit(base, {}, new_snapshot(1)), TransientError);
  EXPECT_EQ(hint(), "1");
  EXPECT_EQ(current(), 1);
  other->confirm(other->load(dogs).value());
  place->cut_power();
  EXPECT_EQ(hint(), "2");
}

TEST_P(FolderCatalogTest, GoesOnFromHadoopsGzippedCommit) {
  base.metadata["properties"].as_object()["write.metadata.compression-codec"] = "gzip";
  const auto gzip = codec_for(Compression::gzip).start();
  place->add(in_metadata + "v2.gz.metadata.json",
             std::string{gzip->compress(boost::json::serialize(base.metadata), true)});
  place->add(in_metadata + ".version-hint.text.crc", "of its own hint");
  EXPECT_FALSE(ours->commit(base, {}, new_snapshot(1)));
  EXPECT_THAT(ours->commit(ours->load(dogs).value(), {}, new_snapshot(1)).value().metadata_location,
              testing::EndsWith("/v3.gz.metadata.json"));
  EXPECT_EQ(current(), 1);
  EXPECT_EQ(place->visible().size() + place->staged().size(), 3);
}

TEST_P(FolderCatalogTest, MalformedMetadataIsNamed) {
  for (const char* text : {"", "{\"format", "[]", "{}", "\x1f\x8b\x08"}) {
    place->add(in_metadata + "v2.metadata.json", text);
    EXPECT_THAT(refusal<Error>([&] { return ours->load(dogs); }),
                HasSubstr("metadata in x://l/db/dogs/metadata/v2.metadata.json: it"));
  }
  base.metadata["snapshots"] = json_list("7");
  place->add(in_metadata + "v2.metadata.json", boost::json::serialize(base.metadata));
  EXPECT_THAT(refusal<Error>([&] { return ours->commit(*ours->load(dogs), {}, new_snapshot(1)); }),
              HasSubstr("v2.metadata.json: its `snapshots`"));
}

TEST_P(FolderCatalogTest, TheProbeLeavesNothingAndFindsAStoreThatOverwrites) {
  struct Overwriting final : WatchedStore {
    using WatchedStore::WatchedStore;
    bool put(const std::string& name, Bytes contents) override {
      replace(name, contents);
      return true;
    }
  };
  place->add(".tailrace-commit-probe", "left by a kill");
  ours->probe();
  const auto careless =
      make_folder_catalog(std::make_unique<Overwriting>(place->connect(), watcher), "x://l", {});
  EXPECT_THAT(refusal<Error>([&] { careless->probe(); }), HasSubstr("ignores If-None-Match"));
  EXPECT_EQ(place->visible().size() + place->staged().size(), 2);
}

TEST(LocalCatalog, RemovesTheTemporaryFilesOfKilledRuns) {
  const auto place = local_place();
  place->add(in_metadata + ".v1.metadata.json.0123.tailrace-tmp", "half");
  place->add(in_metadata + ".version-hint.text.0123.tailrace-tmp", "half");
  std::ignore = make_folder_catalog(place->connect(), "x://l", {})->create(dogs, one_column(), {});
  EXPECT_THAT(place->staged(), ElementsAre());
}

TEST(LocalCatalog, WritersThatRaceLoseNoCommit) {
  constexpr int writers = 3;
  constexpr int commits_each = 20;
  const auto place = local_place();
  const auto write = [&](int writer) {
    const auto catalog = make_folder_catalog(place->connect(), "x://l", {});
    for (int done = 0; done < commits_each;) {
      try {
        const std::string mark = fmt::format(
            R"({{"action": "set-properties", "updates": {{"{}-{}": ""}}}})", writer, done);
        const LoadedTable table = catalog->create(dogs, one_column(), keeps_one_old);
        if (catalog->commit(table, {}, json_list(mark))) ++done;
      } catch (const TransientError&) {  // NOLINT(bugprone-empty-catch): it tries again.
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(writers);
    for (int writer = 0; writer < writers; ++writer) threads.emplace_back(write, writer);
  }
  LoadedTable table = make_folder_catalog(place->connect(), "x://l", {})->load(dogs).value();
  EXPECT_EQ(table.metadata["properties"].as_object().size(),
            keeps_one_old.size() + std::size_t{writers} * commits_each);
  EXPECT_THAT(table.metadata_location,
              HasSubstr("/v" + place->visible()[in_metadata + "version-hint.text"] + "."));
}

TEST(FolderNames, AreSafeAndDiffer) {
  EXPECT_EQ(folder_name("order items.v2_é"), "order items.v2_é");
  EXPECT_EQ(folder_name("a/b%#?:*\n"), "a~2fb~25~23~3f~3a~2a~0a");
  EXPECT_EQ(folder_name(".."), "~2e~2e");
  std::string wide;
  for (int i = 0; i < 100; ++i) wide += "犬";
  const std::vector<std::string> names{"",  "/",  "~2f",      "\xff",     ".",
                                       "~", wide, wide + "a", wide + "b", folder_name(wide)};
  std::set<std::string> folders;
  for (const std::string& name : names) {
    const std::string folder = *folders.insert(folder_name(name)).first;
    EXPECT_TRUE(is_utf8(folder) && !folder.empty() && folder.size() <= 255) << folder;
  }
  EXPECT_EQ(folders.size(), names.size());
}

TEST(TableFiles, AreFoundUnderEachSpelling) {
  const ScratchFolder folder;
  const std::string stem = folder.path.string() + "/a b%20/";
  const auto files = make_files(stores_within({.has_local_files = true}, {}));
  for (const char* name : {"one", "other"}) {
    const auto upload = files->create("file://" + stem + name);
    upload->append("0123");
    upload->finish();
  }
  files->remove(stem + "other");
  files->remove(stem + "other");
  files->sync();
  EXPECT_TRUE(std::filesystem::exists(stem + "one"));
  for (const std::string scheme : {"", "file:", "file://", "file://localhost"}) {
    EXPECT_THAT(files->list(scheme + stem + "o"), ElementsAre(scheme + stem + "one"));
    EXPECT_EQ(files->read(scheme + stem + "one"), "0123");
  }
  EXPECT_EQ(files->read(stem + "one", 1, 2), "12");
  EXPECT_EQ(files->read(stem + "one", 3, 9), "3");
  EXPECT_EQ(files->read(stem + "one", 9, 9), "");
  EXPECT_EQ(files->read(stem + "other"), std::nullopt);
  EXPECT_EQ(FileUri::parse("s3a://b/k%20#").text(), "s3://b/k%20#");
  for (const char* uri : {"gs://b/k", "relative", "file://host/x", "s3:///k", "s3://b/k"}) {
    EXPECT_THROW(std::ignore = files->read(uri), Error) << uri;
  }
}

TEST(TableFiles, OfAnApiCallerStayInTheServersFolder) {
  const ScratchFolder folder;
  const std::string root = folder.path;
  folder.write("io-other/secret", "text");
  folder.write("io/file", "text");
  std::filesystem::create_directory_symlink(root + "/io-other", root + "/io/link");
  const std::string io = root + "/io";
  const auto files_of = [&](bool is_foreign) {
    const auto catalog = CatalogAddress::parse({"iceberg+file://" + io, io, is_foreign}).open({});
    return catalog->create(dogs, one_column(), {}).files;
  };
  const auto files = files_of(true);
  EXPECT_EQ(files->read(io + "/file"), "text");
  for (const char* way : {"-other/secret", "/../io-other/secret", "/link/secret"}) {
    EXPECT_EQ(files_of(false)->read(io + way), "text");
    EXPECT_THAT(refusal<Error>([&] { return files->read(io + way); }), HasSubstr("is outside"));
    EXPECT_THROW(files->remove(io + way), Error);
    EXPECT_THROW(std::ignore = files->create(io + way + "2"), Error);
  }
}

}  // namespace
}  // namespace tailrace::lake
