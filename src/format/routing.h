#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace tailrace {

// How the program whose envelope a message has would send it to Kafka.
struct Routing {
  std::string_view topic;
  std::optional<std::int32_t> hash;  // Picks the partition, in the key's place.
  std::vector<std::pair<Bytes, Bytes>> headers;
  bool has_tombstone = false;  // The same key follows, with a null value.
  bool is_sent = false;        // By that program, which stopped before the tombstone.
};

}  // namespace tailrace
