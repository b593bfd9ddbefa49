#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "change/table_filter.h"
#include "sink/mysql/literals.h"
#include "sink/mysql/target.h"
#include "source/mysql/scan/key_order.h"
#include "source/table_description.h"

namespace tailrace::migrate {

// A session on each server. They connect when first needed, and again after a cut.
class Sides {
 public:
  // The first two outlive it.
  Sides(const mysql::ServerAddress& source, const mysql::Target& target, std::stop_token stop)
      : source_address_{source}, target_{target}, stop_{std::move(stop)} {}

  [[nodiscard]] mysql::Connection& source();
  [[nodiscard]] mysql::Connection& target();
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
};

// One key's row on both servers, at about one time.
struct Sighting {
  std::optional<std::size_t> source;  // A digest of its values.
  std::optional<std::size_t> target;
  std::string shown_key;  // As a message has it.

  [[nodiscard]] std::string_view difference() const {
    return !target ? "missing" : !source ? "extra" : "changed";
  }
};

// By the texts of mysql::RowKey. Only keys whose rows differ are kept.
using Sightings = std::map<std::string, Sighting, std::less<>>;

// Compares a table with its copy. Calls throw as a Connection does.
class TablePair {
 public:
  // Throws Error if they cannot be compared. `sides` outlives it.
  TablePair(Sides& sides, const TableName& table, const TableFilter& filter);

  [[nodiscard]] const TableName& name() const { return source_.table.definition.name; }
  [[nodiscard]] std::uint64_t rows_compared() const { return rows_compared_; }
  [[nodiscard]] bool is_done() const { return is_done_; }

  // Compares the next range of keys. Writes on the way make rows differ that soon will not.
  [[nodiscard]] Sightings compare_next();
  [[nodiscard]] Sightings look_at(const std::vector<std::string_view>& keys);
  [[nodiscard]] Sightings look_again(const Sightings& earlier);

  // Gives the target the source's rows for these sorted keys, or none where that has none.
  // `confirm` is called last before the commit, and may throw.
  void repair(const std::vector<std::string_view>& keys, const std::function<void()>& confirm);

 private:
  struct Side {
    mysql::CatalogTable table;
    TableDescription description;
    std::vector<std::size_t> compared;  // Its columns, in the source's order.
    std::string checksum;
  };
  using UseRow = std::function<void(const SchemaPtr&, Row)>;

  [[nodiscard]] static Side read_side(mysql::Connection& connection, const TableName& name);
  void pair_columns(const TableFilter& filter);
  [[nodiscard]] std::string rows_in(const Side& side, const mysql::KeyRange& range) const;
  [[nodiscard]] std::string rows_with(const Side& side,
                                      std::span<const std::string_view> keys) const;
  void select(mysql::Connection& connection, const Side& side, const std::string& rows,
              const UseRow& use) const;
  void sight(bool on_source, const std::string& rows, Sightings& sightings);
  void require_no_namesake(std::span<const std::string_view> some,
                           std::span<const std::string_view> all);
  [[nodiscard]] mysql::KeyRange range_after(std::optional<mysql::Key> key);
  [[nodiscard]] Sightings narrow(const mysql::KeyRange& range, std::uint64_t target_rows);

  Sides& sides_;
  Side source_;
  Side target_;
  mysql::CatalogTable target_order_;  // The source's key, under the target's names.
  mysql::RowKey key_;
  std::vector<bool> is_respelled_;        // Of the compared columns.
  std::optional<mysql::KeyRange> range_;  // The next to compare.
  std::uint64_t target_rows_passed_ = 0;  // In that range.
  std::uint64_t rows_compared_ = 0;
  bool is_done_ = false;
};

}  // namespace tailrace::migrate
