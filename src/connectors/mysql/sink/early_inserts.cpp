#include "connectors/mysql/sink/early_inserts.h"

#include <algorithm>

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_removals = 100'000;

// Equal for any two keys that the target takes for one. So it has only the parts that are equal
// when their values are, and no text, which compares by a collation or a prefix.
std::size_t hash_of_key(const RowPlan& plan, Row row) {
  const TableSchema& schema = plan.schema();
  std::size_t hash = std::hash<std::string>{}(plan.table_sql());
  for (const std::size_t index : schema.key) {
    const ColumnType type = schema.columns[index].type;
    if (type == ColumnType::signed_integer) {
      hash = hash * 1'000'003 + static_cast<std::size_t>(row[index].as_int());
    } else if (type == ColumnType::unsigned_integer) {
      hash = hash * 1'000'003 + row[index].as_uint();
    } else if (type == ColumnType::uuid) {
      hash = hash * 1'000'003 + std::hash<Bytes>{}(row[index].as_bytes());
    }
  }
  return hash;
}

}  // namespace

bool EarlyInserts::allows(const RowPlan& plan, Row row) const {
  const std::size_t hash = hash_of_key(plan, row);
  return std::ranges::none_of(open_, [&](const Transaction& each) {
    return each.is_unknown || each.removed.contains(hash);
  });
}

void EarlyInserts::note_removal(const RowPlan& plan, Row row) {
  Transaction& last = open_.back();
  last.is_unknown |= last.removed.size() >= most_removals;
  if (!last.is_unknown) last.removed.insert(hash_of_key(plan, row));
}

void EarlyInserts::begin_next(std::size_t uncommitted) {
  while (open_.size() > uncommitted) open_.pop_front();
  open_.emplace_back();
}

}  // namespace tailrace::mysql
