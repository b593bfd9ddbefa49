#pragma once

#include <map>
#include <optional>

#include "change/table_filter.h"
#include "connectors/mysql/sink/progress_table.h"
#include "copy/verify/compared_table.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {

// One key's row on both servers, at about one time. Without a key: all the rows that are alike.
struct RowDigest {
  std::optional<std::size_t> source;  // A digest of its values; without a key, a count.
  std::optional<std::size_t> target;
  std::string shown_key;      // As a message has it.
  std::int64_t lacking = 0;   // Without a key: how many more of them the source has.
  bool is_certain = false;    // No change that is on its way to the target can explain it.
  bool is_in_flight = false;  // It changed during the look, so its counts say nothing.

  [[nodiscard]] std::string_view difference() const {
    return !target || lacking > 0 ? "missing" : !source || lacking < 0 ? "extra" : "changed";
  }
};

// By the texts of mysql::append_key, or without a key by a hash of the row. Only keys whose rows
// differ are kept.
using RowDigests = std::map<std::string, RowDigest, std::less<>>;

// The progress of the feeds that may write to the target, as its session sees that now.
// `with_stopped` adds those that do not run, but could go on.
using ReadFeeds = std::function<std::vector<mysql::Progress>(bool with_stopped)>;

// Compares a table with its copy. Calls throw as a Connection does.
class TablePair {
 public:
  // Throws Error if they cannot be compared. `sides` outlives it.
  [[nodiscard]] static std::unique_ptr<TablePair> of(Sides& sides, const TableName& table,
                                                     const TableFilter& filter,
                                                     ReadFeeds feeds = nullptr);
  virtual ~TablePair() = default;

  [[nodiscard]] const TableName& name() const { return source_.name(); }
  [[nodiscard]] bool has_key() const { return !source_.description().schema.key.empty(); }
  [[nodiscard]] bool has_transactions() const { return source_.description().engine == "InnoDB"; }
  [[nodiscard]] std::uint64_t rows_compared() const { return rows_compared_; }
  [[nodiscard]] bool is_done() const { return is_done_; }

  // Compares the next part of the table. Rows with writes in flight may differ for a short while.
  [[nodiscard]] virtual RowDigests compare_next() = 0;
  [[nodiscard]] virtual RowDigests look_at(const std::vector<std::string_view>& keys) = 0;
  [[nodiscard]] RowDigests look_again(const RowDigests& earlier);

  // Of all the source's rows, as its session sees them.
  [[nodiscard]] ComparedTable::Sum sum_of_source();

  // Copies the source's rows for these sorted keys to the target, and deletes those that the source
  // lacks. They are among those of the last look. `confirm` is called last before the commit, and
  // may throw.
  virtual void repair(const std::vector<std::string_view>& keys,
                      const std::function<void()>& confirm) = 0;

 protected:
  TablePair(Sides& sides, ComparedTable source, ComparedTable target, TableFilter filter);

  // False for a version that no time shows.
  [[nodiscard]] bool is_compared(bool on_source, Row row) const;
  // A text that is equal for a row of the source and one of the target if their values are.
  void append_values(Buffer& out, bool on_source, const TableSchema& schema, Row row) const;
  void read(bool on_source, const std::string& rows, const ComparedTable::UseRow& use);
  // Throws Error if a repair would do harm. Returns the longest statement that the target takes.
  [[nodiscard]] std::size_t prepare_repair();
  // The same, for rows that only we have written.
  [[nodiscard]] std::size_t prepare_writes();
  [[nodiscard]] mysql::TargetTable written_table() const {
    return {.description = target_.description(), .predicate = target_.predicate()};
  }

  Sides& sides_;
  ComparedTable source_;
  ComparedTable target_;
  TableFilter filter_;
  std::vector<ColumnPair> columns_;  // Those that are compared.
  std::uint64_t rows_compared_ = 0;
  bool is_done_ = false;

 private:
  void append_json(Buffer& out, const ColumnPair& pair, const Column& column, Value value) const;

  bool has_every_column_ = false;
};

}  // namespace tailrace::migrate
