#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "base/sorted/memtable.h"
#include "base/sorted/run.h"
#include "base/sorted/run_file.h"

namespace tailrace::sorted {

// An ordered map of bytes in a folder: a log-structured merge tree. Writes read nothing, and full
// memtables are written and merged on other threads. Used from one thread.
//
// Files never change, so a list of them is a version of the map. The owner stores the list that
// `sync` gives, in one step with whatever it must agree with, and then calls `release`. After a
// crash at any point, or any call that throws, the stored list opens as it was.
//
// Reads throw Damaged, and then delete that file, so that the list no longer opens.
class SortedMap {
 public:
  struct Limits {
    std::size_t memtable_bytes = 16 << 20;
    std::uint64_t least_run_bytes = 64 << 10;  // Smaller runs are merged as if of this size.
  };
  using KeyTest = std::function<bool(Bytes key)>;
  // Returns whether to go on. It must not use the map.
  using Visit = std::function<bool(Bytes key, Bytes value)>;

  // `files` are the oldest first. Other files of earlier epochs go with the first `release`, and no
  // sooner: until it has stored a list, the owner may have a successor that needs them. The folder
  // is made at the first write. Throws Damaged.
  SortedMap(std::filesystem::path folder, std::uint64_t epoch, const std::vector<RunFile>& files,
            Limits limits);
  SortedMap(const SortedMap&) = delete;
  SortedMap& operator=(const SortedMap&) = delete;
  ~SortedMap() { is_closing_ = true; }

  void put(Bytes key, Bytes value) { add({key, value}); }
  void erase(Bytes key) { add({key, std::nullopt}); }
  void clear();
  // Writes read nothing, so only the owner knows what they replace. Once about half of all bytes
  // are obsolete, all files are merged.
  void note_obsolete(std::uint64_t bytes) { obsolete_ += bytes; }
  // Roughly, in the files.
  [[nodiscard]] std::uint64_t bytes_between(Bytes first, Bytes end);
  // Merges may drop the keys that fail this test. They call a copy of it, on another thread.
  void keep_only(KeyTest is_wanted) { is_wanted_ = std::move(is_wanted); }

  // Valid until the next call.
  [[nodiscard]] std::optional<Bytes> find(Bytes key);
  // The keys that have `prefix` and are not below `from`, in order.
  void scan(Bytes prefix, Bytes from, const Visit& visit);

  [[nodiscard]] std::vector<RunFile> sync();
  // Deletes the files that the last `sync` no longer listed.
  void release();

 private:
  struct Run {
    RunFile file;
    std::unique_ptr<RunCursor> cursor;
  };
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  void add(const Entry& entry) {
    active_->add(entry);
    if (active_->bytes() >= limits_.memtable_bytes) flush(std::launch::async);
  }
  [[nodiscard]] const std::vector<Cursor*>& cursors();
  [[nodiscard]] Run open(RunFile file) const;
  [[nodiscard]] std::string new_name();
  [[nodiscard]] RunFile write_run(std::string name, const std::vector<Cursor*>& newest_first,
                                  bool is_oldest, const KeyTest& is_wanted) const;
  void flush(std::launch when);
  void finish_flush();
  void merge_if_due();
  [[nodiscard]] std::future<RunFile> merge(Range range, std::launch when);
  void replace(Range range, RunFile merged);

  std::filesystem::path folder_;
  std::uint64_t epoch_;
  Limits limits_;
  KeyTest is_wanted_;
  std::unique_ptr<Memtable> active_ = std::make_unique<Memtable>();
  std::unique_ptr<Memtable> flushed_ = std::make_unique<Memtable>();
  std::vector<Run> runs_;  // The oldest first.
  std::vector<Cursor*> cursors_;
  std::vector<std::string> replaced_;  // Since the last `sync`.
  std::vector<std::string> unlisted_;
  std::uint64_t obsolete_ = 0;  // Since the last flush.
  bool has_new_names_ = false;

  // Last, as their threads use the rest.
  std::atomic<bool> is_closing_ = false;
  Range merged_;
  std::future<RunFile> merging_;
  std::future<RunFile> flushing_;
};

}  // namespace tailrace::sorted
