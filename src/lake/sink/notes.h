#pragma once

#include <map>
#include <string>

#include "base/bytes.h"
#include "change/table_schema.h"

namespace tailrace::lake {

struct TableNotes {
  std::string token;         // As LakeTable::token, when this job last published or took the table.
  std::string step;          // The last of the batch that is staged, if any.
  bool is_ready = false;     // That batch is to be published. Else later ones will join it.
  bool is_scanning = false;  // A scan has begun, and the batch has what it has brought.
  bool is_stale = false;     // Only a scan that has yet to begin can make the table right.
  bool is_dropped = false;   // By the source. It is forgotten once it is empty.
  bool is_disputed = false;  // The feed has paused, as someone else has changed the table.

  friend bool operator==(const TableNotes&, const TableNotes&) = default;
};

// What the Iceberg sink keeps in the CheckpointStore.
struct LakeNotes {
  std::map<TableName, TableNotes> tables;
  std::string position;    // Of the batches that are ready.
  std::string exclusions;  // As LakeOptions had them when the tables got their rows.

  // Throws Error.
  [[nodiscard]] static LakeNotes parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;
};

}  // namespace tailrace::lake
