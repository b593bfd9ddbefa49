#include "connectors/kafka/client/naming.h"

#include <cstdlib>

#include "base/byte_reader.h"
#include "base/text/name_escape.h"

namespace tailrace::kafka {
namespace {

std::uint32_t fnv1a(Bytes key) {
  std::uint32_t hash = 0x811c9dc5;
  for (const char byte : key) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x01000193;
  return hash;
}

std::uint32_t murmur2(Bytes key) {
  constexpr std::uint32_t multiplier = 0x5bd1e995;
  std::uint32_t hash = 0x9747b28c ^ static_cast<std::uint32_t>(key.size());
  ByteReader reader{key};
  while (reader.remaining() >= 4) {
    const std::uint32_t word = reader.u32le() * multiplier;
    hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
  }
  if (!reader.empty()) {
    hash = (hash ^ static_cast<std::uint32_t>(reader.uint_le(reader.remaining()))) * multiplier;
  }
  hash = (hash ^ hash >> 13) * multiplier;
  return hash ^ hash >> 15;
}

}  // namespace

std::string escape_topic(std::string_view utf8) { return escape_topic_name(utf8); }

std::int32_t partition_of(Bytes key, PartitionAlgorithm algorithm, std::int32_t count) {
  const std::uint32_t hash =
      algorithm == PartitionAlgorithm::murmur2 ? murmur2(key) & 0x7fffffff : fnv1a(key);
  return std::abs(static_cast<std::int32_t>(hash) % count);
}

}  // namespace tailrace::kafka
