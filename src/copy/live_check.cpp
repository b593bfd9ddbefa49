#include "copy/live_check.h"

#include "base/log.h"
#include "base/text/text.h"
#include "connectors/mysql/client/sql_text.h"
#include "connectors/mysql/source/scan/barrier.h"
#include "connectors/mysql/source/server_link.h"
#include "copy/table_state.h"
#include "copy/verify/verify.h"

// A table is tracked before it is compared. So each key either was equal when its range was read
// and has not changed since, or is looked at again. And a key that differs although the feed has
// not changed it, from before the look until after the target caught up, really differs.
//
// Rows without a key cannot be looked up, so their changes are not looked at one by one. Such a
// table is compared as of one position in the log, each time that all of it is compared.
namespace tailrace::migrate {
namespace {

constexpr std::size_t most_doubtful_keys = 200'000;
constexpr Duration catch_up_wait = std::chrono::seconds{1};
// The caller looks at every table between two calls, so one call takes many small ones.
constexpr Duration small_tables_turn = std::chrono::milliseconds{250};

// While it lives, the session sees what other transactions have not committed.
class DirtyReads {
 public:
  explicit DirtyReads(mysql::Connection& connection) : connection_{connection} {
    connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
  }
  DirtyReads(const DirtyReads&) = delete;
  DirtyReads& operator=(const DirtyReads&) = delete;
  ~DirtyReads() {
    try {
      connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    } catch (const std::exception&) {
      connection_.interrupt();  // So that it is replaced.
    }
  }

 private:
  mysql::Connection& connection_;
};

// Whether a transaction keeps a row locked for longer than a second. The read waits for each row in
// turn, and lets go of it at once, as it does not match.
bool has_lasting_lock(mysql::Connection& source, const TableName& table) {
  source.execute("SET innodb_lock_wait_timeout = 1");
  try {
    source.execute("SELECT 1 FROM " + mysql::quote_name(table) +
                   " USE INDEX () WHERE RAND() < 0 LOCK IN SHARE MODE");
    return false;
  } catch (const mysql::LockError&) {
    return true;
  }
}

// In place of that, where it would wait for other tenants' rows too.
bool has_uncommitted_rows(mysql::Connection& source, TablePair& pair) {
  const ComparedTable::Sum committed = pair.sum_of_source();
  const DirtyReads dirty{source};
  const ComparedTable::Sum written = pair.sum_of_source();
  return written.rows != committed.rows || written.digests != committed.digests;
}

}  // namespace

Fix mend_the_target(const Sides& sides) {
  if (sides.is_shared()) {
    return {
        "see that nothing else writes the tenant's rows on the target, and mend them with "
        "tailrace verify --repair --delete-extra and this copy's --where"};
  }
  return {
      "see that nothing else writes to the target, and mend the rows with tailrace verify --repair "
      "--delete-extra"};
}

bool LiveCheck::catch_up(Deadline deadline) {
  caught_up_to_ = mysql::log_end(sides_.source());
  return waiters_.await(Coordinate{caught_up_to_}, deadline, sides_.stop()).has_value();
}

std::unique_ptr<TablePair> LiveCheck::pair_of(const TableName& table) {
  return TablePair::of(sides_, table, filter_, [this](bool /*with_stopped*/) {
    std::vector<mysql::Progress> feeds;
    if (auto own = mysql::read_progress(sides_.target(), job_id_)) feeds.push_back(std::move(*own));
    return feeds;
  });
}

bool LiveCheck::compare_some(const std::vector<TableName>& loaded) {
  std::erase_if(tables_, [&](const auto& entry) {
    return !watch_.is_tracked(entry.first) || !std::ranges::binary_search(loaded, entry.first);
  });
  if (watch_.is_filling_up()) recheck(Steady::now() + catch_up_wait);
  const Deadline end = Steady::now() + small_tables_turn;
  bool has_compared = false;
  for (const TableName& name : loaded) {
    auto found = tables_.find(name);
    if (found == tables_.end()) {
      // The table's last chunks, or the changes from before it was tracked, may still be on their
      // way.
      watch_.track(name);
      if (!catch_up(Steady::now() + catch_up_wait)) return true;
      std::unique_ptr<TablePair> pair = pair_of(name);
      if (!pair->has_key()) watch_.ignore_keys(name);
      std::optional<std::string> time;
      if (!sides_.shares(name))
        time = update_times(sides_.target(), {sides_.renames().of(name)}).at(0);
      found = tables_.emplace(name, Table{std::move(pair), std::move(time)}).first;
    }
    Table& table = found->second;
    if (table.pair->is_done()) continue;
    if (table.doubtful.size() >= most_doubtful_keys) {
      if (!recheck(Steady::now() + catch_up_wait) || table.different.size() < most_doubtful_keys)
        return true;
      throw Error{"too many rows of " + name.text() + " differ to go on",
                  Fix{"see that nothing else writes to the target, then run again with --rescan"}};
    }
    compare_range(table);
    has_compared = true;
    if (!table.pair->is_done()) break;
    log::info("compared {}: {} rows", name.text(), table.pair->rows_compared());
    if (Steady::now() >= end) break;
  }
  return has_compared;
}

void LiveCheck::compare_range(Table& table) {
  const Deadline began = Steady::now();
  std::optional<DirtyReads> dirty;
  if (seeks_uncommitted_ && table.pair->has_key()) dirty.emplace(sides_.source());
  table.may_be_locked = seeks_uncommitted_ && !dirty && table.pair->has_transactions();
  for (const auto& [key, digest] : table.pair->compare_next()) {
    table.doubtful.insert(key);
    if (dirty && table.maybe_uncommitted.size() < 2 * most_doubtful_keys)
      table.maybe_uncommitted.insert(key);
  }
  table.took += Steady::now() - began;
}

void LiveCheck::compare_quickest(Duration budget) {
  const Deadline deadline = Steady::now() + budget;
  std::multimap<Duration, Table*> by_time;
  for (auto& [name, table] : tables_) by_time.emplace(table.took, &table);
  for (const auto& [took, table] : by_time) {
    if (Steady::now() + took >= deadline) return;
    const std::unique_ptr<TablePair> again = pair_of(table->pair->name());
    do {
      for (const auto& [key, digest] : again->compare_next()) table->doubtful.insert(key);
    } while (!again->is_done() && Steady::now() < deadline);
  }
}

void LiveCheck::forget(const TableName& table) {
  watch_.note_reload(table);
  tables_.erase(table);
}

void LiveCheck::forget_all() {
  for (const auto& [name, table] : std::exchange(tables_, {})) watch_.note_reload(name);
}

// A key that an open transaction has changed differs in every such look, until that has ended.
void LiveCheck::recheck_uncommitted(Table& table) {
  if (table.may_be_locked) {
    table.may_be_locked = sides_.shares(table.pair->name())
                              ? has_uncommitted_rows(sides_.source(), *table.pair)
                              : has_lasting_lock(sides_.source(), table.pair->name());
  }
  CopyWatch::Keys& keys = table.maybe_uncommitted;
  if (keys.empty()) return;
  const DirtyReads dirty{sides_.source()};
  const RowDigests found = table.pair->look_at({keys.begin(), keys.end()});
  std::erase_if(keys, [&](const std::string& key) { return !found.contains(key); });
}

bool LiveCheck::recheck(Deadline deadline) {
  for (auto& [name, table] : tables_) {
    CopyWatch::Keys changed = watch_.take_changed(name);
    if (!changed.empty()) table.update_time.reset();
    if (table.pair->has_key()) table.doubtful.merge(changed);
  }
  if (!catch_up(deadline)) return false;
  std::map<TableName, RowDigests> seen;
  std::optional<bool> is_visible;
  for (auto& [name, table] : tables_) {
    recheck_uncommitted(table);
    if (table.doubtful.empty()) continue;
    RowDigests found = table.pair->look_at({table.doubtful.begin(), table.doubtful.end()});
    if (!found.empty() && table.pair->has_key()) {
      // The log, and so the target, can be ahead of what a SELECT on the source sees.
      if (!is_visible)
        is_visible = mysql::await_visibility(sides_.source(), caught_up_to_, sides_.stop());
      if (!table.pair->has_transactions() &&
          !mysql::await_idle_table(sides_.source(), name, sides_.stop()))
        is_visible = false;
      found = table.pair->look_again(found);
    }
    table.doubtful.clear();
    for (const auto& [key, digest] : found) table.doubtful.insert(key);
    std::erase_if(table.different, [&](const std::string& key) { return !found.contains(key); });
    if (!found.empty()) seen[name] = std::move(found);
  }
  if (seen.empty()) return true;
  if (!catch_up(deadline)) return false;
  for (const auto& [name, found] : seen) {
    for (const auto& [key, digest] : found) {
      Table& table = tables_.at(name);
      const bool is_real = table.pair->has_key()
                               ? is_visible == true && !watch_.has_changed(name, key)
                               : digest.is_certain;
      if (is_real && table.different.insert(key).second) print_difference(name, digest);
    }
  }
  return true;
}

bool LiveCheck::is_clean(const std::vector<TableName>& loaded) const {
  return std::ranges::all_of(loaded, [&](const TableName& name) {
    const auto found = tables_.find(name);
    return found != tables_.end() && watch_.is_tracked(name) && found->second.pair->is_done() &&
           found->second.doubtful.empty();
  });
}

std::size_t LiveCheck::differences() const {
  std::size_t count = 0;
  for (const auto& [name, table] : tables_) count += table.different.size();
  return count;
}

void LiveCheck::require_no_differences() const {
  std::vector<TableName> copies;
  for (const auto& [name, table] : tables_) {
    if (!table.different.empty()) copies.push_back(sides_.renames().of(name));
  }
  if (copies.empty()) return;
  throw WrongTarget{fmt::format("{} rows differ between the source and {} on the target",
                                differences(), listed(copies)),
                    mend_the_target(sides_)};
}

std::optional<TableName> LiveCheck::uncommitted() const {
  for (const auto& [name, table] : tables_) {
    if (!table.maybe_uncommitted.empty() || table.may_be_locked) return name;
  }
  return std::nullopt;
}

std::set<TableName> LiveCheck::updated_by_others() {
  std::vector<TableName> idle;
  std::vector<TableName> copies;
  for (const auto& [name, table] : tables_) {
    if (!table.update_time) continue;
    idle.push_back(name);
    copies.push_back(sides_.renames().of(name));
  }
  const std::vector<std::string> times = update_times(sides_.target(), copies);
  std::set<TableName> updated;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    if (!times[i].empty() && times[i] != tables_.at(idle[i]).update_time &&
        watch_.is_quiet(idle[i]))
      updated.insert(idle[i]);
  }
  return updated;
}

LiveCheck::TableState LiveCheck::state_of(const TableName& table) const {
  const auto found = tables_.find(table);
  if (found == tables_.end()) return {};
  return {found->second.pair->rows_compared(), found->second.pair->is_done(),
          found->second.different.size()};
}

}  // namespace tailrace::migrate
