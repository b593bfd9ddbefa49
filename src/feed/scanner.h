#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text/time_text.h"
#include "change/position/coordinate.h"
#include "change/table_schema.h"
#include "change/value.h"

namespace tailrace {

// A source's clock, and where its log ended no earlier than that. A feed orders its scans and its
// clock against the stream by asking whether the stream has reached `log_end`.
struct Watermark {
  WallTime time;
  Coordinate log_end;
};

// SQL that a scanner may use to leave out rows which the feed would not send.
struct ScanCondition {
  std::string sql;
  std::set<std::string> columns;
  bool is_range = false;  // It holds one column to constants, so an index serves it.
};

struct ChunkRequest {
  TableName table;
  std::string cursor;  // An earlier chunk's `next_cursor`; empty for the first.
  std::size_t rows = 0;
  // The chunk must show all that was committed up to this coordinate. Unset where there is
  // no stream to merge with.
  std::optional<Coordinate> visible_to;
  // A two-phase transaction has changed the table. Such a commit may become visible out of turn.
  bool after_two_phase = false;
  // Read all of the table, as it is exactly at the chunk's `read_by`.
  bool is_snapshot = false;
  // For a snapshot: other tables to read at that instant, and those whose changes may cascade into
  // any of them.
  std::vector<TableName> companions;
  std::vector<TableName> ancestors;
  std::vector<ScanCondition> conditions;  // On `table`.
};

// One range of a table's keys, as a single statement or a few saw it. Memory does not grow with
// its size.
class Chunk {
 public:
  virtual ~Chunk() = default;

  // Valid until the next call. Throws DecodeError.
  [[nodiscard]] virtual std::optional<Row> next() = 0;
  // Goes back to the first row.
  virtual void rewind() = 0;

  SchemaPtr schema;  // Null if the table does not exist.
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  // Nothing was read: the table has no key, or no instant was found for its snapshot.
  bool needs_snapshot = false;
  Watermark read_by;                               // Nothing logged after this shows in the chunk.
  std::vector<std::unique_ptr<Chunk>> companions;  // One for each of the request's.
};

// Reads tables by key over a connection that is its own while it reads. Used from one thread at a
// time.
class Scanner {
 public:
  // Gets the cursor after this chunk, or nothing if it is the table's last.
  using OnPlanned = std::function<void(std::optional<std::string> next_cursor)>;

  virtual ~Scanner() = default;

  // Calls `on_planned` once, before the rows are read, so that the next chunk can be started.
  [[nodiscard]] virtual std::unique_ptr<Chunk> read(const ChunkRequest& request,
                                                    const OnPlanned& on_planned) = 0;
};

}  // namespace tailrace
