#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "jobs/job_store.h"

namespace tailrace {

// Where one store lives, for as long as one test runs. It starts empty.
class StoreHome {
 public:
  virtual ~StoreHome() = default;

  // Called again only after the last store is destroyed.
  virtual std::unique_ptr<JobStore> open() = 0;
};

// What every kind of store must do. A kind joins with INSTANTIATE_TEST_SUITE_P.
class StoreContract : public testing::TestWithParam<std::function<std::unique_ptr<StoreHome>()>> {
 protected:
  void reopen() {
    store.reset();
    store = home->open();
  }

  std::unique_ptr<StoreHome> home = GetParam()();
  std::unique_ptr<JobStore> store = home->open();
};

}  // namespace tailrace
