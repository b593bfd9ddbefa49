#include "base/io/spool.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace tailrace {
namespace {

TEST(Spool, ManyShareOneBoundAndLoseNothing) {
  constexpr std::size_t spool_count = 16;
  constexpr int record_count = 1000;
  const auto record = [](int number) { return std::to_string(number) + std::string(8000, 'x'); };
  std::vector<Spool> spools;
  std::size_t held = 0;
  while (spools.size() < spool_count) {
    Spool& spool = spools.emplace_back(16 << 20);
    for (int i = 0; i < record_count; ++i) spool.append(record(i));
    held += spool.memory_used();
  }
  EXPECT_GT(held, SpoolLoan::shared_bytes / 2);
  EXPECT_LE(held, SpoolLoan::shared_bytes + spool_count * (SpoolLoan::free_bytes + 4));
  for (Spool& spool : spools) {
    for (int i = 0; i < record_count; ++i) ASSERT_EQ(spool.next(), record(i));
    EXPECT_TRUE(spool.exhausted());
  }

  spools.clear();
  Spool later{16 << 20};
  for (int i = 0; i < record_count; ++i) later.append(record(i));
  EXPECT_EQ(later.memory_used(), later.size());
}

}  // namespace
}  // namespace tailrace
