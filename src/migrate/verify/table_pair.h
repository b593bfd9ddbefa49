#pragma once

#include <map>
#include <optional>

#include "change/table_filter.h"
#include "migrate/verify/compared_table.h"
#include "migrate/verify/row_digest.h"
#include "migrate/verify/sides.h"

namespace tailrace::migrate {

// One key's row on both servers, at about one time.
struct Sighting {
  std::optional<std::size_t> source;  // A digest of its values.
  std::optional<std::size_t> target;
  std::string shown_key;  // As a message has it.

  [[nodiscard]] std::string_view difference() const {
    return !target ? "missing" : !source ? "extra" : "changed";
  }
};

// By the texts of mysql::append_key. Only keys whose rows differ are kept.
using Sightings = std::map<std::string, Sighting, std::less<>>;

// Compares a table with its copy. Calls throw as a Connection does.
class TablePair {
 public:
  // Throws Error if they cannot be compared. `sides` outlives it.
  TablePair(Sides& sides, const TableName& table, const TableFilter& filter);

  [[nodiscard]] const TableName& name() const { return source_.name(); }
  [[nodiscard]] std::uint64_t rows_compared() const { return rows_compared_; }
  [[nodiscard]] bool is_done() const { return is_done_; }

  // Compares the next range of keys. Writes on the way make rows differ that soon will not.
  [[nodiscard]] Sightings compare_next();
  [[nodiscard]] Sightings look_at(const std::vector<std::string_view>& keys);
  [[nodiscard]] Sightings look_again(const Sightings& earlier);

  // Gives the target the source's rows for these sorted keys, or none where that has none.
  // `confirm` is called last before the commit, and may throw.
  void repair(const std::vector<std::string_view>& keys, const std::function<void()>& confirm);

 private:
  void pair_columns(const TableFilter& filter);
  [[nodiscard]] bool are_keys_ordered_alike() const;
  [[nodiscard]] Sightings compare_range();
  [[nodiscard]] Sightings compare_listed_keys();
  [[nodiscard]] Sightings narrow(const mysql::Selection& ours, const mysql::Selection& theirs,
                                 std::uint64_t target_rows);
  void sight(bool on_source, const std::string& rows, Sightings& sightings);
  void require_no_namesake(std::span<const std::string_view> some,
                           std::span<const std::string_view> all);

  Sides& sides_;
  ComparedTable source_;
  ComparedTable target_;
  std::vector<ColumnPair> columns_;  // Those that are compared.
  RowDigest digest_;
  mysql::CatalogTable target_order_;      // The source's key, under the target's names.
  std::optional<mysql::KeyRange> range_;  // The next to compare.
  bool is_listing_target_ = false;        // That range is of the target's keys.
  std::uint64_t target_rows_passed_ = 0;  // In that range.
  std::uint64_t rows_compared_ = 0;
  bool is_done_ = false;
};

}  // namespace tailrace::migrate
