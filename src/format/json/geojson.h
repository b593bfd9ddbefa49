#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "format/wkb.h"

namespace tailrace {

// Appends a GEOMETRY value as GeoJSON, in the stored axis order. A value of no bytes is `null`, as
// it is to MariaDB's ST_AsGeoJSON. Throws DecodeError.
void append_geojson(Buffer& out, Bytes stored);

}  // namespace tailrace
