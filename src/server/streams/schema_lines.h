#pragma once

#include <map>
#include <optional>
#include <string>

#include "format/records/record.h"

namespace tailrace {

// Knows which schema a client has last been given for each table.
class SchemaLines {
 public:
  explicit SchemaLines(records::Dialect dialect) : dialect_{dialect} {}

  [[nodiscard]] bool has_given(const TableName& table) const { return given_.contains(table); }
  void note_ddl(const TransactionInfo& transaction);

  // What must come before a record of `schema`, unless the client can read it already. `shown` is
  // the line's `table`. Versions count from `first_version`, if the source has none.
  [[nodiscard]] std::optional<std::string> before(const SchemaPtr& schema, bool is_wide,
                                                  const std::string& shown, unsigned first_version);

 private:
  struct Given {
    SchemaPtr schema;
    std::string fields;
    bool is_wide = false;
    unsigned version = 0;
  };

  records::Dialect dialect_;
  std::map<TableName, Given> given_;
  MariadbGtid last_ddl_;
};

}  // namespace tailrace
