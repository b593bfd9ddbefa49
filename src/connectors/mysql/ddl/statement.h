#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "change/change.h"
#include "change/charset/charset.h"
#include "connectors/mysql/ddl/foreign_key.h"

namespace tailrace::mysql {

// What is needed to read a query event's text as the server did.
struct SqlContext {
  std::string_view database;  // The session's default, in UTF-8; may be empty.
  Charset charset;            // The client's, which the text is in.
  std::uint64_t sql_mode = 0;
  Flavor flavor = Flavor::mariadb;  // MySQL takes `/*M! ... */` for a plain comment.

  // What else decides the outcome of DDL:
  unsigned version = 0;  // 8.0.22 is 80022.
  std::optional<Charset> server_charset;
  bool explicit_defaults = true;  // explicit_defaults_for_timestamp
  // MySQL has logged it with an xid, which it leaves out where IF NOT EXISTS did nothing.
  bool has_xid = false;
  // The statement may be about a temporary table that hides the real one.
  bool may_be_temporary = false;

  bool has_failed = false;  // It was logged with an error, for what it did before that.
  // The text is from SHOW CREATE TABLE, which puts `?` for the characters of labels outside
  // utf8mb3.
  bool is_shown = false;
};

// What DDL does to one table, or with an empty `table.table` to every table of a database.
struct TableEffect {
  TableName table;
  Notice::Kind kind = Notice::Kind::altered;
  // Whether a definition read from the catalog afterwards may be wrong for rows logged before.
  bool redefines = false;

  Renaming renaming;
  std::vector<std::string> moved_columns;  // By FIRST or AFTER. New ones are not among them.
  // A table is made here, and has just the `added_keys`.
  bool is_new_table = false;
  bool empties = false;  // All of its rows go, and not only a partition's.
  std::vector<ForeignKey> added_keys;
  std::vector<std::string> dropped_keys;  // Names of constraints, which need not be foreign keys.

  // The name loses its table, or gets another.
  [[nodiscard]] bool moves() const {
    return kind == Notice::Kind::dropped || kind == Notice::Kind::arrived ||
           kind == Notice::Kind::swapped;
  }
};

// A query event's SQL, classified by its keywords and the names beside them. That needs no
// definition and never fails; schema/follow.h works out the definitions, where it can.
struct Statement {
  enum class Kind {
    begin,
    commit,
    rollback,
    savepoint,    // With `name`.
    rollback_to,  // With `name`.
    xa_start,
    xa_end,
    xa_commit,    // With `name`.
    xa_rollback,  // With `name`.
    ddl,          // With `effects`, one for each table that it names.
    dml,          // With `targets`.
    harmless,     // Touches no table's rows or definition: GRANT, CREATE VIEW, ANALYZE, FLUSH.
  };

  Kind kind = Kind::harmless;
  // A savepoint's name, unquoted, in UTF-8; or an XA id as `xa_name` gives it.
  std::string name;
  std::vector<TableEffect> effects;
  // The tables that DML may write. Empty when the text does not tell, as for a call of a stored
  // function or a statement that we do not recognise: then it may be any. Tables written through
  // a view, a trigger or a function are not in the text, and so not here. DDL has the table that
  // a query in its text fills.
  std::vector<TableName> targets;
  // What it does besides, that bears on later DDL:
  std::optional<std::string> database;       // It creates or alters this.
  std::optional<TableName> temporary_table;  // It creates this.
  std::optional<TableName> mirrored_table;   // It gives this a trigger of pt-online-schema-change.
  // MySQL's `CREATE TABLE ... START TRANSACTION`: the rows of CREATE ... SELECT follow.
  bool starts_transaction = false;
  // A watched table that is among the above only on the guess that the server ignores letter case.
  std::optional<TableName> guessed_name;

  [[nodiscard]] bool bears_on_definitions() const {
    return kind == Kind::ddl || database || temporary_table || mirrored_table;
  }
};

// Never throws on any text, and takes time in proportion to its size. Names keep the letter case
// that they were typed in, whatever the server's lower_case_table_names.
[[nodiscard]] Statement classify(Bytes sql_text, const SqlContext& logged_context);

// The context that the server parsed the text in, which is not always the one that it logged.
[[nodiscard]] SqlContext context_of_parsing(Bytes sql_text, SqlContext logged);

// The charset that a query event's text is really in. The event names the client's, even for the
// few statements that the server writes itself in UTF-8. `classify` allows for this.
[[nodiscard]] Charset charset_of_text(Bytes sql_text, const Charset& client);

// One spelling for an XA id, `X'6162',X'',1`, so that ids from events and from SQL compare.
[[nodiscard]] std::string xa_name(Bytes gtrid, Bytes bqual, std::uint32_t format_id);

}  // namespace tailrace::mysql
