#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "change/change.h"
#include "format/json/literal.h"
#include "format/message.h"

namespace tailrace {

// Where envelopes that do not wrap the row keep the fields that are not columns.
inline constexpr std::string_view metadata_field = "__crdb__";

// The messages of one schema and one kind of change differ only in a few holes. A plan is those
// holes in order, each with all the fixed text that comes before it.
struct MessageStep {
  enum class Hole : std::uint8_t { before, after, updated, wall, now, position, none };

  Literal text;
  Hole hole = Hole::none;
  std::size_t column = 0;  // In the `before` or the `after` image.
};
using MessagePlan = std::vector<MessageStep>;

// Empty for a null value. Throws Error for a column that the envelope has no place for.
[[nodiscard]] MessagePlan plan_message(const TableSchema& schema, std::string_view topic,
                                       const MessageShape& shape, Change::Kind kind);
[[nodiscard]] MessagePlan plan_key(const TableSchema& schema, const MessageShape& shape,
                                   Change::Kind kind);

}  // namespace tailrace
