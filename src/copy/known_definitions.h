#pragma once

#include <functional>
#include <mutex>

#include "copy/copy_store.h"

namespace tailrace::migrate {

// The definitions that a copy has seen or made on the target, by which it notices another's DDL.
// Tables go by the source's names. Safe from any thread, each with a connection of its own.
class KnownDefinitions {
 public:
  // Both outlive it.
  KnownDefinitions(CopyStore& store, const mysql::Renames& renames)
      : store_{store}, renames_{renames} {}

  // Stores those of the tables that have none stored. Returns the tables whose own differs.
  std::vector<TableName> note(mysql::Connection& target, const std::vector<TableName>& tables,
                              bool compares);

  // Calls `run`, which is DDL of our own. What it leaves of tables that were as stored is stored.
  void change(mysql::Connection& target, const std::vector<TableName>& tables,
              const std::function<void()>& run);

 private:
  [[nodiscard]] CopyStore::Definitions& stored();
  [[nodiscard]] std::vector<std::string> digests(mysql::Connection& target,
                                                 const std::vector<TableName>& tables) const;
  void store(const CopyStore::Definitions& definitions);
  void save(mysql::Connection& target, const std::vector<TableName>& tables);

  CopyStore& store_;
  const mysql::Renames& renames_;
  std::mutex mutex_;
  std::optional<CopyStore::Definitions> stored_;
};

}  // namespace tailrace::migrate
