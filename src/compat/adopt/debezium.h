#pragma once

#include "base/settings/settings.h"
#include "change/table_filter.h"
#include "compat/adopt/adoption_plan.h"
#include "compat/adopt/table_choice.h"
#include "compat/connect/kafka_cluster.h"

// What a Debezium connector has been set up with, and what it has stored.
namespace tailrace::migrate {

// Gives a connector's settings their names of today, and drops those that nothing reads. A salt in
// a name becomes ${secret}, so that no message can show it. Returns those secrets.
[[nodiscard]] Properties normalize_debezium(Properties& connector);
// Throws Error for a setting that `settings` was not asked for, and that may bear on a record.
void refuse_unknown_to_debezium(const Properties& connector, const Settings& settings,
                                const std::string& file);

// A connector's include and exclude lists.
class DebeziumTables {
 public:
  explicit DebeziumTables(Settings& settings);

  // Throws Error.
  [[nodiscard]] TableChoice choose(Source& source) const;
  // Puts column.exclude.list into the filter, so that those columns are not even read. Returns
  // false if wildcards cannot say the same, or if one is in a key, where Debezium keeps it.
  [[nodiscard]] bool exclude_columns(Source& source, TableChoice& choice) const;

 private:
  using Expressions = std::vector<std::string>;

  [[nodiscard]] std::optional<TableFilter> translation() const;

  Expressions databases_, excluded_databases_, tables_, excluded_tables_, excluded_columns_;
};

// What Debezium stores in Connect's offsets.
struct DebeziumOffset {
  // In a transaction, its BEGIN on MySQL and its GTID event on MariaDB; otherwise the next event.
  FileCoordinate coordinate;
  std::optional<GtidSet> gtids;  // Without the open transaction. Debezium prefers them.
  std::uint64_t events = 0;      // Finished, of the open transaction.
  std::uint64_t rows = 0;        // Sent, of the event after those.

  // Throws Error, also for an unfinished snapshot.
  [[nodiscard]] static DebeziumOffset parse(std::string_view json);

  [[nodiscard]] StoredPosition locate(Source& source) const;
};

// Debezium sends `true` for a BOOLEAN whose CREATE it has streamed, and `1` for one that it met in
// a snapshot. Servers keep no trace of that word, so this looks in the connector's schema history.
// Gives db.table.column for each, and warns if there is no history to read.
[[nodiscard]] std::vector<std::string> boolean_columns(const Properties& connector,
                                                       const KafkaAccess& usual,
                                                       const TableFilter& filter,
                                                       const std::stop_token& stop);

}  // namespace tailrace::migrate
