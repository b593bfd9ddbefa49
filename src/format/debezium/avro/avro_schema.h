#pragma once

#include <string>

#include "format/debezium/node.h"

// Connect's schemas as its Avro converters translate them (AvroData in Confluent's repository).
namespace tailrace::debezium {

// An optional node is a union with `null`, which comes first unless the node has a default.
[[nodiscard]] inline bool has_null_first(const Node& node) { return node.default_value.is_null(); }

// The text is that of Java's Avro, as a registry may give other text another id. Throws DecodeError
// for a name that Avro does not take.
[[nodiscard]] std::string avro_schema_of(const Node& root, bool is_union, bool has_metadata);

}  // namespace tailrace::debezium
