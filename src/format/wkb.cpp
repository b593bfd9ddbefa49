#include "format/wkb.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "base/error.h"

namespace tailrace {
namespace {

constexpr std::array<Bytes, 7> kind_names{
    "Point",           "LineString",   "Polygon",           "MultiPoint",
    "MultiLineString", "MultiPolygon", "GeometryCollection"};

}  // namespace

Bytes WkbReader::name_of(Kind kind) { return kind_names[static_cast<std::size_t>(kind) - 1]; }

WkbReader::Kind WkbReader::header(int depth) {
  const std::uint8_t order = in_.u8();
  if (order > 1) throw DecodeError{fmt::format("a geometry has byte order {}", order)};
  big_endian_ = order == 0;
  const std::uint64_t kind = number(4);
  if (kind == 0 || kind > kind_names.size()) {
    throw DecodeError{fmt::format("a geometry is of the unknown kind {}", kind)};
  }
  if (static_cast<Kind>(kind) == Kind::collection && depth >= max_geometry_depth) {
    throw DecodeError{fmt::format("a geometry nests deeper than the limit of {} collections",
                                  max_geometry_depth)};
  }
  return static_cast<Kind>(kind);
}

WkbReader::Kind WkbReader::part_header(Kind multiple) {
  const Kind kind = header();
  if (static_cast<int>(kind) + 3 == static_cast<int>(multiple)) return kind;
  throw DecodeError{fmt::format("a {} holds a {}", name_of(multiple), name_of(kind))};
}

double WkbReader::coordinate() { return std::bit_cast<double>(number(8)); }

void WkbReader::require_end() const {
  if (in_.empty()) return;
  throw DecodeError{fmt::format("a geometry is followed by {} stray bytes", in_.remaining())};
}

}  // namespace tailrace
