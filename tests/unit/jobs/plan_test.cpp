#include "jobs/cluster/plan.h"

#include <gmock/gmock.h>

#include <random>

namespace tailrace::served {
namespace {

using Plan = std::map<std::uint64_t, NodeId>;

TEST(Plan, MovesTheNewestRunningJobAndNoMore) {
  const ClusterView view{.nodes = {{10, {}}, {20, {}}},
                         .jobs = {{1, {5, true}}, {2, {7, true}}, {3, {6, true}}, {4, {9, false}}},
                         .owners = {{1, 10}, {2, 10}, {3, 10}, {4, 10}}};
  EXPECT_EQ(plan_for(view), (Plan{{1, 10}, {2, 20}, {3, 10}, {4, 10}}));
}

TEST(Plan, GivesNothingToANodeThatIsLeaving) {
  const ClusterView view{.nodes = {{10, {.is_leaving = true}}},
                         .jobs = {{1, {1, true}}, {2, {2, true}}},
                         .owners = {{1, 10}}};
  EXPECT_EQ(plan_for(view), (Plan{{1, 10}}));
}

TEST(Plan, ComesToRestEvenWhicheverNodeActsFirst) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    ClusterView view{.nodes = {{1, {}}, {2, {}}, {3, {}}, {4, {}}}};
    for (std::int64_t id = 1; id <= 22; ++id) {
      view.jobs[id] = {id, true};
      view.owners[id] = random() % 3;
    }
    for (int steps = 0; plan_for(view) != view.owners; ++steps) {
      ASSERT_LT(steps, 1000);
      const std::uint64_t id = 1 + random() % view.jobs.size();
      const NodeId wanted = plan_for(view).at(id);
      if (view.owners[id] != wanted) view.owners[id] = view.owners[id] == 0 ? wanted : 0;
    }
    std::map<NodeId, int> loads;
    for (const auto& [id, node] : view.owners) ++loads[node];
    for (const auto& [id, node] : view.nodes) EXPECT_THAT(loads[id], testing::AnyOf(5, 6));
  }
}

}  // namespace
}  // namespace tailrace::served
