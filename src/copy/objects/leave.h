#pragma once

#include <set>
#include <vector>

#include "change/table_filter.h"
#include "copy/objects/object.h"

namespace tailrace::migrate {

// What `--leave` keeps on the source.
class Leave {
 public:
  // Kinds such as `triggers`, names and patterns, with commas between. Throws UsageError.
  void add(std::string_view text);

  [[nodiscard]] bool has(const ObjectId& object) const;
  // Whether it has every object of that kind that the database may hold.
  [[nodiscard]] bool has_all(ObjectKind kind, const std::string& database) const;
  // Throws UsageError for a name or a pattern that matches none of `objects`, unless it ends in
  // `?`.
  void require_matches(const std::vector<ObjectId>& objects) const;

 private:
  std::set<std::string> kinds_;  // In the singular.
  std::vector<TablePattern> patterns_;
};

// The flag that leaves this object, as a shell takes it.
[[nodiscard]] std::string leave_flag(const ObjectId& object);

}  // namespace tailrace::migrate
