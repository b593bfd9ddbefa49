#include "base/error.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

TEST(Error, KeepsACauseWholeWhenItQuotesNuls) {
  using namespace std::string_literals;
  const DecodeError error{"\0log\0:4 is damaged"s, Fix{"read a copy"}};
  EXPECT_EQ(describe(error), " log :4 is damaged\n  fix: read a copy");
}

}  // namespace
}  // namespace tailrace
