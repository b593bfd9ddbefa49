#pragma once

#include <memory>

#include "feed/sink.h"
#include "lake/sink/lake_table.h"

namespace tailrace::lake {

// Once either is reached, every table's changes are staged. The first bounds memory, at 32 bytes
// each, and the second the spools and a data file.
struct GatherLimits {
  std::uint64_t changes = 1 << 20;
  std::uint64_t bytes = 256 << 20;
};

[[nodiscard]] std::unique_ptr<Sink> make_iceberg_sink(std::unique_ptr<Catalog> catalog,
                                                      const LakeOptions& options,
                                                      GatherLimits limits = {});

}  // namespace tailrace::lake
