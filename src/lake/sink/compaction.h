#pragma once

#include <cstdint>
#include <vector>

#include "lake/sink/lake_table.h"

namespace tailrace::lake {

struct FileLoad {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;
  std::uint64_t deleted = 0;
};

// The indexes of the files that are worth rewriting as one; a bounded amount of work.
[[nodiscard]] std::vector<std::size_t> choose_compaction(const std::vector<FileLoad>& files);

// Makes one such rewrite, unless the table is not as this job left it under `token`. Returns
// whether there may be more to do. Throws BadFile.
bool compact(LakeTable& table, const std::string& token);

}  // namespace tailrace::lake
