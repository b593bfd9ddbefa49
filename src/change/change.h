#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "change/table_schema.h"
#include "change/value.h"

namespace tailrace {

// The names that DDL has changed or taken away in one table.
struct Renaming {
  struct ColumnRename {
    std::string from;
    std::string to;
  };

  std::optional<TableName> old_name;  // The former name of the table that has this one.
  bool is_renamed_away = false;       // The table that had this name lives on under another.
  std::vector<ColumnRename> columns;
  std::vector<std::string> dropped_columns;
  // The columns are those of a working table, and the table itself has its old names until the
  // swap.
  bool is_planned = false;
  // They are all that the table has had since it was made as a copy of this one.
  bool is_complete = false;
};

// What DDL did to one table, as far as the source could follow it.
struct SchemaChange {
  enum class Effect {
    unknown,
    nothing,         // As a DROP of a table that never was.
    rows_kept,       // Each row reads as before, but for new columns of NULLs.
    values_changed,  // Rows read differently: see `changed_columns`.
    rows_gone,       // Some may also have gone, or come.
  };

  SchemaPtr before;  // Each is null if there is no such table, or its definition is unknown.
  SchemaPtr after;
  Effect effect = Effect::unknown;
  std::vector<std::string> changed_columns;  // By their new names; dropped ones by their last.
  // Those of them that are still there, and hold other values.
  std::vector<std::string> rewritten_columns;
  // For those of them that are new, if it is known: the one value of every row, as a packed row.
  std::map<std::string, std::string> added_values;
  std::vector<Renaming::ColumnRename>
      computed;               // Columns with a new expression, by each of its inputs.
  bool changes_keys = false;  // Rows may be known by other keys from now on.
  bool is_emptied = false;    // No row is left for certain, after a TRUNCATE, DROP or RENAME.
  // An online schema change takes the table away, to put its copy there with the next statement.
  bool is_half_of_swap = false;
};

struct ColumnValue {
  const Column* column = nullptr;
  Value value;
};

class CascadeGraph;
struct CascadeLink;
struct DdlStatement;

// How a cascade came to a table.
struct CascadePath {
  std::shared_ptr<const CascadeGraph> graph;  // Null if the keys are unknown.
  const CascadeLink* link = nullptr;          // Of `graph`. Null for a table further down.
  bool is_delete = false;                     // What happened to the logged row.
  std::optional<TableName> unwatched;         // A table on the way.
  bool may_have_twins = false;                // The parent's columns are no unique key.
};

// Something in the log that bears on a watched table, and is not a row that we can read.
struct Notice {
  enum class Kind {
    // DDL, with its text in `statement`:
    created,
    altered,          // Neither the rows nor the columns change: an index, a comment.
    columns_changed,  // Rows may look different from now on.
    truncated,        // TRUNCATE, or a partition truncated or dropped.
    rewritten,        // Rows come or go otherwise: an exchanged partition, an imported tablespace.
    dropped,          // Also renamed away, or replaced by CREATE OR REPLACE.
    arrived,          // Renamed to this name, with whatever rows it has.
    swapped,          // One statement took this name from a table and gave it to another.
    // Not DDL:
    rows_unlogged,    // An incident, or an XA commit whose rows we never saw.
    statement_dml,    // DML that was logged as a statement.
    cascade,          // A foreign key may have changed rows. It precedes its parent's own change.
    rows_unreadable,  // Logged, but we cannot tell what they hold.
  };

  Kind kind = Kind::altered;
  // Without one, any watched table may be concerned. An empty `table` means a whole database.
  std::optional<TableName> table;
  std::string_view statement;  // UTF-8, without passwords. Valid as long as the Change is.
  // Unless it is DDL: what happened, and how to keep it from happening again.
  std::string cause;
  Fix fix;

  Renaming renaming;
  SchemaChange schema_change;  // Of DDL.
  // Only on the first notice of a statement, and for a reader that repeats changes.
  std::shared_ptr<const DdlStatement> ddl;
  // The tables of all notices with the same cause, which share the list. May be null.
  std::shared_ptr<const std::vector<TableName>> siblings;
  // Of a cascade, if known: the rows that it took, and their new values unless it deleted them.
  // Valid as long as the Change is.
  std::vector<ColumnValue> where;
  std::vector<ColumnValue> set;
  // The table and the columns that those values were taken from.
  TableName parent;
  std::vector<std::string> parent_columns;
  CascadePath path;
  // The log does not name the table: we have inferred that it may be concerned.
  bool is_inferred = false;

  [[nodiscard]] bool is_ddl() const { return kind < Kind::rows_unlogged; }
};

struct TransactionInfo;

// Where the log has a row.
struct RowOrigin {
  // Of its rows event, or of the compressed payload that holds that.
  struct Event {
    std::uint64_t offset = 0;
    // Events before it in the transaction, without MySQL's GTID and MariaDB's annotations.
    std::uint64_t number = 0;
    std::int64_t unix_seconds = 0;  // When the statement began.
  };

  const TransactionInfo* transaction = nullptr;
  Event event;
  // Both from 0. The halves of an update count once, and unwatched tables not at all.
  std::uint64_t row_in_event = 0;
  std::uint64_t row_in_transaction = 0;
  bool ends_transaction = false;
};

// One step of a transaction. An update never changes the key: that comes as a removal, then an
// insert.
struct Change {
  enum class Kind : std::uint8_t { insert, update, remove, notice };

  Kind kind = Kind::insert;
  SchemaPtr schema;  // Of rows.
  // Of updates and removals. Only the key is sure to be filled in, unless the reader asked for
  // before images.
  Row before;
  Row after;  // Of inserts and updates.
  const Notice* notice = nullptr;
  bool is_half_of_update = false;  // This removal or insert and its neighbour were one update.
  // If the reader asked for single images: this image's number in the transaction, from 1, counting
  // those of unwatched tables.
  std::uint64_t image_number = 0;
  // If the reader asked for origins. A scanned row has none, and a cascade always has its parent's.
  const RowOrigin* origin = nullptr;
  bool is_unchecked = false;  // It was written with foreign keys off.

  // The image that holds this row's key.
  [[nodiscard]] Row keyed_row() const { return kind == Kind::remove ? before : after; }
};

}  // namespace tailrace
