#pragma once

#include <memory>
#include <stop_token>

#include "lake/catalog/catalog.h"
#include "lake/catalog/rest/rest_settings.h"
#include "lake/catalog/store_files.h"

namespace tailrace::lake {

// A server of Iceberg's REST protocol, with a namespace for each database. `reach` is for the files
// for which it vends no credentials. Nothing is sent before the first call.
[[nodiscard]] std::unique_ptr<Catalog> make_rest_catalog(const RestSettings& settings, Reach reach,
                                                         const std::stop_token& stop);

}  // namespace tailrace::lake
