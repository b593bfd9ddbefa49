#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lake/catalog/catalog.h"

namespace tailrace::lake {

// Tables in a folder or under a prefix, laid out as by Hadoop's catalog:
//
//   DATABASE/TABLE/metadata/vN.metadata.json    the highest N is the table
//   DATABASE/TABLE/metadata/version-hint.text   that N, for readers that do not list
//
// Whoever creates vN+1 has made the next commit. `location` is the URI of `store`, with no last
// slash.
[[nodiscard]] std::unique_ptr<Catalog> make_folder_catalog(std::unique_ptr<ObjectStore> store,
                                                           std::string location,
                                                           std::shared_ptr<Files> files);

// A database's or a table's name as a folder's, which no other name has. What is unsafe in a path
// or a URI becomes `~` and two hex digits. A name that is too long ends in `~~` and a hash.
[[nodiscard]] std::string folder_name(std::string_view name);

}  // namespace tailrace::lake
