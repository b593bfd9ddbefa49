#pragma once

#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

// Compares a range of keys at a time.
class KeyedPair : public TablePair {
 public:
  KeyedPair(Sides& sides, ComparedTable source, ComparedTable target, const TableFilter& filter);

  RowDigests compare_next() override;
  RowDigests look_at(const std::vector<std::string_view>& keys) override;
  void repair(const std::vector<std::string_view>& keys,
              const std::function<void()>& confirm) override;

 protected:
  [[nodiscard]] RowDigests compare_keys(const std::vector<std::string>& keys);
  // Writes the source's rows with these keys, in the open transaction.
  void insert_rows(const std::vector<std::string_view>& keys, const mysql::TargetTable& table,
                   std::size_t most_bytes);

 private:
  [[nodiscard]] bool are_keys_ordered_alike() const;
  [[nodiscard]] bool has_respelled_json() const;
  [[nodiscard]] RowDigests compare_range();
  [[nodiscard]] RowDigests compare_listed_keys();
  [[nodiscard]] RowDigests narrow(const mysql::Selection& ours, const mysql::Selection& theirs,
                                  std::uint64_t target_rows);
  void digest_rows(bool on_source, const std::string& rows, RowDigests& digests);
  void require_no_key_collision(std::span<const std::string_view> some,
                                std::span<const std::string_view> all);

  DigestSql digest_;
  mysql::CatalogTable target_order_;      // The source's key, under the target's names.
  std::optional<mysql::KeyRange> range_;  // The next to compare.
  bool is_listing_target_ = false;        // That range is of the target's keys.
  std::uint64_t target_rows_passed_ = 0;  // In that range.
};

}  // namespace tailrace::migrate
