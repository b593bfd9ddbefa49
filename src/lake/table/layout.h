#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <vector>

#include "change/change.h"
#include "format/parquet/cells.h"

namespace tailrace::lake {

// An Iceberg schema, and which of its fields tell one row from another.
struct Layout {
  std::vector<parquet::Field> fields;
  std::vector<int> key;  // Field ids. Empty for a table without one.
  int last_id = 0;       // The highest that the table has ever had.

  // Throws DecodeError for a type that tailrace does not write.
  [[nodiscard]] static Layout parse(const boost::json::object& schema, std::vector<int> key,
                                    int last_id);
  [[nodiscard]] boost::json::object schema() const;

  // Null if no field has exactly that name.
  [[nodiscard]] const parquet::Field* find(std::string_view name) const;
  // The key's fields, or else all in the order of their ids.
  [[nodiscard]] std::vector<parquet::Field> identifying_fields() const;
  // The same names, types and key, whatever their ids.
  [[nodiscard]] bool is_like(const Layout& other) const;
};

// What becomes of a table's layout when its rows are to look like `wanted`.
struct Evolution {
  Layout layout;
  bool keeps_rows = true;  // The files that it has are right under that.
};

// Fields keep their ids through `renaming` and Iceberg's promotions. `before` is the source's table
// as it was: a new field that it had already is not one of NULLs.
[[nodiscard]] Evolution evolve(const Layout& from, Layout wanted, const Renaming& renaming = {},
                               const TableSchema& before = {});

// As Iceberg spells it, such as `decimal(10, 2)`.
[[nodiscard]] std::string type_name(const parquet::Field& field);

// Turns the rows of one schema into records.
class RecordWriter {
 public:
  // Throws Refused if a table cannot be kept from such rows.
  RecordWriter(const TableSchema& schema, OnInvalidValue on_invalid);

  // With ids from 1.
  [[nodiscard]] const Layout& layout() const { return layout_; }

  // These throw as CellWriter does. The second leaves all but the identifying fields NULL.
  void append(Buffer& out, Row row);
  void append_identity(Buffer& out, Row row);

 private:
  struct Source {
    std::size_t column = 0;
    parquet::CellWriter writer;
    bool identifies = false;
  };

  std::vector<Source> sources_;
  Layout layout_;
};

}  // namespace tailrace::lake
