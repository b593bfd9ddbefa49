#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/text/time_text.h"
#include "change/change.h"
#include "change/position/position.h"

namespace tailrace {

// Where and when a transaction committed, in either coordinate mode.
struct TransactionInfo {
  FileCoordinate begin;
  std::uint64_t end_offset = 0;
  std::optional<Gtid> gtid;
  std::uint32_t server_id = 0;
  std::uint32_t thread_id = 0;  // 0 where the log does not say.
  std::optional<std::uint64_t> xid;
  WallTime commit_time;
  Duration commit_time_precision{};  // The commit may be later than `commit_time` by under this.
  bool two_phase = false;            // An XA transaction, prepared earlier in the log.
  bool has_ddl = false;

  [[nodiscard]] Coordinate end() const {
    return Coordinate{FileCoordinate{begin.file, end_offset}};
  }

  // By its GTID if it has one, which holds on a replica too.
  [[nodiscard]] std::string name() const { return gtid ? to_text(*gtid) : begin.text(); }
};

// Unique among the rows that one feed reads.
[[nodiscard]] inline std::string name_of(const RowOrigin& row) {
  return row.transaction->name() + " row " + std::to_string(row.row_in_transaction);
}

// A committed transaction's changes to watched tables, as a cursor: it may be larger than memory.
class Transaction {
 public:
  virtual ~Transaction() = default;

  [[nodiscard]] virtual const TransactionInfo& info() const = 0;

  // The next change, valid until the next call; null at the end.
  [[nodiscard]] virtual const Change* next() = 0;
  // Before the first `next`: shows the changes that an earlier reader has delivered.
  virtual void show_earlier(const std::function<void(const Change&)>& /*use*/) {}
  // Counts the last change as not delivered, so that the stream's position is just before it.
  // The stream is of no further use, except for that position.
  virtual void put_back() = 0;

  // Changes handed out so far, counting those that were delivered before a resume.
  [[nodiscard]] virtual std::uint64_t count() const = 0;
  // The `delivered` part of the stream's position, while the rest of that stays the same. Empty
  // otherwise, as after the last change.
  [[nodiscard]] virtual Delivered delivered_so_far() const { return {}; }
};

}  // namespace tailrace
