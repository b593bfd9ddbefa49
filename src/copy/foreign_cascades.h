#pragma once

#include <map>
#include <set>

#include "change/change.h"
#include "copy/verify/sides.h"

namespace tailrace::migrate {

// A cascade on the target does not say whose rows it has changed, and those may be gone. But the
// source has the tenant's rows too, so it can tell whether any has the cascade's values.
class ForeignCascades {
 public:
  // `sides` outlives it.
  explicit ForeignCascades(Sides& sides) : sides_{sides} {}

  // `table` is the source's name, and `cascade` has its values.
  void add(const TableName& table, const Notice& cascade);
  [[nodiscard]] bool is_full() const;
  // The tables in which those so far have met the tenant's rows. It forgets them unless it throws.
  [[nodiscard]] std::set<TableName> take_hits();

 private:
  Sides& sides_;
  std::map<TableName, std::vector<std::string>> conditions_;
  std::size_t count_ = 0;
};

}  // namespace tailrace::migrate
