#include <gmock/gmock.h>

#include "cli/registry/registry.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  tailrace::register_connectors();
  return RUN_ALL_TESTS();
}
