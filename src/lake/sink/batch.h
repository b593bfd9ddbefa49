#pragma once

#include <optional>
#include <string>

#include "lake/sink/lake_table.h"
#include "lake/sink/step.h"

namespace tailrace::lake {

// Nothing if that file is gone.
[[nodiscard]] std::optional<Step> read_step(Files& files, const std::string& uri);

// The staged steps of one table.
struct Batch {
  std::vector<std::string> steps;  // Their URIs, oldest first.
  bool replaces = false;

  // Nothing if any of its files is gone.
  [[nodiscard]] static std::optional<Batch> ending_in(const std::string& step, Files& files);

  // Finds the rows that it removes in the table as last loaded, and writes the delete files.
  // Throws MissingFile and IndexDamaged.
  [[nodiscard]] Edit resolve(LakeTable& table) const;
};

}  // namespace tailrace::lake
