#include <gmock/gmock.h>

#include "cli/registry/registry.h"
#include "no_cloud.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  tailrace::leave_clouds();
  tailrace::register_connectors();
  return RUN_ALL_TESTS();
}
