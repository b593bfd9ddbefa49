#include "connectors/mysql/sink/row_writer.h"

#include <utility>

#include "connectors/mysql/sink/versioned_rows.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t scanned_batch_bytes = 1 << 20;
// The more a batch holds, the more changes to one row merge. It usually ends with a commit, so that
// the next can begin on another connection.
constexpr std::size_t commit_weight = 5 << 20;
constexpr std::size_t batch_weight = 7 << 20;
constexpr std::size_t searching_batch_weight = 40 << 20;

}  // namespace

RowWriter::RowWriter(const Target& target, unsigned connections, std::uint64_t job_id,
                     std::size_t most_bytes, OpenTable open, const std::stop_token& stop)
    : target_{target},
      most_bytes_{most_bytes},
      open_{std::move(open)},
      workers_{target, connections, job_id, stop} {}

void RowWriter::write(const Change& given, bool is_scanned) {
  if (given.schema != schema_ && !switch_to(given.schema)) return;
  const Change& change = uuids_->of(given);
  // A batch cannot find its scanned rows among those without a key.
  if (!is_scanned && is_batch_scanned_ && plan_->is_keyless()) send_batch();
  if (is_scanned) {
    const std::size_t before = batch_.bytes();
    batch_.add(plan_, change, true);
    scanned_bytes_ += batch_.bytes() - before;
    is_batch_scanned_ = true;
    early_inserts_.note_unknown_work();
    if (batch_.bytes() >= scanned_batch_bytes) send_batch();
    return;
  }
  batch_for(change).add(plan_, change, false);
  if (target_.observer != nullptr) note(change);
  // The halves of an update stay together.
  if (change.is_half_of_update && change.kind == Change::Kind::remove) return;
  if (weight() >= (batch_.searches() ? searching_batch_weight : batch_weight)) send_batch();
}

// A key's changes stay in order, since none goes to `early_` once one has gone to `batch_`: the
// next insert follows a removal.
Batch& RowWriter::batch_for(const Change& change) {
  if (plan_->may_insert_early()) {
    if (change.kind == Change::Kind::remove) {
      early_inserts_.note_removal(*plan_, change.before);
      early_.drop_row(*plan_, change.before);
    } else if (change.kind == Change::Kind::insert
                   ? early_inserts_.allows(*plan_, change.after)
                   : !is_batch_scanned_ && early_.has_row(*plan_, change.after)) {
      return early_;
    }
  }
  is_batch_ordered_ = true;
  return batch_;
}

void RowWriter::note(const Change& change) {
  const VersionedPlan* versions = plan_->versioned();
  const auto note_row = [&](Row row) {
    key_.clear();
    append_key(key_, versions != nullptr ? versions->current->schema() : plan_->schema(), row);
    target_.observer->note_change(schema_->name, key_.view());
  };
  if (change.kind == Change::Kind::update && plan_->is_keyless()) note_row(change.before);
  note_row(change.keyed_row());
}

// The log and a scan each have their own schema for a table. A batch would not see that their
// rows share keys, so it ends where a table goes from one to the other.
bool RowWriter::switch_to(const SchemaPtr& schema) {
  auto found = tables_.find(schema->name);
  if (found == tables_.end()) {
    std::optional<TargetTable> to = open_(*schema);
    if (!to) return false;
    found = tables_.emplace(schema->name, Planned{std::move(*to)}).first;
  }
  Planned& table = found->second;
  if (!table.plan || (table.schema != schema && *table.schema != *schema)) {
    auto plan = std::make_shared<const RowPlan>(table.uuids.of(schema), table.to);
    if (table.plan) send_batch();
    table.plan = std::move(plan);
  }
  table.schema = schema_ = schema;
  plan_ = table.plan;
  uuids_ = &table.uuids;
  return true;
}

void RowWriter::forget(const TableName& table) {
  if (tables_.erase(table) != 0) send_batch();
  early_inserts_.note_unknown_work();
  schema_ = nullptr;
}

void RowWriter::run(std::function<void(Connection&)> work, std::size_t bytes) {
  send_batch();
  early_inserts_.note_unknown_work();
  sent_weight_ += bytes;
  workers_.run(std::move(work), bytes);
}

bool RowWriter::wants_commit() const {
  return scanned_bytes_ >= scanned_batch_bytes ||
         (sent_weight_ + weight() >= commit_weight && !batch_.searches());
}

void RowWriter::commit(Progress progress, HeldParts::Difference parts, bool may_lag) {
  send_batch();
  workers_.commit(std::move(progress), std::move(parts), may_lag);
  early_inserts_.begin_next(workers_.lagging());
  scanned_bytes_ = sent_weight_ = 0;
}

void RowWriter::send_batch() {
  using enum ApplyWorkers::Turn;
  sent_weight_ += weight();
  if (!early_.empty()) workers_.apply(std::exchange(early_, Batch{most_bytes_}), early);
  if (!batch_.empty())
    workers_.apply(std::exchange(batch_, Batch{most_bytes_}),
                   is_batch_ordered_ ? ordered : scanned);
  is_batch_ordered_ = is_batch_scanned_ = false;
}

}  // namespace tailrace::mysql
