#pragma once

#include <atomic>

#include "connectors/mysql/client/time_zone.h"
#include "connectors/mysql/sink/bound_rows.h"
#include "connectors/mysql/sink/keyless_rows.h"
#include "connectors/mysql/sink/row_key.h"
#include "connectors/mysql/sink/target_tables.h"

namespace tailrace::mysql {

struct VersionedPlan;

// How the rows of one schema are written to one table of the target.
class RowPlan {
 public:
  // A generated column whose value depends on the time zone, and so is read back.
  struct Computed {
    std::size_t index;
    Column column;  // The target's.
  };

  // Which rows of a system-versioned table these are.
  enum class Versions { none, current, past };

  // Throws Refused if the schema does not fit the target.
  RowPlan(SchemaPtr schema, const TargetTable& target, Versions versions = Versions::none);

  // If the rows are of both kinds, its plans write them, and this one is good only for `schema`
  // and `table_sql`.
  [[nodiscard]] const VersionedPlan* versioned() const { return versioned_.get(); }
  [[nodiscard]] Versions versions() const { return versions_; }

  [[nodiscard]] const TableSchema& schema() const { return *schema_; }
  // Whether its SQL must run in an ApplicationZone.
  [[nodiscard]] bool is_in_zone() const { return is_in_zone_; }
  [[nodiscard]] bool is_keyless() const { return schema_->key.empty(); }
  [[nodiscard]] const RowDigester& digester() const { return digester_; }  // Only if so.
  // The target's columns that we do not write, and that it does not compute. Quoted.
  [[nodiscard]] const std::vector<std::string>& own_columns() const { return own_columns_; }
  [[nodiscard]] const std::vector<std::string>& generated_names() const { return generated_; }
  // Whether a key's last version says all that has happened to it.
  [[nodiscard]] bool is_merged() const { return !is_keyless() && own_columns_.empty(); }
  // Whether the target has a column of MySQL's JSON.
  [[nodiscard]] bool has_documents() const { return has_documents_; }
  [[nodiscard]] bool may_upsert() const { return may_upsert_; }
  // Whether rows with different keys cannot be in each other's way.
  [[nodiscard]] bool may_insert_early() const { return may_insert_early_; }
  // Whether a DELETE must look at no rows but those with its keys, and can.
  [[nodiscard]] bool deletes_by_join() const { return deletes_by_join_; }
  [[nodiscard]] bool has_integer_key() const { return has_integer_key_; }
  [[nodiscard]] const std::string& predicate() const { return predicate_; }  // As TargetTable's.
  // Whether the table has shown that it warns of rows that are right. Safe from any thread.
  [[nodiscard]] bool has_warned() const { return has_warned_; }
  void note_warning() const { has_warned_ = true; }

  // Throws Error if the log has left out a value of `row` that we write or check.
  void require_logged(Row row) const;
  // What `matching` takes in place of `append_key`'s text. Appends nothing if that will do.
  void append_exact_key(Buffer& out, Row row) const;
  // In parentheses. Returns how many of them are the ENUM value 0, which a strict server refuses.
  // They may name variables, which it then declares at the end of `declarations`.
  unsigned append_values(Buffer& out, Row row, Buffer& declarations) const;
  // For those values. Empty if they must stay SQL.
  [[nodiscard]] std::vector<Parameter> parameters() const;
  // No other plan has it. DDL on the table always leads to a new plan.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] std::span<const Computed> computed(bool is_scanned) const;

  [[nodiscard]] const std::string& table_sql() const { return table_; }
  // Up to and with VALUES.
  [[nodiscard]] std::string insert_sql() const;
  // What follows the rows of an INSERT, so that each updates the one with its key.
  [[nodiscard]] std::string upsert_sql(const Connection& target) const;
  // What follows SET, from what `append_values` wrote.
  [[nodiscard]] std::string assignments(Bytes values) const;
  // The most that a statement adds to a row's key and values.
  [[nodiscard]] std::size_t most_framing_bytes() const {
    return 3 * columns_.size() + 32 * written_.size() + 4096;
  }
  // Of the rows that may be changed.
  [[nodiscard]] std::string matching(std::span<const std::string_view> keys) const;

 private:
  enum class Form { literal, stored_bytes, label_number, document, with_offset, variable };
  struct Written {
    std::size_t index;
    Form form;
    double largest = 0;  // Of a FLOAT(M,D).
  };

  void plan_zone(const TableDescription& to, const ZoneUse& use);
  void plan_updates(const TableDescription& to);
  void plan_exact_key(const TargetTable& target);

  static inline std::atomic<std::uint64_t> plans_made_ = 0;

  std::uint64_t number_ = ++plans_made_;
  SchemaPtr schema_;
  std::string table_;  // Quoted.
  std::string predicate_;
  Versions versions_;
  std::shared_ptr<const VersionedPlan> versioned_;
  std::string columns_;
  std::vector<Written> written_;
  bool is_in_zone_ = false;
  std::vector<std::string> own_columns_;
  std::vector<std::string> generated_;
  bool has_other_unique_key_ = false;
  bool has_documents_ = false;
  bool may_upsert_ = false;
  bool may_insert_early_ = false;
  bool deletes_by_join_ = false;
  bool has_integer_key_ = false;
  mutable std::atomic<bool> has_warned_ = false;
  RowDigester digester_;
  std::vector<Computed> computed_;
  std::size_t kept_ = 0;  // The first so many of `computed_` are stored or indexed.
  std::optional<KeyMatcher> key_;
  std::vector<Written> exact_key_;  // Empty if `key_` can find no other row.
};

// Makes one statement of an INSERT and the declarations of its variables.
[[nodiscard]] std::string with_variables(std::string_view declarations, std::string_view insert);

}  // namespace tailrace::mysql
