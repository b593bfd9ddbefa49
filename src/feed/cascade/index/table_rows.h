#pragma once

#include <functional>
#include <list>
#include <set>

#include "feed/cascade/index/index_store.h"
#include "feed/cascade/index/row_mark.h"
#include "sql/expression/dialect.h"

namespace tailrace {

struct IndexedRow {
  RowMark mark;
  std::vector<Value> values;      // One for each column; NULL where it is not kept or is unknown.
  std::set<std::size_t> unknown;  // Columns.
  // What the values point into.
  Buffer bytes;
  std::list<std::string> texts;
};

// One table's rows in the index, under one schema. A row's entry has its mark, and then its slots,
// which may be encrypted. A link's entries are only hints, which the row must bear out: so a row
// can be written without reading what was there.
class TableRows {
 public:
  // It may change the index.
  using Use = std::function<void(IndexedRow&)>;

  // `table` fits `schema`. Its slots and links stay as they are while this is in use.
  TableRows(IndexStore& store, const IndexedTable& table, SchemaPtr schema, sql::Dialect& dialect);

  [[nodiscard]] const IndexedTable& table() const { return *table_; }
  [[nodiscard]] const SchemaPtr& schema() const { return schema_; }
  [[nodiscard]] bool keeps(std::size_t column) const;
  // In the columns that are kept, but for `ignored`.
  [[nodiscard]] bool are_equal(Row a, Row b, const std::set<std::size_t>& ignored = {}) const;
  [[nodiscard]] bool have_same_key(Row a, Row b) const;

  // Without a key these two count rows. Otherwise they read nothing.
  void add(Row row, RowMark mark, const std::set<std::size_t>& unknown = {});
  void remove(Row row, std::uint64_t count = 1);
  // For a row that is there, and keeps its key.
  void update(Row before, Row after, const RowMark& mark,
              const std::set<std::size_t>& unknown = {});
  // These two replace whatever has that key.
  void put(Row row, const RowMark& mark, const std::set<std::size_t>& unknown = {});
  void erase(Row row);
  void add_to(const IndexedTable::Link& link, Row row);

  // The row with `row`'s key, valid until the next `find`; or null.
  [[nodiscard]] IndexedRow* find(Row row);
  // Both go in the order of the keys, and hold few rows at a time.
  void for_each(const std::function<bool(const RowMark&)>& is_wanted, const Use& use);
  // `columns` describe `values`, none of which is NULL.
  void for_each_match(const IndexedTable::Link& link, std::span<const Column> columns, Row values,
                      const Use& use);

 private:
  struct Finder {
    std::uint64_t space = 0;
    std::vector<std::size_t> columns;
    std::vector<sql::Collation*> collations;  // Null where bytes are compared.
  };

  [[nodiscard]] const Finder& finder_of(const IndexedTable::Link& link) const;
  [[nodiscard]] Bytes key_of(Row row);
  void append_match(Buffer& out, sql::Collation* collation, const Column& column, Value value);
  // Without trailing spaces, as it depends on the parent's column whether those count.
  [[nodiscard]] Bytes utf8_of(const Column& column, Value text);
  [[nodiscard]] bool has_same_spaces(const Finder& finder, Row row, std::span<const Column> columns,
                                     Row values);
  // Empty if one is NULL.
  [[nodiscard]] Bytes link_values_of(const Finder& finder, Row row);
  // After `key_of`.
  void write_hint(const Finder& finder, Row row, bool is_there);
  void write(Row row, const RowMark& mark, const std::set<std::size_t>& unknown);
  void read(Bytes entry, IndexedRow& row);
  [[nodiscard]] std::optional<Value> converted(std::size_t slot, IndexedRow& row) const;

  static constexpr std::size_t no_column = SIZE_MAX;

  IndexStore* store_;
  const IndexedTable* table_;
  SchemaPtr schema_;
  std::vector<std::size_t> columns_;  // Of each slot.
  std::vector<Finder> finders_;
  std::size_t space_bytes_ = 0;

  IndexedRow found_;
  std::vector<std::optional<Value>> slot_values_;  // Of the row that is being read.
  Buffer key_;
  Buffer link_values_;
  Buffer entry_;
  Buffer scratch_;
  Buffer utf8_;
};

}  // namespace tailrace
