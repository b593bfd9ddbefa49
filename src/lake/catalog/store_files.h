#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/net/url.h"
#include "connectors/storage/s3/s3_settings.h"
#include "lake/catalog/files.h"

namespace tailrace::lake {

// A file's URI as Iceberg's writers spell it, which is never percent-encoded.
struct FileUri {
  std::string scheme;  // `file` or `s3` for each of their spellings.
  std::string bucket;
  std::string name;  // From the root of the bucket or the machine, without a first slash.

  // Throws Error.
  [[nodiscard]] static FileUri parse(const std::string& uri);
  [[nodiscard]] std::string text() const { return scheme + "://" + bucket + "/" + name; }
};

// A location for new tables, without its last slash. Throws UsageError if readers, which parse or
// expand their files' URIs, would not find them there.
[[nodiscard]] std::string checked_location(std::string location);

// Gives the store in which a file's `name` counts, or throws Error if it may not be used.
using StoreFinder = std::function<std::shared_ptr<ObjectStore>(const FileUri&)>;

[[nodiscard]] std::shared_ptr<Files> make_files(StoreFinder find);

// Where a catalog's files may be. A table's metadata can name any file, and need not come from
// whoever runs this process.
struct Reach {
  bool has_local_files = false;
  std::optional<std::filesystem::path> only_folder;
  // The parameters of an s3:// sink. Without them, no bucket can be used.
  std::optional<Url> s3;
  std::optional<std::string> only_bucket;

  // For the whole of a bucket. Throws Error.
  [[nodiscard]] S3Settings settings_for(const std::string& bucket) const;
};

// Opens each store once.
[[nodiscard]] StoreFinder stores_within(Reach reach, const std::stop_token& stop);

}  // namespace tailrace::lake
