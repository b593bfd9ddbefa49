#pragma once

#include "change/derivation.h"
#include "change/table_description.h"

// The table that holds what a query or masks make of another. It is described as if the source had
// it, so it is checked, translated and made as any copy is.
//
// A default, a label, a check or a partition may hold a value that is masked or left out, so the
// definition takes from the source's only what it lists: the types of columns that are passed on,
// the key, and plain indexes. Under masks, a column that names no other also keeps its attributes.
namespace tailrace::mysql {

// Throws Refused for a column that no table can have, or that would show a masked value.
[[nodiscard]] TableDescription derived_description(const TableDescription& from,
                                                   const Derivation& derivation);

}  // namespace tailrace::mysql
