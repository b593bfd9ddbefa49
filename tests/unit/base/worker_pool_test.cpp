#include "base/workers/worker_pool.h"

#include <latch>

#include "refusal.h"

namespace tailrace {
namespace {

using testing::ElementsAre;

class Workers : public testing::Test {
 protected:
  WorkerPool::Task noting(WorkerPool& pool, int number) {
    return [this, &pool, number](unsigned worker) {
      pool.update([&] {
        done.push_back(number);
        by_worker[worker].push_back(number);
      });
    };
  }

  std::vector<int> done;
  std::map<unsigned, std::vector<int>> by_worker;
};

TEST_F(Workers, TakeTasksInTheOrderPosted) {
  WorkerPool pool{1};
  for (int number = 0; number < 4; ++number) pool.post(noting(pool, number));
  pool.wait([&] { return done.size() == 4; });
  EXPECT_THAT(done, ElementsAre(0, 1, 2, 3));
  EXPECT_FALSE(pool.wait([] { return false; }, Steady::now()));
}

TEST_F(Workers, APinnedTaskWaitsForItsWorkerAndHoldsUpNoOther) {
  WorkerPool pool{3};
  pool.post([&](unsigned) { pool.wait([&] { return done.size() == 2; }); }, 2);
  for (int number = 0; number < 4; ++number) pool.post(noting(pool, number), number < 2 ? 2 : 0);
  pool.wait([&] { return done.size() == 4; });
  EXPECT_THAT(done, ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(by_worker[2], ElementsAre(0, 1));
  EXPECT_THAT(by_worker[0], ElementsAre(2, 3));
}

TEST_F(Workers, TheFirstFailureIsKeptAndNoOtherTaskStarts) {
  std::latch second_has_started{1};
  std::latch first_has_failed{1};
  std::latch both_have_failed{2};
  {
    WorkerPool pool{2};
    pool.on_failure = [&] {
      if (!first_has_failed.try_wait()) first_has_failed.count_down();
      both_have_failed.count_down();
    };
    pool.post([&](unsigned) {
      second_has_started.wait();
      throw Error{"first"};
    });
    pool.post([&](unsigned) {
      second_has_started.count_down();
      first_has_failed.wait();
      throw Error{"second"};
    });
    pool.post(noting(pool, 0));
    both_have_failed.wait();
    EXPECT_EQ(refusal<Error>([&] { pool.check(); }), "first");
  }
  EXPECT_THAT(done, ElementsAre());
}

TEST_F(Workers, ClosingStopsTheTaskThatRunsAndDropsTheRest) {
  std::latch has_started{1};
  bool has_ended = false;
  std::stop_token closing;
  {
    WorkerPool pool{1};
    closing = pool.closing().get_token();
    pool.post([&](unsigned) {
      has_started.count_down();
      EXPECT_THROW(pool.wait([] { return false; }), Stopped);
      has_ended = true;
    });
    pool.post(noting(pool, 0));
    has_started.wait();
    EXPECT_FALSE(closing.stop_requested());
  }
  EXPECT_TRUE(has_ended);
  EXPECT_TRUE(closing.stop_requested());
  EXPECT_THAT(done, ElementsAre());
}

}  // namespace
}  // namespace tailrace
