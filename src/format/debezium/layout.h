#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "format/debezium/debezium_config.h"
#include "format/debezium/node.h"

namespace tailrace::debezium {

struct Topic {
  std::string name;                       // Unless `by_field` gives one. Empty if it must.
  std::optional<Node> by_field;           // A string.
  bool is_filled_unless_removal = false;  // With the default, where the field is null.
  // For what `by_field` gives. They have been applied to `name` already.
  std::vector<std::function<std::string(const std::string&)>> renames;
};

// Where a record goes, and with which headers. Each has its name in `field`.
struct Address {
  Topic topic;
  std::vector<Node> headers;
};

// An outbox's message, which is the value, or the first field of that.
struct Payload {
  Node node;
  bool is_expanded = false;  // From JSON text to a struct.
  bool keeps_nulls = false;
  bool is_tombstone_if_empty = false;
};

// The records of one table, as Debezium makes them and its transforms change them.
struct Layout {
  enum class Update { sent, dropped, refused };
  enum class Removal { sent, as_tombstone, dropped };

  std::vector<std::size_t> key_columns;
  std::optional<Node> changed_key;  // The first header of both halves of an update of those.

  Address address;
  std::optional<Address> tombstone;  // If one follows each delete.
  std::optional<Node> key;
  Node value;
  std::optional<Node> removal_value;  // If a delete has another schema. It always gives null.
  std::optional<Node> partition;
  std::optional<Node> timestamp;  // In units of `timestamp_units_per_ms`.
  std::int64_t timestamp_units_per_ms = 1;
  std::optional<Payload> payload;
  Update update = Update::sent;
  Removal removal = Removal::sent;
  bool is_envelope = true;
  // Debezium gives a delete and its tombstone one list of headers, until a transform copies it.
  bool shares_headers = true;
  // Why a row that is to be sent cannot be, as the transforms do not fit the table. Debezium too
  // fails only at such a row.
  std::string misfit;

  // Both outlive it. Throws Error for a mask that does not fit.
  [[nodiscard]] static Layout of(const TableSchema& schema, const Config& config);
};

}  // namespace tailrace::debezium
