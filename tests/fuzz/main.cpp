// Part of every target. libFuzzer has `main`, and calls this before the first input.

#include "cli/registry/registry.h"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  tailrace::register_connectors();
  return 0;
}
