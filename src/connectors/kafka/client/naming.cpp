#include "connectors/kafka/client/naming.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace::kafka {
namespace {

constexpr std::size_t longest_topic_bytes = 249;

// The size of what reads as an escape at the start of `text`, or 0.
std::size_t escape_bytes(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789abcdefABCDEF", 2);
  return text.starts_with("_u") && end >= 4 && end <= 10 && text[end] == '_' ? end + 1 : 0;
}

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

std::string escape_topic(std::string_view utf8) {
  std::string topic;
  for (std::size_t forced = utf8 == "." || utf8 == ".." ? 2 : 0; !utf8.empty();) {
    if (forced == 0) forced = escape_bytes(utf8);
    const char first = utf8.front();
    const std::uint32_t code = take_code_point(utf8);
    if (forced == 0 && (is_alphanumeric(first) || first == '.' || first == '_' || first == '-')) {
      topic += first;
    } else {
      topic += fmt::format("_u{:0{}x}_", code, code > 0x10000 ? 8 : 4);
    }
    if (forced > 0) --forced;
  }
  return topic.substr(0, longest_topic_bytes);
}

std::int32_t partition_of(Bytes key, PartitionAlgorithm algorithm, std::int32_t count) {
  const std::uint32_t hash =
      algorithm == PartitionAlgorithm::murmur2 ? murmur2(key) & 0x7fffffff : fnv1a(key);
  return std::abs(static_cast<std::int32_t>(hash) % count);
}

}  // namespace tailrace::kafka
