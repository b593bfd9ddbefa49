#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "change/transaction.h"
#include "source/binlog/read_options.h"
#include "source/binlog/row_decoder.h"

namespace tailrace::binlog {

// One RowDecoder for each distinct table map. Table ids are reused, so the key is the map's bytes.
class LayoutCache {
 public:
  struct Entry {
    std::string description;
    TableName table;
    std::uint16_t name_digest = 0;
    std::optional<RowDecoder> decoder;
    std::optional<DecodeError> failure;  // Why there is no decoder.
  };

  // `options` outlives this.
  explicit LayoutCache(const ReadOptions& options) : options_{options} {}

  // The entry is valid until the next call.
  [[nodiscard]] Entry& find(Bytes description, const LogFormat& format, const TransactionInfo& in);

  // A table, or with an empty `table.table` a database.
  void forget(const TableName& table);

 private:
  const ReadOptions& options_;
  LogFormat format_;
  std::map<std::string, Entry, std::less<>> entries_;
  Entry* last_ = nullptr;
};

}  // namespace tailrace::binlog
