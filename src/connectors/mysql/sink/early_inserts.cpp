#include "connectors/mysql/sink/early_inserts.h"

#include <algorithm>

namespace tailrace::mysql {
namespace {

constexpr std::size_t most_removals = 100'000;

std::size_t hash_of_key(const RowPlan& plan, Row row) {
  std::size_t hash = std::hash<std::string>{}(plan.table_sql());
  for (const std::size_t index : plan.schema().key) {
    const bool is_signed = plan.schema().columns[index].type == ColumnType::signed_integer;
    hash = hash * 1'000'003 +
           (is_signed ? static_cast<std::uint64_t>(row[index].as_int()) : row[index].as_uint());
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
