#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/client/table_definition.h"

namespace tailrace::mysql {

// A column as INFORMATION_SCHEMA.COLUMNS has it.
struct CatalogColumn {
  std::string name;
  std::string data_type;    // `enum`
  std::string column_type;  // `enum('a','b')`
  std::string charset;      // Empty unless it holds text.
  bool is_nullable = true;
  std::optional<std::string> default_text;
  std::string extra;
};

// Labels come in utf8mb4, unless they are binary. Throws DecodeError for an unknown type.
[[nodiscard]] ColumnDefinition define_column(const CatalogColumn& listed, Flavor flavor);

}  // namespace tailrace::mysql
