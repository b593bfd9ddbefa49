#pragma once

#include <memory>

#include "format/encoder.h"

namespace tailrace {

// One record for each row, in the table's column order. CSV cannot say what kind of change a row
// is, so it serves scans only.
[[nodiscard]] std::unique_ptr<RowEncoder> make_csv_encoder(SchemaPtr schema);

}  // namespace tailrace
