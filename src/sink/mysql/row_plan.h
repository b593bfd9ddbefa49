#pragma once

#include "sink/mysql/literals.h"
#include "sink/mysql/target_tables.h"

namespace tailrace::mysql {

// How the rows of one schema are written to one table of the target.
class RowPlan {
 public:
  // Throws MessageRefused if they do not fit.
  RowPlan(SchemaPtr schema, const TargetTable& target);

  [[nodiscard]] const TableSchema& schema() const { return *schema_; }
  void append_key(Buffer& out, Row row) const { key_.append(out, *schema_, row); }
  // What `delete_sql` takes in place of the key. Appends nothing if the key will do.
  void append_exact_key(Buffer& out, Row row) const;
  // In parentheses. Returns how many of them are the ENUM value 0, which a strict server refuses.
  unsigned append_values(Buffer& out, Row row) const;

  // Up to and with VALUES.
  [[nodiscard]] std::string insert_sql(bool is_lenient) const;
  [[nodiscard]] std::string delete_sql(std::span<const std::string_view> keys) const;

 private:
  enum class Form { literal, stored_bytes, label_number, document };
  struct Written {
    std::size_t index;
    Form form;
  };

  SchemaPtr schema_;
  RowKey key_;
  std::string table_;  // Quoted.
  std::string columns_;
  std::vector<Written> written_;
  std::vector<Written> exact_key_;  // Empty if `key_` can find no other row.
};

}  // namespace tailrace::mysql
