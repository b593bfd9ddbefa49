#include "store_contract.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <random>

#include "base/error.h"

namespace tailrace {
namespace {

TEST_P(StoreContract, StartsEmpty) {
  EXPECT_TRUE(store->jobs().empty());
  EXPECT_THROW(static_cast<void>(store->feed_store(1)), Error);

  const StoredFeed feed = store->feed_store(store->define({"a"}))->begin_epoch();
  EXPECT_GT(feed.epoch, 0U);
  EXPECT_EQ(feed.checkpoint.record + feed.sink_notes + feed.pause, "");
}

TEST_P(StoreContract, KeepsDefinitionsInOrder) {
  const JobDefinition odd{"it's\"; DROP TABLE jobs --",
                          "CREATE\r\nété",
                          {{"diff", std::nullopt}, {"cursor", ""}, {"exclude_tables", "`a'b`, c"}}};
  std::vector<std::uint64_t> ids{store->define(odd)};
  for (const char* identity : {"z", "Z", "y", "x", "w"}) ids.push_back(store->define({identity}));
  reopen();

  const std::vector<Job> jobs = store->jobs();
  ASSERT_EQ(jobs.size(), ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    EXPECT_EQ(jobs[i].id, ids[i]);
    EXPECT_GT(static_cast<std::int64_t>(ids[i]), 0);
  }
  EXPECT_EQ(jobs[0].definition.identity, odd.identity);
  EXPECT_EQ(jobs[0].definition.description, odd.description);
  EXPECT_EQ(jobs[0].definition.options, odd.options);
}

TEST_P(StoreContract, RedefiningKeepsTheJobAndItsProgress) {
  const std::uint64_t id = store->define({"a", "old", {{"diff", std::nullopt}}});
  const auto feed = store->feed_store(id);
  static_cast<void>(feed->begin_epoch());
  feed->save_checkpoint({"here"}, "");

  EXPECT_EQ(store->define({"a", "new"}), id);
  const std::vector<Job> jobs = store->jobs();
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].definition.description, "new");
  EXPECT_TRUE(jobs[0].definition.options.empty());
  EXPECT_EQ(jobs[0].checkpoint.record, "here");
}

TEST_P(StoreContract, KeepsAnyBytesAcrossRestarts) {
  std::string bytes;
  for (int i = 0; i < 200'000; ++i) bytes += static_cast<char>(i);
  const std::uint64_t id = store->define({"a"});
  auto feed = store->feed_store(id);
  const std::uint64_t epoch = feed->begin_epoch().epoch;
  feed->save_checkpoint({bytes}, "replaced");
  feed->save_notes("007");
  feed->save_pause(bytes.substr(0, 300), "purged");
  feed.reset();
  reopen();

  const StoredFeed stored = store->feed_store(id)->begin_epoch();
  EXPECT_GT(stored.epoch, epoch);
  EXPECT_TRUE(stored.checkpoint.record == bytes);
  EXPECT_EQ(stored.sink_notes, "007");
  EXPECT_EQ(stored.pause, bytes.substr(0, 300));
  EXPECT_EQ(store->jobs().at(0).pause_message, "purged");
}

TEST_P(StoreContract, AnsweringAPauseClearsItAndIsRecorded) {
  const auto feed = store->feed_store(store->define({"a"}));
  static_cast<void>(feed->begin_epoch());
  feed->save_pause("gap", "a TRUNCATE");
  feed->record_decision("skipped");
  feed->record_decision("rescanned");
  feed->save_pause({}, {});

  EXPECT_EQ(feed->begin_epoch().pause, "");
  EXPECT_EQ(store->jobs().at(0).pause_message, "");
  EXPECT_THAT(store->jobs().at(0).decisions, testing::ElementsAre("skipped", "rescanned"));
}

TEST_P(StoreContract, OnlyTheLatestEpochWrites) {
  const std::uint64_t id = store->define({"a"});
  const auto earlier = store->feed_store(id);
  const auto later = store->feed_store(id);
  EXPECT_THROW(earlier->save_notes("without an epoch"), Error);
  static_cast<void>(earlier->begin_epoch());
  earlier->save_checkpoint({"first"}, "notes");

  EXPECT_EQ(later->begin_epoch().checkpoint.record, "first");
  EXPECT_THROW(earlier->save_checkpoint({"stale"}, "stale"), Error);
  EXPECT_THROW(earlier->save_notes("stale"), Error);
  EXPECT_THROW(earlier->save_pause("stale", "stale"), Error);
  EXPECT_THROW(earlier->record_decision("stale"), Error);

  const StoredFeed stored = later->begin_epoch();
  EXPECT_EQ(stored.checkpoint.record + "," + stored.sink_notes + "," + stored.pause,
            "first,notes,");
  EXPECT_TRUE(store->jobs().at(0).decisions.empty());
}

TEST_P(StoreContract, JobsDoNotTouchEachOther) {
  const auto one = store->feed_store(store->define({"one"}));
  const auto other = store->feed_store(store->define({"other"}));
  static_cast<void>(one->begin_epoch());
  static_cast<void>(other->begin_epoch());
  static_cast<void>(other->begin_epoch());
  one->save_checkpoint({"mine"}, "");
  one->record_decision("mine");

  const Job untouched = store->jobs().at(1);
  EXPECT_EQ(untouched.id, other->job_id());
  EXPECT_EQ(untouched.checkpoint.record, "");
  EXPECT_TRUE(untouched.decisions.empty());
}

TEST_P(StoreContract, ANewCheckpointFromARevisionEndsTheEpoch) {
  const std::uint64_t id = store->define({"a"});
  const auto feed = store->feed_store(id);
  static_cast<void>(feed->begin_epoch());
  store->revise(id, {.identity = "a", .served = "paused"}, {});
  feed->save_checkpoint({"old"}, "notes");
  store->revise(id, {.identity = "a", .served = "altered"}, {StoredCheckpoint{"new"}, true});
  EXPECT_THROW(feed->save_checkpoint({"stale"}, ""), Error);
  const StoredFeed stored = feed->begin_epoch();
  EXPECT_EQ(stored.checkpoint.record + stored.sink_notes + store->job(id).definition.served,
            "newaltered");
}

TEST_P(StoreContract, RestoresAnotherStoresJobWhole) {
  const Job job{42, {"a", "statement"}, {"here"}, "a TRUNCATE", {"skipped"}};
  store->restore(job, {7, {"here"}, "notes", "gap"});
  EXPECT_THROW(store->restore({43, {"a"}}, {}), Error);
  EXPECT_THROW(store->restore({42, {"b"}}, {}), Error);
  reopen();

  const StoredFeed stored = store->feed_store(42)->begin_epoch();
  EXPECT_GT(stored.epoch, 7U);
  EXPECT_EQ(stored.checkpoint.record + "," + stored.sink_notes + "," + stored.pause,
            "here,notes,gap");
  EXPECT_EQ(store->job(42).pause_message, job.pause_message);
  EXPECT_EQ(store->job(42).decisions, job.decisions);
}

// More of them, and more bytes, than etcd takes in one request.
StoredCheckpoint with_parts(int first, int end) {
  auto parts = std::make_shared<CheckpointParts>();
  for (int number = first; number < end; ++number) {
    std::mt19937 random(number);
    std::string content(10'000, ' ');
    std::ranges::generate(content, [&] { return static_cast<char>(random()); });
    parts->push_back({fmt::format("{:032}", number), std::move(content)});
  }
  return {"record", std::move(parts)};
}

std::map<std::string, std::size_t> hashes_of(const StoredCheckpoint& checkpoint) {
  std::map<std::string, std::size_t> hashes;
  for (const auto& [digest, content] : *checkpoint.parts)
    hashes[digest] = std::hash<std::string>{}(content);
  return hashes;
}

TEST_P(StoreContract, HoldsExactlyThePartsOfTheLastCheckpoint) {
  const std::uint64_t id = store->define({"a"});
  const std::uint64_t other = store->define({"b"});
  auto feed = store->feed_store(id);
  static_cast<void>(feed->begin_epoch());
  feed->save_checkpoint(with_parts(0, 250), "");
  feed->save_checkpoint(with_parts(200, 300), "");
  feed.reset();
  reopen();
  EXPECT_EQ(hashes_of(store->job(id).checkpoint), hashes_of(with_parts(200, 300)));
  EXPECT_FALSE(store->job(other).checkpoint.has_parts());

  store->revise(id, {"a"}, {with_parts(200, 310)});
  feed = store->feed_store(id);
  const StoredFeed stored = feed->begin_epoch();
  EXPECT_EQ(hashes_of(stored.checkpoint), hashes_of(with_parts(200, 310)));
  feed->save_checkpoint({"small"}, "");
  EXPECT_FALSE(store->jobs().at(0).checkpoint.has_parts());

  store->restore({42, {"c"}}, stored);
  EXPECT_EQ(hashes_of(store->job(42).checkpoint), hashes_of(stored.checkpoint));
  store->remove(42);
  store->restore({42, {"c"}}, {});
  EXPECT_FALSE(store->job(42).checkpoint.has_parts());
}

TEST_P(StoreContract, AnEarlierEpochErasesNoPart) {
  const std::uint64_t id = store->define({"a"});
  const auto earlier = store->feed_store(id);
  static_cast<void>(earlier->begin_epoch());
  earlier->save_checkpoint(with_parts(0, 2), "");
  static_cast<void>(store->feed_store(id)->begin_epoch());
  EXPECT_THROW(earlier->save_checkpoint(with_parts(2, 3), ""), Error);
  EXPECT_EQ(hashes_of(store->job(id).checkpoint), hashes_of(with_parts(0, 2)));
}

TEST_P(StoreContract, RemovesJobsAndConnections) {
  store->remove(store->define({"a"}));
  for (const char* name : {"kept", "dropped"}) store->put_connection(name, "first");
  store->put_connection("kept", "second");
  store->remove_connection("dropped");
  reopen();
  EXPECT_TRUE(store->jobs().empty());
  EXPECT_EQ(store->connections(), (std::map<std::string, std::string>{{"kept", "second"}}));
}

}  // namespace
}  // namespace tailrace
