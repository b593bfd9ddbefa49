#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <unordered_set>

#include "copy/copy_options.h"
#include "copy/known_definitions.h"

namespace tailrace::migrate {

// Sits beside a copy's sink: remembers which keys have changed since they were verified, and holds
// the feed back while a replica lags. Safe from any thread.
class CopyWatch final : public mysql::SinkObserver {
 public:
  using Keys = std::unordered_set<std::string>;

  // `options` outlives it.
  explicit CopyWatch(const CopyOptions& options) : options_{options} {}

  // Before the feed starts. `store` outlives the feed.
  void keep_definitions_in(CopyStore& store) {
    definitions_.emplace(store, options_.move.target.renames);
    job_id_ = store.job_id();
  }
  [[nodiscard]] KnownDefinitions& definitions() { return definitions_.value(); }

  // From now on, the table's changed keys are remembered.
  void track(const TableName& table);
  // Of a tracked table, remembers only that it has changed, as one empty key.
  void ignore_keys(const TableName& table);
  // False also once the table has been reloaded, or has had more changes than are remembered.
  [[nodiscard]] bool is_tracked(const TableName& table) const;
  [[nodiscard]] Keys take_changed(const TableName& table);
  [[nodiscard]] bool has_changed(const TableName& table, const std::string& key) const;
  // The table is tracked, and has no changed keys to take.
  [[nodiscard]] bool is_quiet(const TableName& table) const;
  // The changed keys should be taken soon.
  [[nodiscard]] bool is_filling_up() const;
  // Rises with every change.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  // Rises whenever the sink has made, altered, renamed or dropped a table.
  [[nodiscard]] std::uint64_t ddl_count() const { return ddl_count_; }

  // Throws Error if the replica's lag cannot be read.
  void check_replica(const std::stop_token& stop);
  std::atomic<bool> may_throttle = true;
  std::atomic<bool> is_throttled = false;

  void note_change(const TableName& table, std::string_view key) override;
  void note_reload(const TableName& table) override;
  void expect_ddl(mysql::Connection& target, const std::vector<TableName>& names,
                  bool are_sequences, const std::stop_token& stop) override;
  void watch_ddl(mysql::Connection& target, const std::vector<TableName>& tables,
                 const std::function<void()>& run) override;
  void after_commit(const std::stop_token& stop) override;

 private:
  [[nodiscard]] bool is_replica_behind(const std::stop_token& stop);

  const CopyOptions& options_;
  std::optional<KnownDefinitions> definitions_;
  std::uint64_t job_id_ = 0;
  mutable std::mutex mutex_;
  std::map<TableName, Keys> changed_;
  std::set<TableName> keyless_;
  std::size_t remembered_ = 0;
  std::atomic<std::uint64_t> changes_ = 0;
  std::atomic<std::uint64_t> ddl_count_ = 0;

  std::unique_ptr<mysql::Connection> replica_;
  Deadline next_lag_check_;
};

// A row for each channel, with MySQL's newer names for the columns. Empty on a primary.
[[nodiscard]] std::vector<std::map<std::string, std::string>> replica_status(
    mysql::Connection& server);

}  // namespace tailrace::migrate
