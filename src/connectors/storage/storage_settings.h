#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/compressor.h"
#include "base/net/url.h"

namespace tailrace {

struct StorageSettings {
  // A file closes once its size after compression exceeds this.
  std::uint64_t file_bytes = 16 << 20;
  std::string partition_format = "daily";  // Or `hourly`, or `flat`.

  Compression compression = Compression::none;

  // The two bounds on memory: for lines not yet handed to the store, and for the compressors and
  // uploads of files that are being staged.
  std::size_t line_memory_bytes = 20 << 20;
  std::size_t staging_memory_bytes = 20 << 20;
};

// In the place of `line_memory_bytes`. Small Parquet files are slow to query.
inline constexpr std::size_t record_memory_bytes = 32 << 20;

// The URI parameters of every storage sink.
inline const std::vector<std::string> storage_parameters{"file_size", "partition_format"};

// Whether AUTH is `implicit`, and not `specified`. Throws UsageError.
[[nodiscard]] bool take_implicit_auth(Url& url);
// `part` reads like "the bucket".
[[noreturn]] void throw_wrong_parameter(std::string_view part, std::string fix);

// Takes `storage_parameters` out of `url`. Throws UsageError.
[[nodiscard]] StorageSettings take_storage_settings(Url& url);

}  // namespace tailrace
