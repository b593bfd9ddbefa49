#pragma once

#include "feed/store.h"

namespace tailrace {

// The store of a feed that ends with its process, and only has to outlast a reconnection.
class MemoryStore final : public FeedStore {
 public:
  MemoryStore() = default;
  // With a folder of its own, the feed can keep an index of cascades.
  explicit MemoryStore(std::filesystem::path folder) : folder_{std::move(folder)} {}

  [[nodiscard]] std::filesystem::path shared_folder() const override { return folder_; }
  [[nodiscard]] std::uint64_t job_id() const override { return 1; }

  StoredFeed begin_epoch() override {
    ++stored_.epoch;
    return stored_;
  }

  void save_notes(Bytes notes) override { stored_.sink_notes = notes; }
  void save_checkpoint(const StoredCheckpoint& checkpoint, Bytes notes) override {
    stored_.checkpoint = checkpoint;
    stored_.sink_notes = notes;
  }
  void save_pause(Bytes pause, std::string_view) override { stored_.pause = pause; }
  void record_decision(std::string_view) override {}

 private:
  std::filesystem::path folder_;
  StoredFeed stored_;
};

}  // namespace tailrace
