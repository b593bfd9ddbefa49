#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "change/change.h"

namespace tailrace {

// How an option that names a column stays with it through renames.
struct RenamedColumns {
  // By the table and the option's value: the names that the column may have, the likeliest first.
  // All are in lower case.
  std::map<std::pair<TableName, std::string>, std::vector<std::string>> names;

  void follow(const Notice& ddl, const std::string& given);
  [[nodiscard]] std::optional<std::size_t> find(const TableSchema& schema,
                                                const std::string& given) const;

  friend bool operator==(const RenamedColumns&, const RenamedColumns&) = default;
};

}  // namespace tailrace
