#pragma once

#include <map>
#include <memory>

#include "change/table_description.h"
#include "connectors/mysql/sink/target.h"
#include "feed/cascade/walker.h"

namespace tailrace::mysql {

// What it takes to repeat cascades in one table of the target.
struct CascadeTable {
  TableDescription description;
  std::vector<std::string> self_updating;  // Columns with ON UPDATE, which a cascade leaves alone.
  bool is_in_zone = false;
  std::string predicate;  // As TargetTable's.

  // Null if the target has no table `name`. The connection is outside a transaction.
  [[nodiscard]] static std::shared_ptr<const CascadeTable> read(Connection& connection,
                                                                const TableName& name,
                                                                std::string predicate);
};

// By the source's names.
using CascadeTables = std::map<TableName, std::shared_ptr<const CascadeTable>>;

// The target's tables, in the open transaction of one connection. Their indexes and collations
// find the children. The target's own foreign keys are off, and do nothing.
class TargetStore final : public CascadeStore {
 public:
  using OnApplied = std::function<void(const Cascade&)>;

  // All of these outlive it. `observer` may be null.
  TargetStore(Connection& connection, const CascadeTables& tables, SinkObserver* observer,
              const OnApplied& on_applied)
      : connection_{connection}, tables_{tables}, observer_{observer}, on_applied_{on_applied} {}

  const TableSchema* schema(const TableName& table) override;
  void apply(const Cascade& cascade, std::span<const std::size_t> columns,
             const UseRow& use) override;

 private:
  void read(const Cascade& cascade, const std::string& condition,
            std::span<const std::size_t> columns, const UseRow& use);

  Connection& connection_;
  const CascadeTables& tables_;
  SinkObserver* observer_;
  const OnApplied& on_applied_;
};

}  // namespace tailrace::mysql
