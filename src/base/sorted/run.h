#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "base/sorted/entry.h"

// A run is a file of sorted entries that never changes. It is a B-tree, written leaves first:
//
//   a block    its level in 1 byte, and about 4 KiB of entries; then in 4 bytes each, the offset of
//              every 16th entry, the count of those offsets, and a CRC-32
//   the end    the root block's offset in 8 bytes
//
// Above level 0, an entry has a block's last key, and as its value that block's offset and size.
namespace tailrace::sorted {

// A file is gone, or not as it was written.
class Damaged : public TransientError {
 public:
  explicit Damaged(std::filesystem::path path)
      : TransientError{path.string() + " is missing or damaged"}, path_{std::move(path)} {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

class RunWriter {
 public:
  explicit RunWriter(const std::filesystem::path& path);

  // In the order of their keys, which differ.
  void add(const Entry& entry) { add(0, entry); }
  // Syncs the file, and returns its size.
  [[nodiscard]] std::uint64_t finish();

 private:
  struct Level {
    Buffer block;
    Buffer offsets;
    std::size_t last_entry = 0;  // Its offset in `block`.
    std::size_t entries = 0;
  };

  void add(std::size_t level, const Entry& entry);
  void close_block(std::size_t level);
  std::uint64_t write_block(Level& level);

  File file_;
  std::vector<Level> levels_;
  Buffer unwritten_;
  std::uint64_t written_ = 0;
};

// Keys that are sought in order cost little, and others mostly one read. Throws Damaged.
class RunCursor final : public Cursor {
 public:
  RunCursor(const std::filesystem::path& path, std::uint64_t size);

  const Entry* seek(Bytes key) override;
  const Entry* next() override;
  // To within a block.
  [[nodiscard]] std::uint64_t bytes_before(Bytes key) {
    return seek(key) != nullptr ? path_.back().block->offset : size_;
  }

 private:
  struct Block {
    std::uint64_t offset = UINT64_MAX;
    Buffer bytes;
    Bytes entries;  // After the level.
    Bytes offsets;
  };
  // An entry of a block.
  struct Place {
    const Block* block = nullptr;
    Entry entry;
    ByteReader rest{{}};

    [[nodiscard]] bool seek(Bytes key);
    [[nodiscard]] bool next();
  };

  void load(Block& block, std::uint64_t offset, std::uint64_t size);
  void enter_child(std::size_t depth);

  File file_;
  std::uint64_t size_;
  // Both from the root down. A level keeps a few of its blocks, each in a place that its offset
  // gives.
  std::vector<std::vector<Block>> blocks_;
  std::vector<Place> path_;
};

}  // namespace tailrace::sorted
