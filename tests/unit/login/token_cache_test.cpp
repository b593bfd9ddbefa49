#include "login/token_cache.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <thread>

#include "login/oauth.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

WallTime in(Duration time) { return std::chrono::system_clock::now() + time; }

struct TokenCacheTest : testing::Test {
  std::atomic<int> fetches = 0;
  Duration lifetime = 1h;
  bool is_down = false;
  BearerTokens::Fetch fetch = [this](const std::stop_token&) {
    const int number = ++fetches;
    if (is_down) throw TransientError{"down"};
    return BearerToken{std::to_string(number), in(lifetime)};
  };
};

TEST_F(TokenCacheTest, KeepsATokenUntilItExpiresOrIsRefused) {
  const BearerTokens cache{BearerToken{"first", in(-1s)}, fetch};
  const BearerToken kept = cache.current({});
  EXPECT_EQ(kept.text, "1");
  EXPECT_EQ(cache.current({}), kept);
  EXPECT_TRUE(cache.renew(kept, {}));
  // Another thread's refusal of the same token asks for nothing.
  EXPECT_TRUE(cache.renew(kept, {}));
  EXPECT_EQ(cache.current({}).text, "2");
}

TEST_F(TokenCacheTest, AFixedTokenHasNoOther) {
  const BearerTokens cache{BearerToken{"only", in(-1s)}};
  EXPECT_FALSE(cache.renew(cache.current({}), {}));
}

TEST_F(TokenCacheTest, AValidTokenOutlastsFailedRenewalsAndNoMore) {
  const BearerToken first{"first", in(400ms)};
  const BearerTokens cache{first, fetch};
  is_down = true;
  try {
    for (;; std::this_thread::yield()) ASSERT_EQ(cache.current({}), first);
  } catch (const TransientError&) {
    EXPECT_GE(in(0s), first.expiration);
  }
  is_down = false;
  EXPECT_NE(cache.current({}), first);
}

TEST_F(TokenCacheTest, ThoseWithOneLoginShareOneFetch) {
  const BearerTokens held = BearerTokens::shared({"a", "b"}, fetch);
  {
    std::vector<std::jthread> jobs(8);
    for (std::jthread& job : jobs) {
      job = std::jthread{[&] {
        EXPECT_EQ(BearerTokens::shared({"a", "b"}, fetch).current({}).text, "1");
      }};
    }
  }
  EXPECT_EQ(BearerTokens::shared({"ab", ""}, fetch).current({}).text, "2");
}

TEST_F(TokenCacheTest, AStopEndsTheWaitForAnothersFetch) {
  std::latch started{1};
  std::latch released{1};
  const BearerTokens cache{std::nullopt, [&](const std::stop_token&) {
                             started.count_down();
                             released.wait();
                             return BearerToken{"slow"};
                           }};
  const std::jthread other{[&] { EXPECT_EQ(cache.current({}).text, "slow"); }};
  started.wait();
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(static_cast<void>(cache.current(stop.get_token())), Stopped);
  released.count_down();
}

}  // namespace
}  // namespace tailrace
