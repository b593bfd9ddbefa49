#include "base/log.h"

#include <gtest/gtest.h>

#include <thread>

namespace tailrace::log {
namespace {

TEST(FirstTime, IsCountedForEachJob) {
  for (const std::uint64_t job : {1, 2}) {
    const JobScope scope{job};
    EXPECT_TRUE(is_first_time("a"));
    EXPECT_FALSE(is_first_time("a"));
    EXPECT_TRUE(is_first_time("b"));
  }
}

TEST(FirstTime, IsSharedWithTheThreadsOfAJobOnly) {
  const JobScope scope{1};
  ASSERT_TRUE(is_first_time("by the owner"));
  std::thread{in_this_job([] {
    EXPECT_FALSE(is_first_time("by the owner"));
    EXPECT_TRUE(is_first_time("by the helper"));
  })}.join();
  EXPECT_FALSE(is_first_time("by the helper"));
  std::thread{[] {
    EXPECT_TRUE(is_first_time("by the owner"));
    EXPECT_FALSE(is_first_time("by the owner"));
  }}.join();
}

}  // namespace
}  // namespace tailrace::log
