#pragma once

#include <string>
#include <string_view>

#include "change/table_schema.h"

// Names and text for SQL that runs on a Connection, whose sql_mode and charset are ours.
namespace tailrace::mysql {

[[nodiscard]] inline std::string enclose(std::string_view text, char quote,
                                         std::string_view doubled) {
  std::string result{quote};
  for (const char c : text) result.append(doubled.find(c) == std::string_view::npos ? 1 : 2, c);
  return result + quote;
}

[[nodiscard]] inline std::string quote_text(std::string_view text) {
  return enclose(text, '\'', "'\\");
}

[[nodiscard]] inline std::string quote_name(std::string_view name) {
  return enclose(name, '`', "`");
}

[[nodiscard]] inline std::string quote_name(const TableName& name) {
  return quote_name(name.database) + "." + quote_name(name.table);
}

}  // namespace tailrace::mysql
