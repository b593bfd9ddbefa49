#pragma once

#include "format/encoder.h"
#include "format/maxwell/maxwell_config.h"

namespace tailrace::maxwell {

// Records as Maxwell's Kafka producer writes them.
[[nodiscard]] std::unique_ptr<RowEncoder> make_encoder(SchemaPtr schema, Config config);

}  // namespace tailrace::maxwell
