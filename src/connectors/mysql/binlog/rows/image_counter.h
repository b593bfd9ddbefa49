#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/rows/row_decoder.h"

namespace tailrace::mysql::binlog {

// Counts the row images in events of unwatched tables. That takes only the table map's types, so
// it needs neither column names nor a catalog.
class ImageCounter {
 public:
  // What cannot be read counts as none: it must not stop a reader of other tables.
  [[nodiscard]] std::uint64_t count(Bytes description, const LogFormat& format, const Event& rows);

 private:
  RowDecoder& decoder_for(Bytes description, const LogFormat& format);

  LogFormat format_;
  std::map<std::string, RowDecoder, std::less<>> decoders_;
  std::vector<Value> nulls_;
  std::optional<Arena> arena_;
};

}  // namespace tailrace::mysql::binlog
