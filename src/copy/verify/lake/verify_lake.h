#pragma once

#include <vector>

#include "connectors/mysql/client/address.h"
#include "feed/options.h"
#include "format/message.h"
#include "lake/catalog/catalog.h"

namespace tailrace::migrate {

struct LakeCheck {
  mysql::ServerAddress source;
  lake::CatalogAddress lake;
  std::vector<TablePattern> tables;
  // These two are as the feed into the lake has them.
  FeedOptions feed;
  OnInvalidValue on_invalid_value = OnInvalidValue::pause;
  // How long the lake may take to catch up, once the source has been read.
  Duration settle = std::chrono::minutes{3};
};

// Prints the keys that differ on stdout, and returns whether each table in the lake is equal to the
// source's as that was at some instant of this call. Throws Error.
[[nodiscard]] bool verify_lake(const LakeCheck& check, const std::stop_token& stop);

}  // namespace tailrace::migrate
