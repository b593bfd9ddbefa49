#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lake/sink/gathered.h"
#include "lake/sink/lake_table.h"
#include "lake/sink/notes.h"

namespace tailrace::lake {

// Someone else has changed the table, so a person must say whether a rescan may overwrite it.
class Disputed : public Error {
 public:
  Disputed(TableName name, const std::string& cause) : Error{cause}, table{std::move(name)} {}
  TableName table;
};

// Takes one table's changes, stages them as a batch, and publishes that. Any call may throw
// Disputed. Any may leave the table stale instead: it then takes no rows until `begin_scan` or
// `empty`.
class TableWriter {
 public:
  // `run` outlives it.
  TableWriter(const LakeRun& run, TableName name, TableNotes notes)
      : table_{run, std::move(name)}, notes_{std::move(notes)} {}

  [[nodiscard]] const TableNotes& notes() const { return notes_; }
  // Changes when rows that were admitted must be admitted again.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  // Sees that the table is as this job left it, even if there is nothing to write.
  void check();
  // Comes before rows of that layout.
  void admit(const Layout& rows);
  void add(Bytes record) {
    gathered().add(ids_->of(record), record);
    is_known_empty_ = false;
  }
  void remove(Bytes record) { gathered().remove(ids_->of(record)); }

  // For DDL that keeps each row's values.
  void alter(const Layout& wanted, const Renaming& renaming, const TableSchema& before);
  // The source's table has no rows now. Without `wanted`, the columns stay.
  void empty(const std::optional<Layout>& wanted, bool is_dropped);
  [[nodiscard]] bool is_empty();
  void make_stale(std::string_view cause);

  void begin_scan();
  // Nothing if the source has no such table.
  void end_scan(const std::optional<Layout>& found);
  // The operator has allowed a rescan to overwrite whatever is there.
  void settle_dispute();

  // Adds what has been gathered to the batch.
  void stage();
  // Stages, and makes the batch durable. It is then ready, if the table is whole.
  void seal(bool is_between_transactions);
  // Of a batch that the store has as ready. May be repeated, by any run.
  void publish(const std::string& position);
  // One bounded piece. Returns whether there may be more.
  bool keep_up();

 private:
  Gathered& gathered() { return gathered_ ? *gathered_ : gathered_.emplace(); }
  [[nodiscard]] bool load();
  [[nodiscard]] bool open();
  void replace_rows(const Layout& wanted);
  void set_layout(std::optional<Layout> layout);
  void drop_batch();
  void require_token();
  [[nodiscard]] bool has_our_rows();
  [[nodiscard]] bool try_to_publish(const std::string& position);
  void require_newer_snapshot(const BadFile& bad);
  [[noreturn]] void dispute(std::string_view cause) const;

  LakeTable table_;
  TableNotes notes_;
  std::uint64_t version_ = 1;
  bool is_loaded_ = false;

  std::optional<Layout> layout_;  // After the last change. Unset until it is needed.
  std::optional<RowIdMaker> ids_;
  std::optional<Gathered> gathered_;  // Set if there is anything to stage, even without rows.
  bool replaces_ = false;             // For the next step.
  bool is_known_empty_ = false;
  bool is_synced_ = true;
};

}  // namespace tailrace::lake
