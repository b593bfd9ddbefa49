#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tailrace {

// What a feed with `transaction_markers` has sent of the transaction that it is in.
struct OpenTransaction {
  std::string id;                             // Set at its end.
  std::map<std::string, std::uint64_t> rows;  // By topic. One that has had only events has 0.
  bool is_partial = false;  // The feed began inside it, so it cannot count the rows.

  friend bool operator==(const OpenTransaction&, const OpenTransaction&) = default;
};

}  // namespace tailrace
