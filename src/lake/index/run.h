#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "lake/index/row_id.h"

// A sorted run of the index, in a file that never changes:
//
//   blocks of 4 KiB   127 entries as they are in memory, then a CRC-32 and zeros
//   JSON              the members of Run
//   4 bytes, 4 bytes  that JSON's size, and its CRC-32
//
// It is never synced. Whatever a power cut or a person does to it shows in a checksum.
namespace tailrace::lake {

struct IndexEntry {
  RowId id;
  std::uint32_t file = 0;  // Among its run's.
  std::uint32_t position = 0;

  friend auto operator<=>(const IndexEntry&, const IndexEntry&) = default;
};

struct Run {
  struct Covered {
    std::string path;  // Of a data file. Empty if another run has that file's rows too.
    std::uint64_t rows = 0;
  };

  std::filesystem::path path;
  std::string identity;  // Which fields the ids are made of.
  std::vector<Covered> files;
  std::uint64_t entries = 0;
  std::uint64_t least_lead = 0;
  std::uint64_t greatest_lead = 0;

  // Throws DamagedRun.
  [[nodiscard]] static Run read(const std::filesystem::path& path);
};

// The file is gone, or not as it was written.
struct DamagedRun : std::exception {
  explicit DamagedRun(std::filesystem::path damaged) : path{std::move(damaged)} {}
  std::filesystem::path path;
};

struct RunBlock {
  static constexpr std::size_t capacity = 127;

  std::array<IndexEntry, capacity> entries;
  std::array<std::uint32_t, 8> checksum{};
};

class RunWriter {
 public:
  explicit RunWriter(const std::filesystem::path& folder);

  // In the order of their ids.
  void add(const IndexEntry& entry);
  [[nodiscard]] Run finish(std::string identity, std::vector<Run::Covered> files);

 private:
  void flush();

  Run run_;
  File file_;
  std::vector<RunBlock> blocks_;
  std::uint64_t blocks_written_ = 0;
};

// Holds one block. Calls throw DamagedRun.
class RunReader {
 public:
  // `run` outlives it.
  explicit RunReader(const Run& run);

  [[nodiscard]] const IndexEntry& at(std::uint64_t index) {
    if (index / RunBlock::capacity != held_) load(index / RunBlock::capacity);
    return block_.entries[index % RunBlock::capacity];
  }
  // The first index from `from` on whose id is not below `id`. Costs the logarithm of the distance.
  [[nodiscard]] std::uint64_t seek(const RowId& id, std::uint64_t from);

 private:
  void load(std::uint64_t number);

  const Run* run_;
  File file_;
  RunBlock block_;
  std::uint64_t held_ = UINT64_MAX;
};

}  // namespace tailrace::lake
