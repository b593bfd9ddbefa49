// What the storage sink promises over any store. The numbers are storage_sink.cpp's invariants.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <set>
#include <vector>

#include "base/text/text.h"
#include "change/gap.h"
#include "sinks/rig.h"

namespace tailrace {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::MatchesRegex;
using testing::Pair;
using testing::SizeIs;
using testing::ThrowsMessage;

class StorageSink : public testing::TestWithParam<std::unique_ptr<Place> (*)()> {
 protected:
  // Leaves two files and a marker checkpointed, and `published` of them published.
  void die_while_publishing(int published) {
    job.watcher = [left = published](std::string_view step) mutable {
      if (step == "before publish" && left-- == 0) throw TransientError{"killed"};
    };
    const auto run = job.start();
    run->write("a", "1");
    run->write("b", "2");
    EXPECT_THROW(run->commit(1, "resolved"), TransientError);
    job.watcher = [](std::string_view) {};
  }

  std::vector<std::string> contents() const {
    std::vector<std::string> all;
    for (const auto& [name, text] : place->visible()) all.push_back(text);
    return all;
  }

  std::unique_ptr<Place> place = GetParam()();
  Job job{*place};
};

INSTANTIATE_TEST_SUITE_P(Local, StorageSink, testing::Values(local_place));
INSTANTIATE_TEST_SUITE_P(Memory, StorageSink, testing::Values(memory_place));
INSTANTIATE_TEST_SUITE_P(Azure, StorageSink, testing::Values(azure_place));

TEST(LocalStore, ARunThatWakesMayPublishAFileAtOnceWithItsSuccessor) {
  const auto place = local_place();
  const auto woken = place->connect();
  const auto successor = place->connect();
  woken->begin_run(1, 1);
  successor->begin_run(1, 2);
  std::vector<StagedFile> files;
  for (int number = 0; number < 2000; ++number) {
    const std::string name = std::to_string(number);
    files.push_back({name, woken->stage(name)->ticket()});
  }
  const auto publish_all = [&](ObjectStore* store) {
    return std::ranges::all_of(files, [&](const StagedFile& file) {
      return store->publish(file) == ObjectStore::Outcome::published;
    });
  };
  auto by_woken = std::async(std::launch::async, publish_all, woken.get());
  EXPECT_TRUE(publish_all(successor.get()));
  EXPECT_TRUE(by_woken.get());
  EXPECT_THAT(place->visible(), SizeIs(files.size()));
}

// One commit of the feed that the faults interrupt. A message is `topic version checkpoint n`.
struct Round {
  std::vector<std::pair<std::string, std::uint32_t>> messages;
  bool resolved;
};

const std::vector<Round> script{
    {{{"b", 1}, {"a", 1}, {"b", 1}, {"b", 1}, {"b", 1}, {"a", 2}}, true},
    {{}, false},
    {{}, true},
    {{{"c", 1}, {"a", 2}, {"b", 1}, {"d", 1}, {"c", 1}}, false},
};

std::string message_text(int checkpoint, std::size_t n) {
  const auto& [topic, version] = script[checkpoint - 1].messages[n];
  return fmt::format("{} {} {} {}", topic, version, checkpoint, n);
}

// How far a run came.
enum class Phase { recovery, delivery, end };

void run_script(Job& job, Phase& phase) {
  phase = Phase::recovery;
  const auto run = job.start();
  phase = Phase::delivery;
  for (int checkpoint = job.checkpoint + 1; checkpoint <= std::ssize(script); ++checkpoint) {
    const Round& round = script[checkpoint - 1];
    for (std::size_t n = 0; n < round.messages.size(); ++n) {
      run->write(round.messages[n].first, message_text(checkpoint, n), round.messages[n].second);
    }
    run->commit(checkpoint, round.resolved ? std::to_string(checkpoint) : "");
  }
  if (job.may_lag) run->commit(job.checkpoint);  // This waits for the one that lags.
  phase = Phase::end;
}

using LinesByTopic = std::map<std::string, std::string>;

LinesByTopic lines_up_to(int last_checkpoint) {
  LinesByTopic lines;
  for (int checkpoint = 1; checkpoint <= last_checkpoint; ++checkpoint) {
    const auto& messages = script[checkpoint - 1].messages;
    for (std::size_t n = 0; n < messages.size(); ++n) {
      lines[messages[n].first] += message_text(checkpoint, n) + "\n";
    }
  }
  return lines;
}

// A consumer that looks between any two steps, and reads new files in name order.
struct Reader {
  void look(const Job& job) {
    LinesByTopic present;
    for (const auto& [name, text] : job.place.visible()) {
      const bool is_marker = name.ends_with(".RESOLVED");
      if (is_marker) {
        ASSERT_EQ(present, lines_up_to(std::stoi(text))) << "invariants 6 and 8";
      } else {
        present[text.substr(0, 1)] += text;
      }
      if (seen.contains(name)) continue;
      ASSERT_TRUE(seen.empty() || name > *seen.rbegin()) << "invariant 8: " << name;
      seen.insert(name);
      (is_marker ? markers : read[text.substr(0, 1)]) += text;
    }
    LinesByTopic committed = lines_up_to(job.checkpoint);
    for (const auto& [topic, lines] : read) {
      ASSERT_TRUE(committed[topic].starts_with(lines)) << "invariants 1, 3 and 7: " << lines;
    }
  }

  std::set<std::string> seen;
  LinesByTopic read;
  std::string markers;
};

enum class Fault {
  error,      // One call fails, and the sink is destroyed.
  kill,       // No call has any effect from here on.
  power_cut,  // The same, and what was not synced is lost.
};

// Runs the script with a fault at one step of each run in turn, then to its end. Returns where
// the last fault struck, or `end` if it lay past that or the test has failed.
Phase check_with_faults(Place& place, Fault fault, const std::vector<int>& steps,
                        bool may_lag = false) {
  SCOPED_TRACE(
      fmt::format("fault {} at steps {}", static_cast<int>(fault), testing::PrintToString(steps)));
  Job job{place};
  job.settings = {.file_bytes = 20, .line_memory_bytes = 30, .staging_memory_bytes = 100};
  job.may_lag = may_lag;
  Reader reader;
  Phase struck = Phase::end;
  for (const int faulty_step : steps) {
    job.watcher = [&, step = -1](std::string_view name) mutable {
      if (name == "after publish" || name == "after put") reader.look(job);
      ++step;
      if (step == faulty_step || (step > faulty_step && fault != Fault::error)) {
        throw TransientError{"fault"};
      }
    };
    try {
      run_script(job, struck);
    } catch (const TransientError& error) {
      EXPECT_STREQ(error.what(), "fault");
    }
    if (fault == Fault::power_cut) place.cut_power();
    reader.look(job);
  }
  job.watcher = [](std::string_view) {};
  Phase last_run = Phase::recovery;
  run_script(job, last_run);
  place.cut_power();
  reader.look(job);
  EXPECT_EQ(reader.read, lines_up_to(4)) << "invariant 2";
  EXPECT_EQ(reader.markers, "13");
  EXPECT_EQ(place.visible().size(), reader.seen.size()) << "invariant 2";
  EXPECT_TRUE(place.staged().empty() || !place.can_discard()) << "invariant 5";
  return testing::Test::HasFailure() ? Phase::end : struck;
}

TEST_P(StorageSink, DeliversOnceAndInOrderThroughAFaultAtEveryStep) {
  for (const Fault fault : {Fault::error, Fault::kill, Fault::power_cut}) {
    int step = 0;
    while (check_with_faults(*GetParam()(), fault, {step}) != Phase::end) ++step;
    EXPECT_GT(step, 80);
  }
}

TEST(RemoteSink, DeliversOnceAndInOrderThroughAFaultAtEveryStepOfCommitsThatLag) {
  for (const Fault fault : {Fault::error, Fault::kill}) {
    int step = 0;
    while (check_with_faults(*azure_place(), fault, {step}, true) != Phase::end) ++step;
    EXPECT_GT(step, 80);
  }
}

TEST_P(StorageSink, DeliversOnceAndInOrderThroughASecondFaultAtEveryStepOfRecovery) {
  const auto check = [](const std::vector<int>& steps) {
    return check_with_faults(*GetParam()(), Fault::power_cut, steps);
  };
  for (int first = 0; check({first}) != Phase::end; ++first) {
    int second = 0;
    while (check({first, second}) == Phase::recovery) ++second;
    ASSERT_GT(second, 0);
  }
}

TEST_P(StorageSink, NamesFilesAsCockroachDbDoes) {
  const auto run = job.start();
  run->write("office-dogs", "1", 26);
  run->commit(1, "marker");
  run->commit(3);
  run->write("t", "2");
  run->commit(4);
  EXPECT_THAT(
      place->visible(),
      ElementsAre(Pair(MatchesRegex("2023-11-27/202311272359580000000000000000001-[0-9a-f]{16}-1-9-"
                                    "00000000-office-dogs-1a\\.ndjson"),
                       "1\n"),
                  Pair("2023-11-27/202311272359590000000000000000000.RESOLVED", "marker"),
                  Pair(MatchesRegex("2023-11-28/202311280000010000000000000000001-[0-9a-f]{16}-1-9-"
                                    "00000001-t-1\\.ndjson"),
                       "2\n")));
}

TEST_P(StorageSink, AnEmptyCommitOnlySavesTheCheckpoint) {
  const auto run = job.start();
  std::vector<std::string> steps;
  job.watcher = [&](std::string_view step) { steps.emplace_back(step); };
  run->commit(1);
  EXPECT_THAT(steps, ElementsAre("before save_checkpoint", "after save_checkpoint"));
}

TEST_P(StorageSink, ClosesAFileOnceItExceedsItsSize) {
  job.settings.file_bytes = 4;
  const auto run = job.start();
  for (const char* value : {"a", "b", "c", "too long", "d"}) run->write("t", value);
  run->commit(1);
  EXPECT_THAT(contents(), ElementsAre("a\nb\nc\n", "too long\n", "d\n"));
}

TEST_P(StorageSink, AsksForACommitOnceItHasManyFiles) {
  job.settings.file_bytes = 1;
  const auto run = job.start();
  int files = 0;
  for (; files < 2000 && !run->sink->wants_commit(); ++files) run->write("t", "x");
  EXPECT_EQ(files, 1000);
  run->commit(1);
  EXPECT_FALSE(run->sink->wants_commit());
}

TEST_P(StorageSink, HoldsBoundedLinesForThousandsOfTopics) {
  job.settings = {.line_memory_bytes = 10'000, .staging_memory_bytes = 300};
  const auto run = job.start();
  std::map<std::string, std::string> written;
  for (int n = 0; n < 6000; ++n) {
    const std::string topic = fmt::format("t{:04}", n % 2000);
    run->write(topic, fmt::format("{}{:04}", topic, n));
    written[topic] += fmt::format("{}{:04}\n", topic, n);
  }
  std::size_t staged_bytes = 0;
  for (const auto& [name, text] : place->staged()) staged_bytes += text.size();
  EXPECT_GE(staged_bytes, 60'000 - job.settings.line_memory_bytes);
  run->commit(1);
  std::map<std::string, std::string> read;
  for (const std::string& text : contents()) read[text.substr(0, 5)] += text;
  EXPECT_EQ(read, written);
}

TEST_P(StorageSink, KeepsEveryTopicInsideItsPartition) {
  const std::vector<std::string> topics{"../../x", "/", std::string{"a\0b\n", 4}, "",
                                        std::string(999, 'x')};
  const auto run = job.start();
  for (const std::string& topic : topics) run->write(topic, "1");
  run->commit(1);
  EXPECT_THAT(place->visible(), SizeIs(topics.size()));
  EXPECT_THAT(place->visible(), testing::Each(Key(MatchesRegex("2023-11-27/[0-9]{33}-[^/]*"))));
}

TEST_P(StorageSink, LeavesNothingWhenDestroyedBeforeACommit) {
  job.settings.file_bytes = 1;
  auto run = job.start();
  run->write("t", "1");
  ASSERT_EQ(place->staged().size(), 1);
  run.reset();
  EXPECT_EQ(place->staged().size(), place->can_discard() ? 0 : 1);
  EXPECT_THAT(contents(), IsEmpty());
}

TEST_P(StorageSink, AConsumerMayTakePublishedFilesAway) {
  die_while_publishing(1);
  for (int checkpoint = 2; checkpoint < 4; ++checkpoint) {
    const auto run = job.start();
    for (const auto& [name, text] : place->visible()) place->remove(name);
    if (checkpoint == 2) continue;
    run->write("t", "1");
    run->commit(checkpoint, "marker");
    for (const auto& [name, text] : place->visible()) place->remove(name);
  }
  EXPECT_NO_THROW(job.start().reset());
  EXPECT_THAT(contents(), IsEmpty());
}

TEST_P(StorageSink, StopsAtALostFileUntilTheLossIsAccepted) {
  die_while_publishing(1);
  place->lose_staged();
  for (int tries = 0; tries < 2; ++tries) {
    try {
      job.start().reset();
      FAIL() << "invariant 2";
    } catch (const GapError& error) {
      EXPECT_EQ(error.kind(), GapError::Kind::lost_output);
      EXPECT_THAT(error.what(), HasSubstr("-00000001-b-1.ndjson is lost"));
    }
  }
  EXPECT_THAT(contents(), ElementsAre("1\n"));
  job.start(true).reset();
  job.start().reset();
  EXPECT_THAT(contents(), ElementsAre("1\n", "resolved"));
}

TEST_P(StorageSink, NeverReplacesAnothersFile) {
  die_while_publishing(0);
  const std::string name{split(split(job.notes, '\n')[1], '\t')[1]};
  place->add(name, "theirs");
  EXPECT_THAT([&] { job.start(true).reset(); }, ThrowsMessage<Error>(HasSubstr("did not write")));
  EXPECT_THAT(contents(), ElementsAre("theirs"));
  place->remove(name);
  place->add("2023-11-27/202311272359590000000000000000000.RESOLVED", "their marker");
  job.start().reset();
  EXPECT_THAT(contents(), ElementsAre("1\n", "2\n", "their marker"));
  EXPECT_EQ(place->staged().size(), 0);
}

TEST_P(StorageSink, LeavesAloneWhatOtherJobsAndLaterEpochsStaged) {
  job.settings.file_bytes = 1;
  Job other{*place, 0xdef, job.settings};
  other.epoch = 1;
  const auto others_run = other.start();
  others_run->write("t", "other");

  auto overtaken = std::make_unique<Job::Run>(job);
  const auto run = job.start();
  run->write("t", "ours");
  overtaken->recover();
  EXPECT_THROW((overtaken->write("t", "stale"), overtaken->commit(1)), Error);
  overtaken.reset();

  run->commit(1);
  others_run->commit(1);
  job.start().reset();
  EXPECT_THAT(contents(), testing::UnorderedElementsAre("ours\n", "other\n")) << "invariant 4";
  EXPECT_EQ(place->staged().size(), place->can_discard() ? 0 : 1);
}

TEST_P(StorageSink, KeepsThePartitionFormatOfItsFirstFile) {
  job.start()->commit(1);
  job.settings.partition_format = "hourly";
  job.start()->commit(2, "marker");
  EXPECT_THAT(
      place->visible(),
      ElementsAre(Key(EndsWith("2023-11-28/00/202311280000000000000000000000000.RESOLVED"))));
  job.settings.partition_format = "flat";
  EXPECT_THAT([&] { job.start().reset(); },
              ThrowsMessage<Error>(HasSubstr("written files with partition_format=hourly")));
}

TEST_P(StorageSink, RefusesDamagedNotes) {
  die_while_publishing(0);
  const std::string whole = job.notes;
  for (std::size_t size = 1; size < whole.size(); ++size) {
    job.notes = whole.substr(0, size);
    ASSERT_THAT([&] { job.start().reset(); }, ThrowsMessage<Error>(HasSubstr("cannot be read")));
  }
  EXPECT_EQ(place->staged().size(), 2);
}

}  // namespace
}  // namespace tailrace
