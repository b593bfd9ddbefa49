#pragma once

#include <optional>

#include "connectors/mysql/sink/dialect.h"
#include "connectors/mysql/sink/rewrite/phrase.h"

namespace tailrace::mysql::rewrite {

// Rewrites one statement for Dialect. It is no parser: it knows the words that must change, and
// passes on the rest for the target to judge. Each part gives an empty text for what is left out.
class Rewriter {
 public:
  struct Input {
    SqlContext context;
    std::string utf8mb4_collation;
    const Renames& renames;
    const TableDescription* table = nullptr;  // If the text is its SHOW CREATE TABLE.
    std::set<std::string> taken;
    Dialect::FindCopy find_copy;
  };

  Rewriter(const Dialect& dialect, Input input);

  // Call it once.
  [[nodiscard]] Translation run(Bytes sql);

 private:
  // statements.cpp
  std::string statement(Phrase sql);
  std::string create_table(Phrase sql);
  std::string create_index(Phrase sql);
  std::string drop_index(Phrase sql);
  std::string alter_table(Phrase sql);
  std::string alteration(Phrase clause);
  std::string addition(Phrase clause);
  std::string removal(Phrase clause);
  std::string alter_part(Phrase clause);
  std::string element(Phrase definition);
  std::string take_subject(Phrase& sql);
  std::string take_table(Phrase& sql, std::string_view database);
  std::string take_condition(Phrase& sql) const;

  // columns.cpp
  struct ColumnHead {
    std::string name;
    std::string former_name;  // Of a column that is changed.
    std::string type;         // The bare word on the target, in lower case.
    const Column* described = nullptr;
    bool is_bare_uuid = false;
  };
  std::string column(Phrase definition, std::string former_name = "");
  std::string column_type(ColumnHead& head, Phrase& definition);
  std::string column_attribute(const ColumnHead& head, Phrase& rest, const Phrase& all);
  std::string default_value(const ColumnHead& head, Phrase value);
  [[nodiscard]] bool loses_dashes(const ColumnHead& head) const;
  [[nodiscard]] bool becomes_json(const std::string& name, Phrase attributes) const;

  // keys.cpp
  void note_keys(const std::vector<Phrase>& elements);
  std::string constraint(Phrase definition);
  std::string check(const std::string& name, Phrase& rest);
  std::string references(Phrase& rest);
  std::string index(Phrase definition);
  std::string index_options(Phrase options, const std::string& name);
  std::string hashed_part(Phrase part);
  [[nodiscard]] std::string constraint_name(const std::string& name) const;
  std::string claim_constraint(std::string_view type, const std::string& name);

  // options.cpp
  std::string options(Phrase list);
  std::string option(Phrase& rest, const Phrase& all);
  std::string engine_option(const std::string& name, const std::string& value);
  std::string charset(const std::string& name, bool has_collation);
  std::string collation(const std::string& name);

  // engines.cpp
  void note_engine(Phrase options);
  std::string widened_type(const ColumnHead& head, const Phrase& definition);
  void key_auto_increment(const std::string& column);
  void plan_restore();

  // versioning.cpp
  // Takes a clause about system versioning, if the target needs something else for it.
  std::optional<std::string> unversioned(Phrase& rest);
  [[nodiscard]] bool is_needless_row_end(Phrase key_part) const;

  // expressions.cpp
  std::string expression(Phrase sql);
  std::optional<std::string> call(Phrase& sql);
  std::optional<std::string> foreign_call(const std::string& function, Phrase arguments);

  void note(std::string change);

  const Dialect& dialect_;
  Input input_;
  bool to_mysql_;    // From MariaDB.
  bool to_mariadb_;  // From MySQL.
  Translation result_;
  TableName source_;
  TableName target_;
  bool is_create_ = false;
  bool sets_collation_ = false;      // An ALTER does, in a clause of its own.
  std::vector<std::string> added_;   // Columns, keys and checks that follow those of the statement.
  std::set<std::string> indexed_;    // Columns of a CREATE's keys, in lower case.
  std::set<std::string> leading_;    // Those that are the first of one.
  std::string engine_;               // The source's, if the statement names one other than InnoDB.
  std::vector<std::string> undone_;  // Clauses that undo what InnoDB needed.
  bool is_too_wide_ = false;         // For a page of InnoDB.
};

}  // namespace tailrace::mysql::rewrite
