#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "change/transaction.h"
#include "connectors/mysql/binlog/read_options.h"
#include "connectors/mysql/binlog/rows/row_decoder.h"

namespace tailrace::mysql::binlog {

// One RowDecoder for each distinct table map. Table ids are reused, so the key is the map's bytes.
class LayoutCache {
 public:
  struct Entry {
    std::string description;
    TableName table;
    std::uint16_t name_digest = 0;
    std::optional<RowDecoder> decoder;
    std::optional<DecodeError> failure;  // Why there is no decoder.
    bool has_names = false;              // The map names its columns, so needs no catalog.
    std::uint64_t table_id = 0;          // As last seen.
    std::uint64_t revision = 0;          // Of its definition.
  };

  // `options` outlives this.
  explicit LayoutCache(const ReadOptions& options) : options_{options} {}

  // `file` and `offset` are a boundary of the rows' group. The entry is valid until the next call.
  [[nodiscard]] Entry& find(Bytes description, std::uint64_t table_id, const LogFormat& format,
                            const std::string& file, std::uint64_t offset);

  // A table, or with an empty `table.table` a database.
  void forget(const TableName& table);
  void clear();

 private:
  Entry& entry_of(Bytes description);
  void refresh(Entry& entry, const FileCoordinate& coordinate);

  const ReadOptions& options_;
  LogFormat format_;
  std::map<std::string, Entry, std::less<>> entries_;
  Entry* last_ = nullptr;
};

}  // namespace tailrace::mysql::binlog
