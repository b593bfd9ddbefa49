#include "change/position/numbering.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

MysqlGtid gtid_in(const GtidSet& set) {
  const auto& [source, intervals] = *set.mysql().begin();
  return {source, intervals.back().last};
}

// Clients store these numbers.
TEST(Numbering, AUuidKeepsItsDomain) {
  const GtidSet set = GtidSet::parse("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:23");
  const MariadbGtid number = number_of(gtid_in(set), 7);
  EXPECT_EQ(number, (MariadbGtid{1'992'318'609, 7, 23}));
  EXPECT_TRUE(contains_number(set, number));
  EXPECT_FALSE(contains_number(set, {number.domain, 7, 22}));
  EXPECT_FALSE(contains_number(set, {anonymous_domain, 7, 23}));
}

TEST(Numbering, ATagHasADomainOfItsOwn) {
  const GtidSet set = GtidSet::parse("3e11fa47-71ca-11e1-9e33-c80aa9429562:batch:1");
  EXPECT_EQ(number_of(gtid_in(set), 7).domain, 436'057'410);
}

TEST(Numbering, WithoutAGtidTheFileAndTheOffsetCount) {
  EXPECT_EQ(number_of({.begin = {"binlog.000002", 157}, .server_id = 7}),
            (MariadbGtid{0, 7, 8'589'934'749}));
}

}  // namespace
}  // namespace tailrace
