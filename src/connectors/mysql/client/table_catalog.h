#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "change/table_description.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/client/table_definition.h"
#include "connectors/mysql/ddl/foreign_key.h"

// Reading one table's definition from a server, with no more than SELECT on it.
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

// The FROM and WHERE clauses for that table's rows in a view of information_schema.
[[nodiscard]] std::string from_catalog(std::string_view view, const TableName& table);

[[nodiscard]] bool has_database(Connection& connection, const std::string& database);

enum class Access { granted, missing, denied, locked };

// Gives up on another session's lock after the connection's lock_wait_timeout.
[[nodiscard]] Access try_table(Connection& connection, const TableName& table);

// DDL is logged just before it takes effect. This waits for any such DDL on the table, and inside
// a transaction holds off more. The wait has no limit, so hold no other table meanwhile.
[[nodiscard]] Access open_table(Connection& connection, const TableName& table);
// The same, where `open` sends the statements, and is called again after a lock's timeout.
[[nodiscard]] Access await_access(const TableName& table, const std::function<void()>& open);
void warn_of_locked(const TableName& table);

// For a table that the current transaction has opened.
[[nodiscard]] CatalogTable read_table(Connection& connection, const TableName& table);

// The same through table_batch.h, where these are the first questions. Nothing for the few tables
// of which `read_table` must ask more.
struct TableAnswers;
[[nodiscard]] std::vector<std::string> definition_questions(const TableName& table, Flavor flavor);
[[nodiscard]] std::optional<CatalogTable> answered_table(const TableName& table, Flavor flavor,
                                                         const TableAnswers& answers);

// SQL for the text of an ENUM or SET, in the charset of `column`'s labels.
[[nodiscard]] std::string label_text_sql(const Column& column, const std::string& expression);
// Takes the labels in `value` from its text. False if the two do not fit.
bool settle_labels(ColumnDefinition& definition, std::uint64_t value, Bytes text);
// The same, from any row of the table that has `value`.
bool learn_labels(Connection& connection, const TableName& table, ColumnDefinition& definition,
                  std::uint64_t value);

// The foreign keys that change `table`'s rows, in what SHOW CREATE TABLE gives. MariaDB's catalog
// hides their rules from a reader.
[[nodiscard]] std::vector<ForeignKey> cascading_keys(const TableName& table,
                                                     const std::string& create_table);

// The same from a server, once any DDL on the table has ended. Nothing if it is hidden from us.
// Without `waits_for_locks`, a table that stays under LOCK TABLES is read all the same.
[[nodiscard]] std::optional<std::vector<ForeignKey>> read_cascading_keys(
    Connection& connection, const TableName& table, bool waits_for_locks = true);
[[nodiscard]] std::map<TableName, std::optional<std::vector<ForeignKey>>> read_cascading_keys(
    Connection& connection, std::span<const TableName> tables, bool waits_for_locks = true);

[[nodiscard]] TableTraits read_column_traits(Connection& connection, const TableName& table);

}  // namespace tailrace::mysql
