#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "format/parquet/file.h"

// Manifests and manifest lists of format 2, for a table that has no partitions.
namespace tailrace::lake {

// The two fields of a file of position deletes.
[[nodiscard]] const std::vector<parquet::Field>& position_fields();

// A data file or a delete file.
struct ContentFile {
  enum class Content { data, positions, equalities };

  Content content = Content::data;
  std::string path;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::string referenced;  // Of deletes that are all in one data file: its path.
  std::string encoded;     // The whole `data_file` record, with its bounds.

  [[nodiscard]] static ContentFile of(std::string path, const std::vector<parquet::Field>& fields,
                                      const parquet::FileSummary& summary,
                                      std::string referenced = {});
};

struct ManifestEntry {
  enum class Status { existing, added, deleted };

  Status status = Status::added;
  std::int64_t snapshot_id = 0;
  std::int64_t sequence = 0;  // Deletes apply to data files whose number is not above theirs.
  std::int64_t file_sequence = 0;
  ContentFile file;

  [[nodiscard]] bool is_live() const { return status != Status::deleted; }
};

struct Manifest {
  std::string path;
  std::uint64_t bytes = 0;
  int spec_id = 0;
  bool has_deletes = false;
  std::int64_t sequence = 0;
  std::int64_t snapshot_id = 0;
  std::vector<ManifestEntry> entries;  // A manifest list does not have them.
};

[[nodiscard]] std::string manifest_file(const Manifest& manifest,
                                        const boost::json::object& schema);
[[nodiscard]] std::string manifest_list_file(const std::vector<const Manifest*>& manifests,
                                             std::int64_t snapshot_id, std::int64_t sequence);

// These two throw DecodeError.
[[nodiscard]] std::vector<Manifest> parse_manifest_list(Bytes file);
void parse_entries(Bytes file, Manifest& manifest);

}  // namespace tailrace::lake
