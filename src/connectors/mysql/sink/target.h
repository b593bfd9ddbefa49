#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "change/table_schema.h"
#include "connectors/mysql/client/connection.h"
#include "feed/source.h"
#include "sql/transform.h"

namespace tailrace::mysql {

// What a table is called on the target.
class Renames {
 public:
  // `db.t=db2.t2`, `t=t2` in any database, or `db.*=db2.*`; with commas between. Throws UsageError.
  void add(std::string_view text);
  // An empty part of `from` stands for any, and one of `to` for no change.
  void add(TableName from, TableName to) { rules_[std::move(from)] = std::move(to); }

  [[nodiscard]] TableName of(const TableName& source) const;
  [[nodiscard]] std::string text() const;
  void warn_of_unused(const std::vector<TableSummary>& tables) const;

 private:
  std::map<TableName, TableName> rules_;
};

// Is told what a sink does, on the feed's thread; but of a cascade's changes on another.
class SinkObserver {
 public:
  virtual ~SinkObserver() = default;

  // Before the change is committed. `key` is as `append_key` writes it.
  virtual void note_change(const TableName& table, std::string_view key) = 0;
  // Any of its rows may change without a note.
  virtual void note_reload(const TableName& table) = 0;
  // Before the sink looks at the target for the source's DDL on `names`, which may be sequences.
  virtual void expect_ddl(Connection& target, const std::vector<TableName>& names,
                          bool are_sequences, const std::stop_token& stop) = 0;
  // Calls `run`, which is the sink's DDL on `tables`. `target` is a connection there.
  virtual void watch_ddl(Connection& target, const std::vector<TableName>& tables,
                         const std::function<void()>& run) = 0;
  // May block, to slow the feed down.
  virtual void after_commit(const std::stop_token& stop) = 0;

  // Whether rows may be stale until the sink's next search (cascades/hidden_cascades.h). Another
  // thread may turn `due` into `awaited`, which brings the search forward.
  enum class Search { none, due, awaited };
  std::atomic<Search> search = Search::none;
};

// A server that tables are copied to.
struct Target {
  ServerAddress address;
  Renames renames;
  std::string redacted;
  SinkObserver* observer = nullptr;  // Outlives every sink.
  // Set after a lock conflict, or when it takes no more connections. From then on, one writes.
  std::shared_ptr<std::atomic<bool>> is_serial = std::make_shared<std::atomic<bool>>();
  // Its predicates choose the rows that are copied. Null without any.
  std::shared_ptr<const Transform> tenant;
  // When a key of another tenant was last met for the first time in a while.
  std::shared_ptr<std::atomic<Deadline>> clashed_at = std::make_shared<std::atomic<Deadline>>();

  void choose_rows(const Transform& transform);
  // Whether other tenants may use the tables there; see tenants/tenant_rows.h.
  [[nodiscard]] bool is_shared() const { return tenant != nullptr; }
  // Whether that table of the source has a predicate, other than TRUE.
  [[nodiscard]] bool shares(const TableName& table) const;

  // The URL's database, if it has one, takes every table. Throws UsageError.
  [[nodiscard]] static Target of(Url url, bool is_foreign);

  // A session that stores values as they are given, or fails.
  [[nodiscard]] std::unique_ptr<Connection> connect(
      const std::stop_token& stop,
      Connection::Statements statements = Connection::Statements::one) const;
};

}  // namespace tailrace::mysql
