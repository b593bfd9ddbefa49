#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/client/connection.h"

namespace tailrace::migrate {

struct TableMove;

// How `ghostferry-sharding` chooses a tenant's tables and rows, which takes a look at the source.
struct Sharding {
  std::string database;
  std::string key;
  std::int64_t value = 0;
  std::vector<std::string> primary_key_tables;
  std::vector<std::string> expressions;  // Regular ones, for the names of tables.
  bool includes = false;                 // They name the tables to take, and not those to leave.

  // The same for as long as the file is, whichever tables come and go.
  [[nodiscard]] std::string text() const;
  // Whether the expressions let that table be copied. Any server can tell. Throws UsageError.
  [[nodiscard]] bool takes(const std::string& table, mysql::Connection& server) const;
  // Excludes the tables that are not the tenant's, and returns the option `where` for the others.
  // Throws Error.
  [[nodiscard]] std::string choose_tables(TableMove& move, const std::stop_token& stop) const;
};

}  // namespace tailrace::migrate
