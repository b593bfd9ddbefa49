#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/table_definition.h"

// Reading one table's definition from a server, with no more than SELECT on it.
namespace tailrace::mysql {

struct KeyPart {
  std::size_t column = 0;
  bool descending = false;
  // Its type, collation and direction: the order of keys changes only if this does.
  std::string ordering;
  std::string charset;
};

struct CatalogTable {
  TableDefinition definition;
  std::string key_index;  // Empty without a key.
  std::vector<KeyPart> key;
};

// From FROM on, for that table's rows in a view of information_schema.
[[nodiscard]] std::string from_catalog(std::string_view view, const TableName& table);

enum class Access { granted, missing, denied, locked };

// Gives up on another session's lock after the connection's lock_wait_timeout.
[[nodiscard]] Access try_table(Connection& connection, const TableName& table);

// DDL is logged just before it takes effect. This waits for any such DDL on the table, and inside
// a transaction holds off more. It outwaits any lock, so call it holding no other table.
[[nodiscard]] Access open_table(Connection& connection, const TableName& table);

// For a table that the current transaction has opened.
[[nodiscard]] CatalogTable read_table(Connection& connection, const TableName& table);

// SQL for the text of an ENUM or SET, in the charset of `column`'s labels.
[[nodiscard]] std::string label_text_sql(const Column& column, const std::string& expression);
// Takes the labels in `value` from its text. False if the two do not fit.
bool settle_labels(ColumnDefinition& definition, std::uint64_t value, Bytes text);
// The same, from any row of the table that has `value`.
bool learn_labels(Connection& connection, const TableName& table, ColumnDefinition& definition,
                  std::uint64_t value);

}  // namespace tailrace::mysql
