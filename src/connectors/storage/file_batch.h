#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "connectors/storage/file_encoder.h"
#include "connectors/storage/file_names.h"
#include "connectors/storage/object_store.h"
#include "connectors/storage/storage_settings.h"
#include "format/message_sink.h"

namespace tailrace {

// Sorts messages into the files of the next commit, and stages those. A topic has one open file
// at a time, whose lines, or records, gather in memory and go to the store a block at a time.
//
// Staging a file can itself take memory (a compressor, an S3 part), so only so many are staged at
// once, and the others keep gathering. When their lines reach the bound, the largest close early.
class FileBatch {
 public:
  // Is told of names before anything is staged under them.
  using Announce = std::function<void(std::span<const std::string>)>;

  // `store` and `names` outlive it.
  FileBatch(ObjectStore& store, FileNames& names, StorageSettings settings, FileEncoding encoding,
            Announce announce);

  void write(const Message& message);

  [[nodiscard]] std::size_t closed_files() const { return closed_.size(); }
  [[nodiscard]] std::uint64_t closed_bytes() const { return closed_bytes_; }
  [[nodiscard]] std::size_t open_file_count() const { return open_.size(); }

  // Closes every file, waits until all are staged, and hands them over in name order. The next
  // batch starts empty.
  [[nodiscard]] std::vector<StagedFile> finish();

 private:
  struct OpenFile {
    std::string topic;
    std::uint32_t schema_version = 0;
    RecordLayout layout;
    std::string name;
    bool announced = false;

    Buffer lines;
    std::size_t held_bytes = 0;  // The most that `lines` has held, since it keeps its memory.
    std::size_t due_bytes = 0;   // The size of `lines` at which to call `pass_on`.

    std::unique_ptr<Upload> upload;  // Null until staging begins.
    std::unique_ptr<FileEncoder> encoder;
    std::uint64_t staged_bytes = 0;
  };

  OpenFile& file_for(const Message& message);
  [[nodiscard]] bool can_stage(const OpenFile& file) const;
  [[nodiscard]] std::size_t next_due_bytes(const OpenFile& file) const;
  void pass_on(OpenFile& file);
  void free_memory();
  void announce(std::span<OpenFile* const> files);
  void stage_lines(OpenFile& file, bool last);
  void close(OpenFile& file);
  [[nodiscard]] std::vector<OpenFile*> open_files();

  ObjectStore& store_;
  FileNames& names_;
  StorageSettings settings_;
  std::size_t block_bytes_;
  Announce announce_;
  std::size_t bytes_per_upload_;

  std::map<std::string, OpenFile, std::less<>> open_;  // By topic.
  OpenFile* last_written_ = nullptr;
  std::size_t held_bytes_ = 0;
  std::size_t uploads_ = 0;
  std::map<std::string, std::unique_ptr<Upload>> closed_;  // By name.
  std::uint64_t closed_bytes_ = 0;
};

}  // namespace tailrace
