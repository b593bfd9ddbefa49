#pragma once

#include <map>
#include <optional>

#include "change/table_filter.h"
#include "copy/verify/compared_table.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {

// One key's row on both servers, at about one time.
struct RowDigest {
  std::optional<std::size_t> source;  // A digest of its values.
  std::optional<std::size_t> target;
  std::string shown_key;  // As a message has it.

  [[nodiscard]] std::string_view difference() const {
    return !target ? "missing" : !source ? "extra" : "changed";
  }
};

// By the texts of mysql::append_key. Only keys whose rows differ are kept.
using RowDigests = std::map<std::string, RowDigest, std::less<>>;

// Compares a table with its copy. Calls throw as a Connection does.
class TablePair {
 public:
  // Throws Error if they cannot be compared. `sides` outlives it.
  TablePair(Sides& sides, const TableName& table, const TableFilter& filter);

  [[nodiscard]] const TableName& name() const { return source_.name(); }
  [[nodiscard]] std::uint64_t rows_compared() const { return rows_compared_; }
  [[nodiscard]] bool is_done() const { return is_done_; }

  // Compares the next range of keys. Rows with writes in flight may differ for a short while.
  [[nodiscard]] RowDigests compare_next();
  [[nodiscard]] RowDigests look_at(const std::vector<std::string_view>& keys);
  [[nodiscard]] RowDigests look_again(const RowDigests& earlier);

  // Copies the source's rows for these sorted keys to the target, and deletes those that the source
  // lacks. `confirm` is called last before the commit, and may throw.
  void repair(const std::vector<std::string_view>& keys, const std::function<void()>& confirm);

 private:
  void pair_columns(const TableFilter& filter);
  [[nodiscard]] bool are_keys_ordered_alike() const;
  [[nodiscard]] RowDigests compare_range();
  [[nodiscard]] RowDigests compare_listed_keys();
  [[nodiscard]] RowDigests narrow(const mysql::Selection& ours, const mysql::Selection& theirs,
                                  std::uint64_t target_rows);
  void digest_rows(bool on_source, const std::string& rows, RowDigests& digests);
  void require_no_key_collision(std::span<const std::string_view> some,
                                std::span<const std::string_view> all);

  Sides& sides_;
  ComparedTable source_;
  ComparedTable target_;
  std::vector<ColumnPair> columns_;  // Those that are compared.
  DigestSql digest_;
  mysql::CatalogTable target_order_;      // The source's key, under the target's names.
  std::optional<mysql::KeyRange> range_;  // The next to compare.
  bool is_listing_target_ = false;        // That range is of the target's keys.
  std::uint64_t target_rows_passed_ = 0;  // In that range.
  std::uint64_t rows_compared_ = 0;
  bool is_done_ = false;
};

}  // namespace tailrace::migrate
