#pragma once

#include <memory>
#include <unordered_map>

#include "change/change.h"
#include "connectors/mysql/client/connection.h"
#include "connectors/mysql/sink/row_plan.h"

namespace tailrace::mysql {

// Changes on their way to the target, as few large statements. batch.cpp says why that is safe. A
// batch is filled on one thread, and may be applied on another.
class Batch {
 public:
  using Plan = std::shared_ptr<const RowPlan>;

  // `most_bytes` is the largest statement that the target takes.
  explicit Batch(std::size_t most_bytes) : most_bytes_{most_bytes} {}

  // Throws Refused, leaving the batch unchanged.
  void add(const Plan& plan, const Change& change, bool is_scanned);
  [[nodiscard]] std::size_t bytes() const { return text_.size() + declarations_.size(); }
  [[nodiscard]] bool empty() const { return tables_.empty(); }
  // Whether it takes rows from a table without a key, which may cost a pass over all of that.
  [[nodiscard]] bool searches() const { return searches_; }

  void apply(Connection& connection) const;

 private:
  struct Piece {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  struct Entry {
    Piece key;
    Piece values;        // Empty if the row ends up deleted.
    Piece computed;      // The literals of RowPlan::computed, as the source has them.
    Piece declarations;  // In `declarations_`.
    unsigned zero_enums = 0;
    bool is_scanned = false;
    bool is_on_target = false;  // Or would be, if it had been scanned yet.
    // Without a key: how many such rows go, and how many come after that.
    std::size_t removed = 0;
    std::size_t added = 0;
  };
  struct Table {
    Plan plan;
    std::vector<Entry> entries;
    std::unordered_map<std::string, std::size_t> index_by_key;  // Of the first `indexed` entries.
    std::size_t indexed = 0;
    bool has_logged = false;
    RowFilter removed;  // Without a key.
    Value purged_to;    // If set, past rows that ended up to then are deleted.
  };

  [[nodiscard]] Bytes view(Piece piece) const {
    return text_.view().substr(piece.offset, piece.size);
  }
  [[nodiscard]] Piece since(std::size_t offset) const { return {offset, text_.size() - offset}; }
  [[nodiscard]] Entry make_entry(const RowPlan& plan, Row row, bool has_values, bool is_scanned);
  void add_version(const Plan& plan, const Change& change, bool is_scanned);
  void add_keyless(const Plan& plan, const Change& change, bool is_scanned);
  void apply_keyless(Connection& connection, const Table& table) const;
  Table& table_for(const Plan& plan);
  void merge_last(Table& table) const;
  void remove(Connection& connection, const RowPlan& plan,
              std::span<const Entry* const> entries) const;
  void insert(Connection& connection, const RowPlan& plan,
              std::span<const Entry* const> entries) const;
  void insert_all(Connection& connection, const RowPlan& plan,
                  std::span<const Entry* const> entries) const;
  void require_computed_alike(Connection& connection, const Table& table, bool is_scanned) const;

  std::size_t most_bytes_;
  bool searches_ = false;
  Buffer text_;
  Buffer declarations_;
  std::vector<Table> tables_;
  std::unordered_map<const RowPlan*, std::size_t> index_by_plan_;
};

}  // namespace tailrace::mysql
