#pragma once

#include "format/debezium/debezium_config.h"
#include "format/encoder.h"

namespace tailrace::debezium {

// Records as Debezium 3.2 and Connect's JsonConverter write them. Defaults and the like come from
// the schema's unlogged facts.
[[nodiscard]] std::unique_ptr<RowEncoder> make_encoder(SchemaPtr schema, Config config);

}  // namespace tailrace::debezium
