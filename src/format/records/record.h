#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "change/transaction.h"

// MaxScale's change records: six fixed fields, then one image of a row. docs/streams.md has the
// format.
namespace tailrace::records {

inline constexpr std::array<std::string_view, 6> fixed_fields{
    "domain", "server_id", "sequence", "event_number", "timestamp", "event_type"};
inline constexpr std::array<std::string_view, 4> event_types{"insert", "update_before",
                                                             "update_after", "delete"};

struct Head {
  // `change` comes from a stream of single images.
  Head(const Change& change, const TransactionInfo& transaction);

  // Whether a number is past what an Avro `int` holds.
  [[nodiscard]] bool is_wide() const;

  std::array<std::uint64_t, 5> numbers{};  // In the order of `fixed_fields`.
  std::size_t event_type = 0;              // An index into `event_types`.
};

enum class Dialect {
  funnel,  // Compact JSON that names its table, for HTTP.
  json,    // This and `avro` are the CDC protocol's.
  avro,
};

enum class AvroType { int32, int64, float32, float64, string, bytes };

struct Field {
  std::string name;  // Distinct, and of the characters that Avro allows.
  AvroType type = AvroType::string;
  // The column has values that `type` cannot hold. An Avro container has those as strings.
  bool may_overflow = false;
};

// One for each column.
[[nodiscard]] std::vector<Field> fields_of(const TableSchema& schema, Dialect dialect);

// The `fields` array of an Avro schema. Two tables' records read alike if these are equal.
[[nodiscard]] std::string fields_json(const TableSchema& schema, Dialect dialect, bool is_wide);

struct SchemaLabel {
  std::string database;
  std::string table;
  unsigned version = 1;
  MariadbGtid last_ddl;
};

// The whole schema, on one line without its end.
[[nodiscard]] std::string schema_json(const SchemaLabel& label, std::string_view fields);

// `text` with its braces escaped, for a published client that finds a record's end by counting
// them. All of them must lie inside JSON strings.
[[nodiscard]] std::string without_braces(std::string_view text);

}  // namespace tailrace::records
