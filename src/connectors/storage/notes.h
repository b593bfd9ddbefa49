#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "connectors/storage/object_store.h"

namespace tailrace {

struct ResolvedFile {
  std::string name;
  std::string contents;
};

// What a storage sink keeps in the CheckpointStore.
struct StorageNotes {
  std::string partition_format;  // Empty until the first file.
  // Names that may have something staged which no checkpoint counts.
  std::vector<std::string> begun;
  // What the checkpoint counts as delivered but may not be published yet, in name order.
  std::vector<StagedFile> pending;
  std::optional<ResolvedFile> resolved;

  // Throws Error.
  [[nodiscard]] static StorageNotes parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;
};

}  // namespace tailrace
