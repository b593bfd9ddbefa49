#include "feed/routing/renamed_columns.h"

#include <algorithm>

#include "change/table_filter.h"

namespace tailrace {

void RenamedColumns::follow(const Notice& ddl, const std::string& given) {
  const std::string first = fold_case(given);
  const std::pair key{ddl.table.value(), first};
  const Renaming& renaming = ddl.renaming;
  if (ddl.kind == Notice::Kind::created) names.erase(key);
  if (renaming.old_name && names.contains({*renaming.old_name, first}))
    names[key] = names.at({*renaming.old_name, first});

  const std::vector<std::string> known = names.contains(key) ? names.at(key) : std::vector{first};
  for (const Renaming::ColumnRename& rename : renaming.columns) {
    const std::string from = fold_case(rename.from);
    const std::string to = fold_case(rename.to);
    if (from == known.front() && !renaming.is_planned) {
      // The option's own name counts again if the renamed column is dropped.
      names[key] = {to, first};
      return;
    }
    // A planned name holds only from the swap, which the log may not tell us of.
    if (std::ranges::count(known, from) != 0 && std::ranges::count(known, to) == 0)
      names.try_emplace(key, known).first->second.push_back(to);
  }
}

std::optional<std::size_t> RenamedColumns::find(const TableSchema& schema,
                                                const std::string& given) const {
  const auto known = names.find({schema.name, fold_case(given)});
  if (known == names.end()) return schema.find(given);
  for (const std::string& name : known->second) {
    if (const std::optional<std::size_t> found = schema.find(name)) return found;
  }
  return std::nullopt;
}

}  // namespace tailrace
