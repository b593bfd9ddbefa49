#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <vector>

#include "base/workers/worker_pool.h"
#include "connectors/storage/notes.h"
#include "connectors/storage/object_store.h"

namespace tailrace {

// Shows the files of one commit after another, in name order. Used from one thread.
//
// It throws GapError for a file that is lost, or that the store will not show, and Error for one
// whose name is taken.
class Publisher {
 public:
  struct Files {
    std::vector<StagedFile> data;
    std::optional<ResolvedFile> marker;
    bool accept_loss = false;
    std::string_view crash_point;  // After each file.
  };

  // `store` outlives it.
  explicit Publisher(ObjectStore& store) : store_{store} {}

  void publish(const Files& files);

  // The same on another thread, for a store that `is_remote`. `wait` must follow before any more.
  void start(Files files);
  [[nodiscard]] bool is_started() const { return is_started_; }
  // `wait` would not block.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  // Throws what `publish` would have, now and ever after.
  void wait();

 private:
  void publish_file(const StagedFile& file, std::size_t later_files, bool accept_loss);

  ObjectStore& store_;
  bool is_started_ = false;
  std::atomic<bool> has_ended_ = false;
  WorkerPool thread_{1};
};

}  // namespace tailrace
