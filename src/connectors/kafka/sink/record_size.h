#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tailrace::kafka {

// What a record holds. A null part is as large as an empty one.
struct RecordParts {
  Bytes key;
  Bytes value;
  std::vector<std::pair<Bytes, Bytes>> headers;
};

// The size that a broker holds against max.message.bytes: that of a batch with only this record.
// `codec` is one of Kafka's, in lower case; any other word means none. A compressed size may be a
// little off, as librdkafka has its own releases of the codecs.
[[nodiscard]] std::size_t batch_bytes_of(const RecordParts& record, std::string_view codec,
                                         std::optional<std::int64_t> level = std::nullopt);

}  // namespace tailrace::kafka
