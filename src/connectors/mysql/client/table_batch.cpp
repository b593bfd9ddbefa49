#include "connectors/mysql/client/table_batch.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "connectors/mysql/client/sql_text.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_tables_at_once = 100;

void add_opening(std::vector<std::string>& statements, const TableName& table,
                 const std::vector<std::string>& questions) {
  statements.emplace_back(ReadTransaction::begin_sql);
  statements.push_back("SELECT * FROM " + quote_name(table) + " LIMIT 0");
  statements.push_back("SHOW CREATE TABLE " + quote_name(table));
  std::ranges::copy(questions, std::back_inserter(statements));
}

// From the answers to one opening.
TableAnswers take_answers(std::span<Answer> answers) {
  TableAnswers taken{std::move(answers[1].is_json), std::move(answers[2].rows.at(0).at(1))};
  std::ranges::move(answers.subspan(3), std::back_inserter(taken.more));
  return taken;
}

}  // namespace

Access begin_with_table(Connection& connection, const TableName& table,
                        const std::vector<std::string>& questions, TableAnswers& answers) {
  std::vector<std::string> statements;
  add_opening(statements, table, questions);
  return await_access(table, [&] {
    std::vector<Answer> all;
    connection.ask_all(statements, all);
    answers = take_answers(all);
  });
}

void ask_of_tables(Connection& connection, std::span<const TableName> tables,
                   const std::function<std::vector<std::string>(const TableName&)>& questions_of,
                   const std::function<void(const TableName&, const TableAnswers*)>& use,
                   bool waits_for_locks) {
  const TableName* awaited = nullptr;
  while (!tables.empty()) {
    std::vector<std::string> statements;
    std::vector<std::size_t> bounds{0};  // Of each table's statements.
    for (const TableName& table : tables.first(std::min(tables.size(), most_tables_at_once))) {
      add_opening(statements, table, questions_of(table));
      statements.emplace_back(ReadTransaction::end_sql);
      bounds.push_back(statements.size());
    }
    std::vector<Answer> answers;
    bool is_locked = false;
    bool is_refused = false;
    try {
      ReadTransaction transaction{connection, ReadTransaction::BegunByCaller{}};
      connection.ask_all(statements, answers);
      transaction.note_ended_by_caller();
    } catch (const LockError&) {
      is_locked = true;
    } catch (const SqlError&) {
      is_refused = true;
    }
    for (std::size_t i = 1; i < bounds.size() && bounds[i] <= answers.size(); ++i) {
      const TableAnswers own =
          take_answers(std::span{answers}.subspan(bounds[i - 1], bounds[i] - bounds[i - 1] - 1));
      use(tables.front(), &own);
      tables = tables.subspan(1);
    }
    if (is_locked && waits_for_locks) {
      if (awaited != &tables.front()) warn_of_locked(tables.front());
      awaited = &tables.front();
    } else if (is_locked || is_refused) {
      use(tables.front(), nullptr);
      tables = tables.subspan(1);
    }
  }
}

}  // namespace tailrace::mysql
