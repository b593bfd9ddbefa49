#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "change/position/position.h"
#include "compat/maxscale/line_reader.h"

// A late record can come after later ones of other tables, so only a position for each table says
// exactly what has been delivered. In a Position they are DIGEST~ENTRY~ENTRY..., in the order of
// the tables' names, or one ENTRY for all; an ENTRY is GTID.EVENT_NUMBER[.VERSION], or empty before
// the first record.
namespace tailrace::maxscale {

struct TablePosition {
  static constexpr std::uint64_t whole_transaction = UINT64_MAX;

  MariadbGtid gtid;
  std::uint64_t event_number = 0;  // The last that has been delivered.
  unsigned version = 0;            // Of its schema, if that is not the first.

  [[nodiscard]] static TablePosition after(const Record& record);
  [[nodiscard]] std::string text() const;
};

using TablePositions = std::vector<std::optional<TablePosition>>;

// One for each of `tables`, which are sorted. Throws UsageError.
[[nodiscard]] TablePositions marks_in(const Position& position, std::span<const TableName> tables);
[[nodiscard]] std::string positions_text(const TablePositions& positions,
                                         std::span<const TableName> tables);

}  // namespace tailrace::maxscale
