#include "copy/copy_watch.h"

#include "base/log.h"
#include "base/text/text.h"
#include "copy/objects/object_stages.h"

namespace tailrace::migrate {
namespace {

constexpr std::size_t most_remembered_keys = 500'000;
constexpr Duration lag_check_period = std::chrono::milliseconds{250};

}  // namespace

std::vector<std::map<std::string, std::string>> replica_status(mysql::Connection& server) {
  auto rows = server.named_rows(server.is_mariadb()         ? "SHOW ALL SLAVES STATUS"
                                : server.version() >= 80022 ? "SHOW REPLICA STATUS"
                                                            : "SHOW SLAVE STATUS");
  for (auto& row : rows) {
    for (const auto& [older, newer] : {std::pair{"Seconds_Behind_Master", "Seconds_Behind_Source"},
                                       std::pair{"Master_Server_Id", "Source_Server_Id"}}) {
      if (row.contains(older)) row[newer] = row[older];
    }
  }
  return rows;
}

void CopyWatch::track(const TableName& table) {
  const std::lock_guard lock{mutex_};
  changed_.try_emplace(table);
}

void CopyWatch::ignore_keys(const TableName& table) {
  const std::lock_guard lock{mutex_};
  keyless_.insert(table);
}

bool CopyWatch::is_tracked(const TableName& table) const {
  const std::lock_guard lock{mutex_};
  return changed_.contains(table);
}

CopyWatch::Keys CopyWatch::take_changed(const TableName& table) {
  const std::lock_guard lock{mutex_};
  const auto found = changed_.find(table);
  if (found == changed_.end()) return {};
  remembered_ -= found->second.size();
  return std::exchange(found->second, {});
}

bool CopyWatch::has_changed(const TableName& table, const std::string& key) const {
  const std::lock_guard lock{mutex_};
  const auto found = changed_.find(table);
  return found == changed_.end() || found->second.contains(key);
}

bool CopyWatch::is_quiet(const TableName& table) const {
  const std::lock_guard lock{mutex_};
  const auto found = changed_.find(table);
  return found != changed_.end() && found->second.empty();
}

bool CopyWatch::is_filling_up() const {
  const std::lock_guard lock{mutex_};
  return remembered_ > most_remembered_keys / 10;
}

void CopyWatch::note_change(const TableName& table, std::string_view key) {
  ++changes_;
  std::unique_lock lock{mutex_};
  const auto found = changed_.find(table);
  if (keyless_.contains(table)) key = "";
  if (found == changed_.end() || !found->second.emplace(key).second) return;
  if (++remembered_ <= most_remembered_keys) return;
  const TableName busiest =
      std::ranges::max_element(changed_, {}, [](auto& each) { return each.second.size(); })->first;
  lock.unlock();
  log::warn("{} changes faster than it is verified, so it will be compared anew", busiest.text());
  note_reload(busiest);
}

void CopyWatch::note_reload(const TableName& table) {
  ++changes_;
  const std::lock_guard lock{mutex_};
  keyless_.erase(table);
  if (const auto node = changed_.extract(table)) remembered_ -= node.mapped().size();
}

void CopyWatch::expect_ddl(mysql::Connection& target, const std::vector<TableName>& names,
                           bool are_sequences, const std::stop_token& stop) {
  if (are_sequences) return follow_sequences(options_, job_id_, stop);
  const std::optional<Sharding>& sharding = options_.move.sharding;
  for (const TableName& name : names) {
    if (!sharding || name.table.empty() || !options_.move.filter.watches(name) ||
        sharding->takes(name.table, target))
      continue;
    throw Refused{"it is new, and the Ghostferry file leaves it out",
                  Fix{"run this again as it is, which leaves the table out; if that pauses too, "
                      "the table is gone"}};
  }
  make_way_for(names, options_.move.target, target, job_id_, stop);
}

void CopyWatch::watch_ddl(mysql::Connection& target, const std::vector<TableName>& tables,
                          const std::function<void()>& run) {
  ++changes_;
  ++ddl_count_;
  definitions().change(target, tables, run);
  ++ddl_count_;
}

void CopyWatch::check_replica(const std::stop_token& stop) try {
  if (options_.watched_replica) std::ignore = is_replica_behind(stop);
} catch (const mysql::SqlError& error) {
  if (!options_.lag_query.empty()) throw Error{error.what(), Fix{"check Throttle.Query"}};
  throw Error{error.what(),
              Fix{"give the user of --lag-of REPLICATION CLIENT, or on MariaDB SLAVE MONITOR"}};
}

bool CopyWatch::is_replica_behind(const std::stop_token& stop) {
  const mysql::ServerAddress& address = options_.watched_replica.value();
  if (!replica_ || !replica_->is_usable())
    replica_ = std::make_unique<mysql::Connection>(address, address.timeout, stop);
  if (!options_.lag_query.empty()) {
    const mysql::Rows lag = replica_->query(options_.lag_query);
    const auto seconds = lag.empty() ? std::nullopt : parse_number<double>(lag[0][0]);
    return !seconds || std::chrono::duration<double>{*seconds} > options_.max_lag;
  }
  auto channels = replica_status(*replica_);
  if (channels.empty()) throw Error{address.name() + " is not a replica", Fix{"check --lag-of"}};
  // A channel that has stopped gives no lag, and is falling behind.
  return std::ranges::any_of(channels, [&](auto& channel) {
    const auto seconds = parse_number<std::int64_t>(channel["Seconds_Behind_Source"]);
    return !seconds || std::chrono::seconds{*seconds} > options_.max_lag;
  });
}

void CopyWatch::after_commit(const std::stop_token& stop) {
  if (!options_.watched_replica || Steady::now() < next_lag_check_) return;
  while (may_throttle && !stop.stop_requested() && is_replica_behind(stop)) {
    if (!is_throttled.exchange(true))
      log::info("waiting for the replica {}, which lags", replica_->name());
    sleep_for(lag_check_period, stop);
  }
  if (is_throttled.exchange(false)) log::info("going on");
  next_lag_check_ = Steady::now() + lag_check_period;
}

}  // namespace tailrace::migrate
