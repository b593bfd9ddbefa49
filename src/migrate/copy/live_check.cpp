#include "migrate/copy/live_check.h"

#include "base/log.h"
#include "migrate/verify/verify.h"
#include "source/mysql/scan/barrier.h"
#include "source/mysql/server_link.h"

// A table is tracked before it is compared. So each key either was equal when its range was read
// and has not changed since, or is looked at again. And a key that differs although the feed has
// not changed it, from before the look until after the target caught up, really differs.
namespace tailrace::migrate {
namespace {

constexpr std::size_t most_doubtful_keys = 200'000;
constexpr Duration catch_up_wait = std::chrono::seconds{1};

}  // namespace

bool LiveCheck::catch_up(Deadline deadline) {
  caught_up_to_ = mysql::log_end(sides_.source());
  return milestones_.await(Coordinate{caught_up_to_}, deadline, sides_.stop()).has_value();
}

bool LiveCheck::compare_some(const std::vector<TableName>& loaded) {
  std::erase_if(tables_, [&](const auto& entry) {
    return !watch_.is_tracked(entry.first) || !std::ranges::binary_search(loaded, entry.first);
  });
  if (watch_.is_filling_up()) recheck(Steady::now() + catch_up_wait);
  for (const TableName& name : loaded) {
    auto found = tables_.find(name);
    if (found == tables_.end()) {
      // Its last chunks, or the changes from before it was tracked, may still be on their way.
      watch_.track(name);
      if (!catch_up(Steady::now() + catch_up_wait)) return true;
      found = tables_.emplace(name, Table{TablePair{sides_, name, filter_}}).first;
    }
    Table& table = found->second;
    if (table.pair.is_done()) continue;
    if (table.doubtful.size() >= most_doubtful_keys) {
      if (!recheck(Steady::now() + catch_up_wait) || table.different.size() < most_doubtful_keys)
        return true;
      throw Error{"too many rows of " + name.text() + " differ to go on",
                  Fix{"see that nothing else writes to the target, then run again with --rescan"}};
    }
    for (const auto& [key, sighting] : table.pair.compare_next()) table.doubtful.insert(key);
    if (table.pair.is_done())
      log::info("compared {}: {} rows", name.text(), table.pair.rows_compared());
    return true;
  }
  return false;
}

bool LiveCheck::recheck(Deadline deadline) {
  for (auto& [name, table] : tables_) table.doubtful.merge(watch_.take_changed(name));
  if (!catch_up(deadline)) return false;
  std::map<TableName, Sightings> seen;
  std::optional<bool> is_visible;
  for (auto& [name, table] : tables_) {
    if (table.doubtful.empty()) continue;
    Sightings found = table.pair.look_at({table.doubtful.begin(), table.doubtful.end()});
    if (!found.empty()) {
      // The log, and so the target, can be ahead of what a SELECT on the source sees.
      if (!is_visible)
        is_visible = mysql::await_visibility(sides_.source(), caught_up_to_, sides_.stop());
      found = table.pair.look_again(found);
    }
    table.doubtful.clear();
    for (const auto& [key, sighting] : found) table.doubtful.insert(key);
    std::erase_if(table.different, [&](const std::string& key) { return !found.contains(key); });
    if (!found.empty()) seen[name] = std::move(found);
  }
  if (seen.empty() || is_visible != true) return true;
  if (!catch_up(deadline)) return false;
  for (const auto& [name, found] : seen) {
    for (const auto& [key, sighting] : found) {
      if (watch_.has_changed(name, key) || !tables_.at(name).different.insert(key).second) continue;
      print_difference(name, sighting);
    }
  }
  return true;
}

bool LiveCheck::is_clean(const std::vector<TableName>& loaded) const {
  return std::ranges::all_of(loaded, [&](const TableName& name) {
    const auto found = tables_.find(name);
    return found != tables_.end() && watch_.is_tracked(name) && found->second.pair.is_done() &&
           found->second.doubtful.empty();
  });
}

std::size_t LiveCheck::differences() const {
  std::size_t count = 0;
  for (const auto& [name, table] : tables_) count += table.different.size();
  return count;
}

LiveCheck::TableState LiveCheck::state_of(const TableName& table) const {
  const auto found = tables_.find(table);
  if (found == tables_.end()) return {};
  return {found->second.pair.rows_compared(), found->second.pair.is_done(),
          found->second.different.size()};
}

}  // namespace tailrace::migrate
