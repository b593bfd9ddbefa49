#include "connectors/mysql/ddl/schema/declared_table.h"

#include <algorithm>

#include "base/text/text.h"
#include "change/table_filter.h"

namespace tailrace::mysql {

bool is_same_name(std::string_view a, std::string_view b) {
  const auto is_wide = [](unsigned char c) { return c >= 0x80; };
  return equal_ignoring_case(a, b) ||
         (std::ranges::any_of(a, is_wide) && std::ranges::any_of(b, is_wide) &&
          fold_case(a) == fold_case(b));
}

unsigned DeclaredColumn::blob_size() const {
  if (!type.ends_with("text") && !type.ends_with("blob")) return 0;
  return type.starts_with("tiny")     ? 1
         : type.starts_with("medium") ? 3
         : type.starts_with("long")   ? 4
                                      : 2;
}

unsigned DeclaredColumn::label_bytes() const {
  if (type == "enum") return labels.size() < 256 ? 1 : 2;
  return labels.size() > 32 ? 8 : (labels.size() + 7) / 8;
}

unsigned DeclaredColumn::bytes_per_character(Flavor flavor) const {
  if (!is_text()) return 1;
  const std::optional<Charset> known = Charset::named(charset, flavor);
  return known ? known->max_bytes_per_character() : 0;
}

const DeclaredColumn* DeclaredTable::find(std::string_view column) const {
  const auto found = find_named(columns, column);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::size_t> DeclaredTable::key() const {
  using enum DeclaredIndex::Kind;
  for (const DeclaredIndex& index : indexes) {
    if (index.kind != primary && index.kind != unique) continue;
    std::vector<std::size_t> parts;
    bool qualifies = !index.is_hash;
    for (const DeclaredIndex::Part& part : index.parts) {
      const DeclaredColumn* column = find(part.column);
      qualifies &=
          column != nullptr && (index.kind == primary || (column->not_null && part.prefix == 0));
      if (qualifies && column->name != row_end) parts.push_back(column - columns.data());
    }
    if (qualifies) return parts;
    if (flavor == Flavor::mariadb) break;  // It looks at the first index alone.
  }
  return {};
}

bool DeclaredTable::has_unknown_charset() const {
  return std::ranges::any_of(columns, [](const DeclaredColumn& column) {
    return column.is_text() && column.charset.empty();
  });
}

}  // namespace tailrace::mysql
