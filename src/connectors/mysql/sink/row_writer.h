#pragma once

#include <functional>
#include <map>
#include <optional>

#include "connectors/mysql/sink/apply_workers.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "connectors/mysql/sink/early_inserts.h"
#include "connectors/mysql/sink/target_tables.h"

namespace tailrace::mysql {

// Gathers rows into batches, and has them applied in order with other work and with commits. Used
// from one thread. Once a worker has failed, calls throw its error.
class RowWriter {
 public:
  // The target's table for rows of that schema. Nothing if they are not to be written.
  using OpenTable = std::function<std::optional<TargetTable>(const TableSchema&)>;

  // `target` outlives this. `most_bytes` is the largest statement that it takes.
  RowWriter(const Target& target, unsigned connections, std::uint64_t job_id,
            std::size_t most_bytes, OpenTable open, const std::stop_token& stop);

  // Throws Refused, and has then written nothing.
  void write(const Change& given, bool is_scanned);
  // The table may have changed on the target.
  void forget(const TableName& table);

  // Runs `work` on another thread, in the open transaction, after the rows so far and before any
  // later ones. It holds about `bytes` until then.
  void run(std::function<void(Connection&)> work, std::size_t bytes = 0);
  // Waits until all such work has been done.
  void drain() { workers_.drain(); }

  [[nodiscard]] bool wants_commit() const;
  // As in ApplyWorkers.
  void commit(Progress progress, HeldParts::Difference parts, bool may_lag);

 private:
  struct Planned {
    TargetTable to;
    BareUuids uuids{to.description.schema};
    SchemaPtr schema;
    Batch::Plan plan;
  };

  [[nodiscard]] bool switch_to(const SchemaPtr& schema);
  [[nodiscard]] Batch& batch_for(const Change& change);
  [[nodiscard]] std::size_t weight() const { return early_.weight() + batch_.weight(); }
  void note(const Change& change);
  void send_batch();

  const Target& target_;
  std::size_t most_bytes_;
  OpenTable open_;
  std::map<TableName, Planned> tables_;
  SchemaPtr schema_;
  // Those of `schema_`.
  Batch::Plan plan_;
  BareUuids* uuids_ = nullptr;
  EarlyInserts early_inserts_;
  Batch early_{most_bytes_};  // Is applied before `batch_`.
  Batch batch_{most_bytes_};
  bool is_batch_ordered_ = false;
  bool is_batch_scanned_ = false;  // In part, at least.
  Buffer key_;
  // Both since the last commit.
  std::size_t scanned_bytes_ = 0;
  std::size_t sent_weight_ = 0;
  ApplyWorkers workers_;
};

}  // namespace tailrace::mysql
