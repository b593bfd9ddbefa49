#pragma once

#include "base/io/spool.h"
#include "copy/table_move.h"
#include "copy/verify/keyed_pair.h"

namespace tailrace::migrate {

// Compares the rows of a joined table that the tenant's rows on the source refer to. Other tenants
// may refer to them too. So a repair adds the missing ones, deletes none, and replaces one only if
// `tailrace.joined_rows` says that it was added for this tenant, and no other refers to it there.
class JoinedPair final : public KeyedPair {
 public:
  // Throws Error if they cannot be compared, or the references do not fit. `sides` outlives it.
  JoinedPair(Sides& sides, const JoinedTable& table, const TableFilter& filter);

  RowDigests compare_next() override;
  // Leaves those rows as they are that it may not write.
  void repair(const std::vector<std::string_view>& keys,
              const std::function<void()>& confirm) override;
  [[nodiscard]] bool may_replace(std::string_view key);
  // After the cutover: no row counts as added for this tenant any more.
  void forget_added();

 private:
  void list_keys(const JoinedTable::Reference& reference);
  [[nodiscard]] std::string replaceable_rows(std::string_view key, bool is_in_zone);
  void write(std::span<const std::string_view> keys, std::size_t most_bytes);

  static constexpr std::size_t keys_memory_bytes = 8 << 20;

  std::vector<JoinedTable::Reference> references_;
  std::string owner_;       // SQL for a digest of the table and the tenant.
  std::size_t listed_ = 0;  // References.
  Spool keys_{keys_memory_bytes};
};

// Throws Error unless the table has a key of one column, and each reference is a column of that
// kind in a table that is copied.
void require_joinable(Sides& sides, const JoinedTable& table, const TableFilter& filter);

}  // namespace tailrace::migrate
