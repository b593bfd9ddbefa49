#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace tailrace {

struct CheckpointPart {
  std::string digest;  // Of the content, in 32 hex digits.
  std::string content;
};

using CheckpointParts = std::vector<CheckpointPart>;

// A checkpoint as stores and sinks keep it. The record changes with each commit. The parts never
// change, and each must be kept before a record that needs it is.
struct StoredCheckpoint {
  std::string record;
  // Null or empty for a small feed. Later checkpoints add to the end of the same list, until one
  // begins a new list without the parts that are no longer needed.
  std::shared_ptr<const CheckpointParts> parts;

  [[nodiscard]] bool empty() const { return record.empty(); }
  [[nodiscard]] bool has_parts() const { return parts && !parts->empty(); }
};

// The parts that one store or sink holds of a job.
class HeldParts {
 public:
  struct Difference {
    CheckpointParts added;
    std::vector<std::string> dropped;  // To erase with the record or after it, never before.
  };

  explicit HeldParts(const StoredCheckpoint& held = {}) {
    update(held, [](auto&&) {});
  }

  // Calls `write` with the difference between the held parts and those of `next`. If `write`
  // throws, no part counts as held.
  void update(const StoredCheckpoint& next, const std::function<void(Difference)>& write);

  // A checksum of the set of parts; 0 for none.
  [[nodiscard]] std::uint64_t sum() const { return sum_; }

 private:
  std::shared_ptr<const CheckpointParts> list_;
  std::size_t listed_ = 0;
  std::set<std::string> digests_;
  std::uint64_t sum_ = 0;
};

}  // namespace tailrace
