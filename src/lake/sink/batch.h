#pragma once

#include <optional>
#include <string>

#include "lake/sink/lake_table.h"
#include "lake/sink/step.h"

namespace tailrace::lake {

// Nothing if that file is gone or damaged.
[[nodiscard]] std::optional<Step> read_step(Files& files, const std::string& uri);

// The staged steps of one table.
struct Batch {
  struct Link {
    std::string uri;
    Step step;  // Without its removed ids, which are read again when their turn comes.
    bool removes = false;
  };

  std::vector<Link> links;  // Oldest first.

  [[nodiscard]] bool replaces() const { return links.front().step.replaces; }

  // Nothing if any of its files is gone.
  [[nodiscard]] static std::optional<Batch> ending_in(const std::string& step, Files& files);

  // Finds the rows that it removes in the table as last loaded, and writes the delete files.
  // Throws BadFile and IndexDamaged.
  [[nodiscard]] Edit resolve(LakeTable& table) const;
};

}  // namespace tailrace::lake
