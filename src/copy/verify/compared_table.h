#pragma once

#include <functional>
#include <span>
#include <string>

#include "change/table_description.h"
#include "change/table_filter.h"
#include "connectors/mysql/client/json_shapes.h"
#include "connectors/mysql/sink/bare_uuids.h"
#include "connectors/mysql/sink/row_key.h"
#include "connectors/mysql/sink/target_tables.h"
#include "connectors/mysql/source/scan/key_order.h"

namespace tailrace::migrate {

using mysql::ColumnPair;

[[nodiscard]] inline bool is_binary_json(const TableDescription::ColumnFacts& column) {
  return column.data_type == "json";
}

// SQL for a number of 64 bits, which differs for rows that differ and is usually equal for equal
// ones. It is the same in any time zone, but for virtual columns; and NULL if the row is longer
// than max_allowed_packet.
struct DigestSql {
  std::string on_source;
  std::string on_target;
};

// `shapes` are the source's.
[[nodiscard]] DigestSql digest_of(const TableDescription& source, const TableDescription& target,
                                  std::span<const ColumnPair> columns,
                                  const mysql::JsonShapes& shapes);

// A table on one server, as verification reads it. Each call takes a connection to that server, and
// throws as that does. `rows` is a SELECT from its FROM on.
class ComparedTable {
 public:
  struct Sum {
    std::uint64_t rows = 0;
    std::optional<std::string> digests;  // Nothing if a row is too long to have one.

    [[nodiscard]] bool matches(const Sum& other) const {
      return rows == other.rows && digests && digests == other.digests;
    }
  };
  using UseRow = std::function<void(const SchemaPtr&, Row)>;

  // Throws Error if the table is missing.
  ComparedTable(mysql::Connection& connection, const TableName& name);

  [[nodiscard]] const TableName& name() const { return catalog_.definition.name; }
  [[nodiscard]] const TableDescription& description() const { return description_; }
  [[nodiscard]] const mysql::CatalogTable& catalog() const { return catalog_; }
  // Whether `rows` runs in an ApplicationZone.
  [[nodiscard]] bool is_in_zone() const { return is_in_zone_; }

  // For a system-versioned table: from now on a key has every version of its row.
  void add_history();
  // The columns of the period, after that.
  [[nodiscard]] const std::optional<std::pair<std::size_t, std::size_t>>& period() const {
    return period_;
  }

  // From now on its rows and keys are given as `copy` holds them.
  void match_uuids(const ComparedTable& copy) { uuids_.emplace(copy.description().schema); }
  // Does that for a row that was read elsewhere.
  void pass_on(const SchemaPtr& schema, Row row, const UseRow& use) const;

  // From now on it has only the rows for which this holds, if it is not empty.
  void choose_rows(std::string predicate) { predicate_ = std::move(predicate); }
  [[nodiscard]] const std::string& predicate() const { return predicate_; }
  // Those rows among a selection's.
  [[nodiscard]] mysql::Selection chosen(mysql::Selection selection) const;

  [[nodiscard]] std::string all_rows() const;
  [[nodiscard]] std::string rows_with(std::span<const std::string_view> keys) const;
  [[nodiscard]] std::vector<std::string> keys_in(mysql::Connection& connection,
                                                 const mysql::KeyRange& range) const;
  // Each of the column's values but NULL, as the text of a key.
  void list_values(mysql::Connection& connection, const std::string& column,
                   const std::function<void(std::string_view)>& use) const;
  void read(mysql::Connection& connection, const std::string& rows, const TableFilter& filter,
            const UseRow& use) const;
  // `digest` is one of a DigestSql's expressions.
  [[nodiscard]] Sum sum(mysql::Connection& connection, const std::string& digest,
                        const std::string& rows) const;

 private:
  void list(mysql::Connection& connection, std::span<const std::size_t> columns,
            const std::string& rows, const std::function<void(std::string_view)>& use) const;

  TableDescription description_;
  std::string predicate_;
  mysql::CatalogTable catalog_;
  bool is_in_zone_;
  mysql::KeyMatcher key_;
  mutable std::optional<mysql::BareUuids> uuids_;
  std::optional<std::pair<std::size_t, std::size_t>> period_;
};

}  // namespace tailrace::migrate
