#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lake/catalog/files.h"
#include "lake/table/manifest.h"
#include "lake/table/metadata.h"

namespace tailrace::lake {

// A file that the table names is not there, or cannot be read.
class BadFile : public Error {
 public:
  explicit BadFile(const std::string& uri, const std::string& fault = "is missing")
      : Error{uri + " " + fault, Fix{"restore it, or rescan that table"}} {}
};

// Some rows of one data file, by position.
class Positions {
 public:
  [[nodiscard]] bool contains(std::uint64_t position) const {
    return position / 64 < words_.size() && (words_[position / 64] >> position % 64 & 1) != 0;
  }
  // False if it was there.
  bool add(std::uint64_t position);
  void add(const Positions& others);
  void for_each(const std::function<void(std::uint64_t)>& visit) const;

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::size_t memory_bytes() const { return words_.size() * sizeof words_[0]; }

 private:
  std::vector<std::uint64_t> words_;
  std::uint64_t count_ = 0;
};

// The files of one snapshot. What it has read is kept for the next, as files never change. Calls
// throw BadFile.
class Contents {
 public:
  using ManifestPtr = std::shared_ptr<const Manifest>;

  struct DataFile {
    const ManifestEntry* entry = nullptr;
    std::vector<const ManifestEntry*> deletes;  // The files that are for this one alone.
  };

  // Null for a table that has none.
  void load(std::shared_ptr<Files> files, const Snapshot* snapshot);
  // These two spare reading what we have just written.
  void adopt(std::string manifest_list, std::vector<ManifestPtr> manifests);
  void remember(const ContentFile& deletes, Positions positions);

  [[nodiscard]] const std::vector<ManifestPtr>& manifests() const { return manifests_; }
  [[nodiscard]] const std::map<std::string, DataFile, std::less<>>& data() const { return data_; }
  // Delete files that no data file needs any more.
  [[nodiscard]] const std::vector<const ManifestEntry*>& dangling() const { return dangling_; }

  [[nodiscard]] Positions deleted_in(const DataFile& file);
  // Bounds what is kept of deletes.
  void rest();

 private:
  using PositionsByFile = std::map<std::string, Positions, std::less<>>;

  const PositionsByFile& read_deletes(const ContentFile& file);

  std::shared_ptr<Files> files_;
  std::string manifest_list_;
  std::vector<ManifestPtr> manifests_;
  std::map<std::string, DataFile, std::less<>> data_;
  std::vector<const ManifestEntry*> shared_deletes_;  // Another engine's, for several data files.
  std::vector<const ManifestEntry*> dangling_;
  std::map<std::string, PositionsByFile> deletes_;  // By the delete file's path.
};

[[nodiscard]] std::vector<Manifest> read_manifest_list(Files& files, const std::string& uri);
void read_entries(Files& files, Manifest& manifest);

// Visits the records of a Parquet file, with their positions.
void read_records(Files& files, const ContentFile& file, const std::vector<parquet::Field>& fields,
                  const std::function<void(std::uint64_t position, Bytes record)>& visit);

}  // namespace tailrace::lake
