#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/mysql/sink/row_plan.h"

// Two ways to run statements so that the target stores each value as it is given. Both need an open
// transaction.
namespace tailrace::mysql {

// Runs the statements in a few round trips, and then the bound rows. Gives the rows that each
// statement has matched. If anything is refused or draws a warning, undoes it all and gives
// nothing. `most_bytes` is the largest packet.
[[nodiscard]] std::optional<std::vector<std::uint64_t>> try_together(
    Connection& connection, std::span<const std::string> statements, std::size_t most_bytes,
    std::span<const BoundRows> bound = {});

// Rows meet in a unique key. The statement has had no effect.
class KeyClash : public Error {
 public:
  using Error::Error;
};

// The server has not listed all of the statement's warnings. It has had no effect.
class TooManyWarnings : public Error {
 public:
  using Error::Error;
};

// Runs one statement, and gives the rows that it has matched. The target's own expressions may
// warn, and so may `zero_enums` values that are the ENUM 0; any other change of a value is an
// Error.
std::uint64_t write_exactly(Connection& connection, const RowPlan& plan, const std::string& sql,
                            unsigned zero_enums = 0);

// Runs a DELETE, whatever the target's own expressions make of the rows.
void remove_rows(Connection& connection, const RowPlan& plan, const std::string& sql);

inline constexpr std::string_view zone_fix =
    "give the target the time zone that the source's application has, with SET GLOBAL time_zone";

}  // namespace tailrace::mysql
