#include "change/schema_cache.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

class CachedPlans : public testing::Test {
 protected:
  static SchemaPtr new_schema(int table) {
    return std::make_shared<TableSchema>(TableSchema{{"d", std::to_string(table)}});
  }

  int plan_of(const SchemaPtr& schema) {
    return cache.get(schema, [&] { return ++made; });
  }

  // How many plans the cache holds at its fullest, when it first lets go of one.
  int capacity_for(int tables) {
    SchemaPtr schema = new_schema(0);
    const std::weak_ptr<const TableSchema> first = schema;
    while (!first.expired() && made < 30'000) {
      plan_of(schema);
      schema = new_schema(made % tables);
    }
    return made - 1;
  }

  SchemaCache<int> cache;
  int made = 0;
};

TEST_F(CachedPlans, AreMadeOnceForEachSchema) {
  const SchemaPtr old_schema = new_schema(0);
  const SchemaPtr altered = new_schema(0);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(plan_of(old_schema), 1);
    EXPECT_EQ(plan_of(altered), 2);
    EXPECT_EQ(plan_of(altered), 2);
  }
}

TEST_F(CachedPlans, AreBoundedForEachTable) { EXPECT_EQ(capacity_for(3), 3 * 16 + 1); }

TEST_F(CachedPlans, AreBoundedHoweverManyTablesThereAre) {
  EXPECT_EQ(capacity_for(30'000), 20'001);
}

}  // namespace
}  // namespace tailrace
