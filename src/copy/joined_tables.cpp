#include "copy/joined_tables.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "copy/live_check.h"
#include "copy/verify/joined_pair.h"
#include "copy/verify/verify.h"

namespace tailrace::migrate {
namespace {

// Returns the rows that still differ.
RowDigests mend_next(JoinedPair& pair) {
  RowDigests found = pair.compare_next();
  if (found.empty()) return found;
  std::vector<std::string_view> keys;
  for (const auto& [key, digest] : found) keys.emplace_back(key);
  pair.repair(keys, [] { crash_point("before-joined-rows"); });
  return pair.look_at(keys);
}

}  // namespace

bool bring_joined_rows(const TableMove& move, Sides& sides, bool is_locked, Deadline deadline) try {
  for (const JoinedTable& table : move.joined) {
    for (JoinedPair pair{sides, table, move.filter}; !pair.is_done();) {
      if (Steady::now() >= deadline) return false;
      RowDigests left = mend_next(pair);
      std::erase_if(left, [&](const auto& entry) {
        const auto& [key, digest] = entry;
        return !is_locked && (!digest.source || !digest.target || pair.may_replace(key));
      });
      if (left.empty()) continue;
      for (const auto& [key, digest] : left) print_difference(table.name, digest);
      throw WrongTarget{
          fmt::format("{} rows of {} that the tenant refers to differ on the target, where other "
                      "tenants may use them",
                      left.size(), table.name.text()),
          Fix{"make them equal by hand, or have the tenant refer to other rows"}};
    }
  }
  return true;
} catch (const TransientError&) {
  throw;
} catch (const Error& error) {
  throw WrongTarget{error.what(), error.fix()};
}

void release_joined_rows(const TableMove& move, const mysql::ServerAddress& source) try {
  Sides sides{source, move.target, {}};
  for (const JoinedTable& table : move.joined) JoinedPair{sides, table, move.filter}.forget_added();
} catch (const Error& error) {
  log::warn("tailrace.joined_rows on the target still lists this tenant's rows: {}", error.what());
}

}  // namespace tailrace::migrate
