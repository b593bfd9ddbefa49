#include "connectors/mysql/source/shared/slots.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/error.h"

namespace tailrace::mysql {
namespace {

using namespace std::chrono_literals;

TEST(Slots, NoMoreThanTheUsualAreOutWhileTheyComeBack) {
  Slots slots{{.usual = 3, .patience = 1h, .most = 8}};
  std::atomic<int> out = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (int i = 0; i < 200; ++i) {
        const Slots::Slot slot = slots.take({});
        EXPECT_LE(++out, 3);
        std::this_thread::yield();
        --out;
      }
    }};
  }
}

TEST(Slots, StuckHoldersLetOthersPassUpToTheMost) {
  Slots slots{{.usual = 1, .patience = 1ms, .most = 2}};
  const Slots::Slot stuck = slots.take({});
  const Slots::Slot second = slots.take({});
  std::stop_source stop;
  const std::jthread stopper{[&] {
    sleep_for(20ms, {});
    stop.request_stop();
  }};
  EXPECT_THROW(std::ignore = slots.take(stop.get_token()), Stopped);
}

}  // namespace
}  // namespace tailrace::mysql
