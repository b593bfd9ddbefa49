#pragma once

#include <memory>
#include <unordered_map>

#include "change/change.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/sink/row_plan.h"
#include "connectors/mysql/sink/table_writer.h"

namespace tailrace::mysql {

// Changes on their way to the target, in few statements and fewer round trips. A batch is filled on
// one thread, and may be applied on another.
class Batch {
 public:
  using Plan = std::shared_ptr<const RowPlan>;

  // `most_bytes` is the largest statement that the target takes.
  explicit Batch(std::size_t most_bytes) : most_bytes_{most_bytes} {}

  // Throws Refused, leaving the batch unchanged.
  void add(const Plan& plan, const Change& change, bool is_scanned);
  // These two are for a plan that `is_merged`, and rows from the log.
  [[nodiscard]] bool has_row(const RowPlan& plan, Row row);
  // Leaves out the row with that key, if there is one.
  void drop_row(const RowPlan& plan, Row row);

  [[nodiscard]] std::size_t bytes() const { return text_.size() + declarations_.size(); }
  // About how much memory it takes.
  [[nodiscard]] std::size_t weight() const { return bytes() + entries_ * sizeof(Entry); }
  [[nodiscard]] bool empty() const { return tables_.empty(); }
  // Whether it takes rows from a table without a key, which may cost a pass over all of that.
  [[nodiscard]] bool searches() const { return searches_; }

  // In the open transaction.
  void apply(Connection& connection) const;

 private:
  struct Piece {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  // A BatchRow, while the buffers may still move.
  struct Entry {
    BatchRow::Kind kind = BatchRow::Kind::inserted;
    bool is_scanned = false;
    bool is_dropped = false;
    bool was_absent = false;  // Its key's first change in the batch was an insert.
    bool replaces = false;
    unsigned zero_enums = 0;
    Piece key;
    Piece values;
    Piece declarations;  // In `declarations_`.
    Piece computed;
    Piece filter;
  };
  struct Table {
    Plan plan;
    std::vector<Entry> entries;
    std::unordered_map<std::string, std::size_t> index_by_key;  // Of the first `indexed` entries.
    std::size_t indexed = 0;
    bool has_logged = false;
    bool ends_with_half = false;  // Of an update that changes the key.
    RowFilter sought;             // Without a key.
    Value purged_to;              // If set, past rows that ended up to then are deleted.
  };

  [[nodiscard]] Bytes view(Piece piece) const {
    return text_.view().substr(piece.offset, piece.size);
  }
  [[nodiscard]] Piece since(std::size_t offset) const { return {offset, text_.size() - offset}; }
  [[nodiscard]] Piece append_key_of(const RowPlan& plan, Row row);
  [[nodiscard]] Entry make_entry(const RowPlan& plan, Row row, BatchRow::Kind kind,
                                 bool is_scanned);
  [[nodiscard]] Entry* find_entry(const RowPlan& plan, Row row);
  void add_version(const Plan& plan, const Change& change, bool is_scanned);
  void add_in_order(const Plan& plan, const Change& change, bool is_scanned);
  Table& table_for(const Plan& plan);
  void merge_last(Table& table) const;
  [[nodiscard]] TableWriter writer_for(Connection& connection, const Table& table) const;

  std::size_t most_bytes_;
  bool searches_ = false;
  std::size_t entries_ = 0;
  Buffer text_;
  Buffer declarations_;
  std::vector<Table> tables_;
  std::unordered_map<const RowPlan*, std::size_t> index_by_plan_;
};

}  // namespace tailrace::mysql
