#pragma once

#include <optional>
#include <string>

#include "format/parquet/record.h"

// A cell's value as a manifest has it (Iceberg's "single-value serialization"). Long text is cut,
// and an upper bound then rounded up. Nothing if there is no such bound.
namespace tailrace::lake {

[[nodiscard]] std::optional<std::string> lower_bound_of(const parquet::Field& field, Bytes value);
[[nodiscard]] std::optional<std::string> upper_bound_of(const parquet::Field& field, Bytes value);

}  // namespace tailrace::lake
