#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/client/table_catalog.h"

// Asking about tables in few round trips. As with `open_table`, each table's questions are asked in
// a transaction that has opened it and holds no other, so the answers fit one definition, and show
// all DDL that was logged before.
namespace tailrace::mysql {

struct TableAnswers {
  std::vector<bool> is_json;  // For the columns of SELECT *.
  std::string create_table;
  std::vector<Answer> more;  // To the caller's questions.
};

// Begins such a transaction, which the caller must end whatever comes of it. Waits for locks.
[[nodiscard]] Access begin_with_table(Connection& connection, const TableName& table,
                                      const std::vector<std::string>& questions,
                                      TableAnswers& answers);

// Calls `use` for each table in turn, outside any transaction. It gets null if the server has
// refused a question, or if the table is locked and `waits_for_locks` is off.
void ask_of_tables(Connection& connection, std::span<const TableName> tables,
                   const std::function<std::vector<std::string>(const TableName&)>& questions_of,
                   const std::function<void(const TableName&, const TableAnswers*)>& use,
                   bool waits_for_locks = true);

}  // namespace tailrace::mysql
