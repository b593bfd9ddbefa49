#pragma once

#include "copy/table_move.h"
#include "copy/verify/table_pair.h"

namespace tailrace::migrate {

struct VerifyOptions {
  Duration settle = std::chrono::seconds{3};  // How long a difference must last.
  bool repairs = false;
  bool deletes_extra = false;
  bool is_despite_cutover = false;
};

// Prints the keys that differ on stdout, and returns whether none is left. Throws Error.
[[nodiscard]] bool verify_tables(const TableMove& move, const VerifyOptions& options,
                                 const std::stop_token& stop);

// For tables that nothing writes. Ends at the first difference, and prints none.
[[nodiscard]] bool are_equal(Sides& sides, const std::vector<TableSummary>& tables,
                             const TableMove& move);

// One line of JSON.
void print_difference(const TableName& table, const RowDigest& digest);
void print_difference(const TableName& table, std::string_view difference, const RowDigest& digest);

}  // namespace tailrace::migrate
