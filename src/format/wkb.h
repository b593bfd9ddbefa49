#pragma once

#include <cstdint>

#include "base/byte_reader.h"

namespace tailrace {

// Collections inside collections, past which a geometry is refused.
inline constexpr int max_geometry_depth = 100;

// Reads a stored geometry: a little-endian SRID in 4 bytes, then WKB (OGC 06-103r4, section 8.2):
//
//   1  byte order of what follows: 0 big-endian, 1 little-endian
//   4  kind, and by kind:
//        Point       x and y, as doubles
//        LineString  a 4-byte count, then each x and y
//        Polygon     a count, then each ring like a LineString
//        the others  a count, then each part as WKB of its own
//
// Calls throw DecodeError. Every item reads some bytes, so a false count fails as they run out.
class WkbReader {
 public:
  enum class Kind : std::uint8_t {
    point = 1,
    line_string,
    polygon,
    multi_point,
    multi_line_string,
    multi_polygon,
    collection,
  };

  explicit WkbReader(Bytes stored) : in_{stored}, srid_{in_.u32le()} {}

  [[nodiscard]] std::uint32_t srid() const { return srid_; }
  // Of a geometry inside `depth` collections.
  [[nodiscard]] Kind header(int depth = 0);
  // Of one part of a MultiPoint, MultiLineString or MultiPolygon.
  [[nodiscard]] Kind part_header(Kind multiple);
  [[nodiscard]] std::uint64_t count() { return number(4); }
  [[nodiscard]] double coordinate();
  void require_end() const;

  // As GeoJSON has it.
  [[nodiscard]] static Bytes name_of(Kind kind);

 private:
  std::uint64_t number(std::size_t size) {
    return big_endian_ ? in_.uint_be(size) : in_.uint_le(size);
  }

  ByteReader in_;
  std::uint32_t srid_;
  bool big_endian_ = false;
};

}  // namespace tailrace
