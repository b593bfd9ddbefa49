#pragma once

#include <cstdint>
#include <string>

#include "base/bytes.h"

// Which topic and which partition a record goes to, as in CockroachDB and in Kafka's Java client.
namespace tailrace::kafka {

enum class PartitionAlgorithm { fnv1a, murmur2 };

[[nodiscard]] std::string escape_topic(std::string_view utf8);

[[nodiscard]] std::int32_t partition_of(Bytes key, PartitionAlgorithm algorithm,
                                        std::int32_t count);

}  // namespace tailrace::kafka
