// What a remote store and its sink do side by side, and what they keep in order.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <condition_variable>
#include <thread>

#include "change/gap.h"
#include "connectors/storage/remote/transfer_pool.h"
#include "connectors/storage/remote/uploads.h"
#include "sinks/fake_container.h"
#include "sinks/rig.h"

namespace tailrace {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::ThrowsMessage;

using Answer = std::optional<HttpResponse>;

// Holds the threads that come to it.
class Gate {
 public:
  void pass() {
    std::unique_lock lock{mutex_};
    ++arrived_;
    changed_.notify_all();
    EXPECT_TRUE(changed_.wait_for(lock, limit, [this] { return is_open_; }));
  }

  [[nodiscard]] bool await(std::size_t count) {
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, limit, [&] { return arrived_ >= count; });
  }

  void open() {
    const std::scoped_lock lock{mutex_};
    is_open_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr std::chrono::seconds limit{60};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t arrived_ = 0;
  bool is_open_ = false;
};

class DistantStore : public testing::Test {
 protected:
  void hold(const std::string& held) {
    container.intercept = [this, held](const std::string& kind, auto&) -> Answer {
      if (kind == held) gate.pass();
      return {};
    };
  }

  void refuse(const std::string& refused, int status, const std::string& code) {
    container.intercept = [=](const std::string& kind, auto&) -> Answer {
      return kind == refused ? store_error(status, code) : Answer{};
    };
  }

  // The sink is not watched, as a watcher would make its threads take turns.
  std::unique_ptr<Job::Run> start() {
    auto run = std::make_unique<Job::Run>(job);
    run->sink = make_storage_sink(container.connect(), job.settings, job.shape);
    run->recover();
    return run;
  }

  Gate gate;
  FakeContainer container{TransferPool::usual_workers};
  Job job{container};
};

std::string numbered_bytes(std::size_t parts) {
  std::string bytes;
  for (std::size_t part = 0; part < parts; ++part) {
    bytes.append(Uploads::part_bytes, static_cast<char>('a' + part));
  }
  return bytes + "end";
}

TEST_F(DistantStore, StagesFilesSideBySideAndPublishesThemInOrder) {
  std::vector<std::string> published;
  container.intercept = [&](const std::string& kind, const std::string& name) -> Answer {
    kind == "block" ? gate.pass() : published.push_back(name);
    return {};
  };
  const auto run = start();
  for (int topic = 100; topic > 0; --topic) run->write(std::to_string(topic), "1");
  const std::jthread opener{[&] {
    EXPECT_TRUE(gate.await(TransferPool::usual_workers));
    EXPECT_EQ(job.checkpoint, 0) << "invariant 2";
    gate.open();
  }};
  run->commit(1);
  EXPECT_THAT(published, SizeIs(100));
  EXPECT_TRUE(std::ranges::is_sorted(published)) << "invariant 8";
}

TEST_F(DistantStore, SendsTheBlocksOfOneFileSideBySide) {
  hold("block");
  const auto store = container.connect();
  const std::string bytes = numbered_bytes(3);
  const auto upload = store->stage("file");
  upload->append(bytes);
  upload->finish();
  EXPECT_TRUE(gate.await(4));
  gate.open();
  EXPECT_EQ(store->publish({"file", upload->ticket()}), ObjectStore::Outcome::published);
  EXPECT_TRUE(container.visible()["file"] == bytes);
}

TEST_F(DistantStore, CreatesFilesInTheBackgroundAndFindsThemAtOnce) {
  hold("PUT");
  const auto store = container.connect();
  const Files files{{"empty", ""}, {"large", numbered_bytes(1)}, {"small", "1"}};
  for (const auto& [name, bytes] : files) {
    const auto upload = store->create(name);
    upload->append(bytes);
    upload->finish();
  }
  const std::jthread opener{[&] {
    EXPECT_TRUE(gate.await(2));
    gate.open();
  }};
  EXPECT_EQ(store->read("small", 0, ObjectStore::whole_file), "1");
  EXPECT_TRUE(container.visible() == files);
}

TEST_F(DistantStore, SyncReportsAFileThatCouldNotBeCreated) {
  refuse("PUT", 400, "Odd");
  const auto store = container.connect();
  const auto create = [&] {
    store->create("file")->finish();
    store->sync();
  };
  EXPECT_THAT(create, ThrowsMessage<Error>(HasSubstr("cannot write azure-blob://box/file")));
  EXPECT_THROW(store->sync(), Error);
}

TEST_F(DistantStore, StoresNoCheckpointAfterAFailureInTheBackground) {
  refuse("block", 400, "Odd");
  const auto run = start();
  run->write("t", "1");
  EXPECT_THAT([&] { run->commit(1); }, ThrowsMessage<Error>(HasSubstr("400 Odd")));
  EXPECT_EQ(job.checkpoint, 0);
}

TEST_F(DistantStore, StagesTheNextFilesWhileACommitLags) {
  hold("blocklist");
  job.settings.file_bytes = 1;
  job.may_lag = true;
  const auto run = start();
  run->write("t", "1");
  run->commit(1);
  ASSERT_TRUE(gate.await(1));
  run->write("t", "2");
  while (container.staged().size() < 2) std::this_thread::yield();
  EXPECT_LT(run->sink->poll(), Deadline::max());
  EXPECT_THAT(job.notes, HasSubstr("pending"));
  gate.open();
  while (run->sink->poll() != Deadline::max()) std::this_thread::yield();
  EXPECT_THAT(job.notes, testing::Not(HasSubstr("pending")));
  EXPECT_THAT(container.visible(), SizeIs(1));
}

TEST_F(DistantStore, AsksForACommitOnceMuchIsWholeAndLittleWouldBeCut) {
  container.intercept = [](auto&, auto&) { return HttpResponse{.status = 201}; };
  const std::string row(job.settings.file_bytes, 'x');
  const auto run = start();
  int files = 0;
  for (; files < 10 && !run->sink->wants_commit(); ++files) run->write("large", row);
  EXPECT_EQ(files, 6);
  run->write("a", "1");
  run->write("b", "1");
  EXPECT_FALSE(run->sink->wants_commit());
}

TEST_F(DistantStore, AFileThatItWillNeverShowCanBeSkipped) {
  refuse("blocklist", 400, "Odd");
  job.may_lag = true;
  auto run = start();
  run->write("t", "1");
  run->commit(1);
  EXPECT_THROW(run->commit(2), GapError);
  EXPECT_EQ(job.checkpoint, 1);
  run.reset();
  EXPECT_THAT([&] { job.start().reset(); }, ThrowsMessage<GapError>(HasSubstr("400 Odd")));
  job.start(true).reset();
  job.start().reset();
  EXPECT_THAT(container.visible(), IsEmpty());
}

TEST_F(DistantStore, ARefusedLoginOrAMissingContainerIsNoLoss) {
  refuse("blocklist", 403, "AuthenticationFailed");
  auto run = start();
  run->write("t", "1");
  EXPECT_THROW(run->commit(1), Error);
  run.reset();
  EXPECT_THAT([&] { job.start(true).reset(); }, ThrowsMessage<Error>(HasSubstr("403")));
  refuse("blocklist", 404, "ContainerNotFound");
  EXPECT_THAT([&] { job.start(true).reset(); }, ThrowsMessage<Error>(HasSubstr("404")));
  container.intercept = {};
  job.start().reset();
  EXPECT_THAT(container.visible(), SizeIs(1));
}

TEST_F(DistantStore, ProbesOverItsOwnFileIfThatMustStay) {
  container.connect()->probe();
  EXPECT_THAT(container.visible(), IsEmpty());
  refuse("DELETE", 403, "AuthorizationPermissionMismatch");
  container.connect()->probe();
  container.connect()->probe();
  EXPECT_EQ(container.visible(), (Files{{".tailrace-probe", "\n"}}));
  refuse("block", 409, "BlobImmutableDueToPolicy");
  container.connect()->probe();
  refuse("blocklist", 400, "Odd");
  EXPECT_THROW(container.connect()->probe(), Error);
}

TEST(TransferPool, HoldsBoundedBytes) {
  constexpr std::size_t task_bytes = TransferPool::most_held_bytes / 3;
  Gate gate;
  std::atomic<int> finished = 0;
  TransferPool pool{TransferPool::usual_workers};
  const std::jthread opener{[&] {
    EXPECT_TRUE(gate.await(3));
    gate.open();
  }};
  for (int posted = 1; posted <= 100; ++posted) {
    pool.post(task_bytes, [&] {
      gate.pass();
      ++finished;
    });
    EXPECT_LE(posted - finished, 3);
  }
  pool.wait_for_all();
}

}  // namespace
}  // namespace tailrace
