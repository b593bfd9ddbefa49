#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "connectors/mysql/sink/target.h"
#include "copy/tenant_filter.h"

namespace tailrace::migrate {

// A session on each server. They connect when first needed, and again after a cut.
class Sides {
 public:
  // The first two outlive it.
  Sides(const mysql::ServerAddress& source, const mysql::Target& target, std::stop_token stop)
      : source_address_{source}, target_{target}, stop_{std::move(stop)} {}

  [[nodiscard]] mysql::Connection& source();
  [[nodiscard]] mysql::Connection& target();
  // Lends the source as a feed reads it: its log, and its tables at a known coordinate.
  void use_reader(const std::function<void(Source&, const std::stop_token&)>& work);
  // For a table of the source. It lasts as long as this. Throws Error if the predicate does not
  // fit.
  [[nodiscard]] TenantFilter& tenant(const TableName& table);
  [[nodiscard]] bool is_shared() const { return target_.is_shared(); }
  [[nodiscard]] bool shares(const TableName& table) const { return target_.shares(table); }
  // From any thread: fails the current calls, and all others until `reopen`.
  void cut_off();
  void reopen() { is_cut_off_ = false; }

  [[nodiscard]] const mysql::ServerAddress& source_address() const { return source_address_; }
  [[nodiscard]] const mysql::Renames& renames() const { return target_.renames; }
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

 private:
  mysql::Connection& use(std::unique_ptr<mysql::Connection>& slot,
                         const std::function<std::unique_ptr<mysql::Connection>()>& connect);

  const mysql::ServerAddress& source_address_;
  const mysql::Target& target_;
  std::stop_token stop_;
  std::mutex mutex_;  // For replacing a connection.
  std::atomic<bool> is_cut_off_ = false;
  std::unique_ptr<mysql::Connection> source_connection_;
  std::unique_ptr<mysql::Connection> target_connection_;
  std::stop_source reader_stop_;
  std::unique_ptr<Source> reader_;
  std::unique_ptr<Source> predicates_source_;  // `reader_` would not outlive them.
  std::map<TableName, TenantFilter> tenants_;
};

}  // namespace tailrace::migrate
