#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "connectors/storage/object_store.h"
#include "scratch_folder.h"

namespace tailrace {

using Files = std::map<std::string, std::string>;  // Contents by name.

// A destination as it outlives any one sink, and as a reader or an accident meets it.
class Place {
 public:
  virtual ~Place() = default;

  [[nodiscard]] virtual std::unique_ptr<ObjectStore> connect() = 0;

  [[nodiscard]] virtual Files visible() const = 0;
  [[nodiscard]] virtual Files staged() const = 0;

  virtual void add(const std::string& name, const std::string& contents) = 0;
  virtual void remove(const std::string& name) = 0;
  virtual void lose_staged() = 0;
  // Forgets what was not synced, if this place can.
  virtual void cut_power() {}
  // Otherwise what a run has staged in vain stays until it expires.
  [[nodiscard]] virtual bool can_discard() const { return true; }
};

[[nodiscard]] std::unique_ptr<Place> local_place();
// Like S3, it finds staged files only by name. Like a disk, it needs syncing.
[[nodiscard]] std::unique_ptr<Place> memory_place();
// The Azure store, over a container in memory. It has no workers, so that its steps have an order.
[[nodiscard]] std::unique_ptr<Place> azure_place();

}  // namespace tailrace
