#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/decoder.h"
#include "connectors/mysql/source/log/key_catalog.h"
#include "connectors/mysql/source/schema/history.h"
#include "feed/source.h"

namespace tailrace::mysql {

// What a binlog source keeps in a SourceCheckpoint. docs/store.md has the stored form.
struct LogState {
  std::string server;  // The server's identity; empty if only files have been read.
  std::optional<binlog::FileStamp> stamp;
  std::optional<GtidSet> gtids;       // In file mode: all up to the position.
  std::optional<GtidSet> unfinished;  // In GTID mode: the transaction that the position is inside.
  PastTables known;
  std::string listed_filter;  // If set, `known` has every table that this filter watches.
  std::map<TableName, TableKeys> foreign_keys;
  // While the server would not log what it replicates: how far it had replicated.
  std::optional<std::string> replicated;

  // Throws Error.
  [[nodiscard]] static LogState of(const SourceCheckpoint& at);
  // Without the definitions and the keys, which go into the checkpoint's `tables`.
  [[nodiscard]] std::string text() const;
};

// A checkpoint's `tables`, as a stream keeps them up to date. Null takes a fact away.
class KeptFacts {
 public:
  void set_table(const TableName& name, const KnownTable* table, const TableFilter& filter);
  void set_charset(const std::string& database, const std::string& charset);
  void set_listed(const std::string& filter);
  void set_keys(const TableName& table, const TableKeys* keys);

  // Later changes go to a copy.
  [[nodiscard]] std::shared_ptr<const TableFacts> share() {
    is_shared_ = true;
    return facts_;
  }

 private:
  void set(const std::string& key, std::string fact);

  std::shared_ptr<TableFacts> facts_ = std::make_shared<TableFacts>();
  bool is_shared_ = false;
};

// What servers and files have in common.
class BinlogSource : public Source {
 public:
  SourceCheckpoint past_unrelayed(const SourceCheckpoint& at) final;
  std::optional<SourceCheckpoint> in_mode(const SourceCheckpoint& at, CoordinateMode mode) final;
};

}  // namespace tailrace::mysql
