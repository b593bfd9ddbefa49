#pragma once

#include <set>
#include <string>

#include "change/table_description.h"
#include "connectors/mysql/sink/target.h"

namespace tailrace::mysql {

// Puts one server's table definitions into the words of another.
class Dialect {
 public:
  explicit Dialect(Connection& target);

  // The target's nearest. Throws Error if it has none.
  [[nodiscard]] std::string collation_for(const std::string& collation) const;
  [[nodiscard]] std::string create_table(const TableDescription& table,
                                         const Renames& renames) const;

 private:
  bool is_mariadb_;
  std::set<std::string> collations_;
};

}  // namespace tailrace::mysql
