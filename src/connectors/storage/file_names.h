#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "change/timestamp.h"

namespace tailrace {

// Names one run's files as CockroachDB does:
//
//   <partition>/<time>-<run>-1-<epoch>-<counter>-<topic>-<schema version><extension>
//   <partition>/<time>.RESOLVED
class FileNames {
 public:
  FileNames(std::string partition_format, std::string extension, std::uint64_t epoch);

  // Data files from now on take their time from `clock`, the last checkpoint's.
  void follow(Timestamp clock);

  // Sorts after every name given out before.
  [[nodiscard]] std::string next_data_name(std::string_view topic, std::uint32_t schema_version);
  [[nodiscard]] std::string resolved_name(Timestamp clock) const;

 private:
  [[nodiscard]] std::string stem(Timestamp time) const;

  std::string partition_format_;
  std::string extension_;
  std::uint64_t epoch_;
  std::string run_;
  std::string data_stem_;
  std::uint32_t counter_ = 0;
};

// `topic` as part of a file name; no two give the same. `/`, `\`, `%`, control characters and
// bytes that are not UTF-8 become `%XX`. What is then over 150 bytes is cut, and ends in `%~` and
// a hash, so that the whole name stays within 255.
[[nodiscard]] std::string escape_topic(std::string_view topic);

// The escaped topic, if `name` is that of a data file in any partition format.
[[nodiscard]] std::optional<std::string> topic_in(std::string_view name);
// Of a data file or a marker.
[[nodiscard]] std::optional<Timestamp> time_in(std::string_view name);
// Whether `name` is like `2023-11-27/` or `2023-11-27/16/`.
[[nodiscard]] bool is_partition(std::string_view name);

// 16 hex digits.
[[nodiscard]] std::string random_id();

}  // namespace tailrace
