#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/storage/object_store.h"

namespace tailrace::lake {

// A table's files, by the full URIs that Iceberg calls them. Used from one thread. A call that
// throws may or may not have taken effect.
class Files {
 public:
  virtual ~Files() = default;

  // A file under a name that is never used twice. After `finish` these calls find it, though it
  // may still be on its way. The Upload must not outlive this.
  [[nodiscard]] virtual std::unique_ptr<Upload> create(const std::string& uri) = 0;
  // Waits until all that was created so far is there for anyone, and would survive a power cut.
  virtual void sync() = 0;

  // These two give nothing if there is no such file.
  [[nodiscard]] virtual std::optional<std::string> read(const std::string& uri) = 0;
  [[nodiscard]] virtual std::optional<std::string> read(const std::string& uri,
                                                        std::uint64_t offset, std::size_t size) = 0;

  // The files whose URIs start with `stem`, in that folder alone, spelled as `stem` is.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& stem) = 0;
  // The file need not be there.
  virtual void remove(const std::string& uri) = 0;
  // Drops what a killed process left unfinished under `stem`, as far as the store can tell.
  virtual void abandon(const std::string& stem) = 0;
};

}  // namespace tailrace::lake
