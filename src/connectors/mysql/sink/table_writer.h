#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/sink/row_plan.h"

namespace tailrace::mysql {

// One row of a batch. All are SQL.
struct BatchRow {
  enum class Kind : std::uint8_t {
    inserted,  // It may be on the target even so, as a scan may restate what the log has delivered.
    stored,    // It replaces a row with its key, which a scan may not have brought yet.
    removed,
    updated,  // It replaces the row before it in the list, which is `removed`.
  };

  Kind kind = Kind::inserted;
  bool is_scanned = false;
  // The row with its key is deleted first. Several changes may together have changed only a type
  // inside a document, and MySQL skips an update to a document that compares equal.
  bool replaces = false;
  unsigned zero_enums = 0;
  Bytes key;     // Without a key, an expression for its digest.
  Bytes values;  // A removed row has them only if it has no key.
  Bytes declarations;
  Bytes computed;  // The literals of RowPlan::computed, as the source has them.
  Bytes filter;    // A RowFilter's condition for this row, if it has no key and may be updated.
};

// Writes one table's part of a batch, in the open transaction. table_writer.cpp says why its ways
// are safe.
class TableWriter {
 public:
  // If the plan `is_merged`, `rows` has each key once; otherwise it is in the log's order.
  TableWriter(Connection& connection, const RowPlan& plan, std::vector<BatchRow> rows,
              std::size_t most_bytes)
      : connection_{connection}, plan_{plan}, rows_{std::move(rows)}, most_bytes_{most_bytes} {}

  // Appends statements and bound rows that do the same as `write`, if they all run without a
  // warning. False if there are none such.
  [[nodiscard]] bool append_statements(std::vector<std::string>& statements,
                                       std::vector<BoundRows>& bound) const;
  // Without a key, `sought` covers the rows that are removed or read back.
  void write(const RowFilter& sought) const;

 private:
  using List = std::vector<const BatchRow*>;
  using Part = std::span<const BatchRow* const>;

  template <typename Test>
  [[nodiscard]] List rows_where(Test test) const {
    List found;
    for (const BatchRow& row : rows_) {
      if (test(row)) found.push_back(&row);
    }
    return found;
  }
  [[nodiscard]] static std::vector<Part> parts_of(Part rows, Bytes BatchRow::*text,
                                                  std::size_t most_rows);
  [[nodiscard]] std::string condition(Part rows) const;
  [[nodiscard]] std::string delete_sql(Part rows) const;
  [[nodiscard]] std::string insert_sql(Part rows, bool upserts) const;
  [[nodiscard]] std::string update_sql(const BatchRow& before, const BatchRow& after) const;
  // Gives the rows that stay SQL.
  [[nodiscard]] List bind(List rows, std::vector<BoundRows>& bound) const;
  void remove(Part rows) const;
  void insert(Part rows, bool upserts) const;
  void insert_part(Part rows, bool upserts) const;
  void insert_halves(Part rows, bool upserts) const;

  void write_merged() const;
  void require_computed_alike(bool is_scanned, const RowFilter& sought) const;
  // ordered_rows.cpp
  void write_multiset(const RowFilter& sought) const;
  [[nodiscard]] bool holds_own_values() const;
  [[nodiscard]] bool needs_updates() const;
  void write_in_order() const;
  // False if the target has no such row.
  [[nodiscard]] bool update(const BatchRow& before, const BatchRow& after) const;
  void store(Part rows) const;

  Connection& connection_;
  const RowPlan& plan_;
  std::vector<BatchRow> rows_;
  std::size_t most_bytes_;
};

inline constexpr std::size_t statement_bytes = 512 << 10;

}  // namespace tailrace::mysql
