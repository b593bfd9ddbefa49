#include "format/json/geojson.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>

#include "base/byte_reader.h"
#include "base/error.h"
#include "format/json/float_text.h"

// A stored geometry is a little-endian SRID in 4 bytes, then WKB (OGC 06-103r4, section 8.2):
//
//   1  byte order of what follows: 0 big-endian, 1 little-endian
//   4  kind, and by kind:
//        Point       x and y, as doubles
//        LineString  a 4-byte count, then each x and y
//        Polygon     a count, then each ring like a LineString
//        the others  a count, then each part as WKB of its own
namespace tailrace {
namespace {

enum class Kind : std::uint8_t {
  point = 1,
  line_string,
  polygon,
  multi_point,
  multi_line_string,
  multi_polygon,
  collection,
};

constexpr std::array<Bytes, 7> kind_names{
    "Point",           "LineString",   "Polygon",           "MultiPoint",
    "MultiLineString", "MultiPolygon", "GeometryCollection"};
constexpr std::uint32_t no_srid = 0;
constexpr std::uint32_t wgs84_srid = 4326;  // GeoJSON's default.

Bytes name_of(Kind kind) { return kind_names[static_cast<std::size_t>(kind) - 1]; }

class GeoJsonWriter {
 public:
  GeoJsonWriter(Buffer& out, ByteReader& wkb) : out_{out}, in_{wkb} {}

  // Keys go in byte order: coordinates, crs, geometries, type.
  void geometry(std::uint32_t srid, int depth) {
    const Kind kind = header();
    out_.append('{');
    if (kind == Kind::collection) {
      if (depth >= max_geometry_depth) {
        throw DecodeError{fmt::format("a geometry nests deeper than the limit of {} collections",
                                      max_geometry_depth)};
      }
      crs(srid);
      out_.append(R"("geometries": )");
      list([&] { geometry(no_srid, depth + 1); });
      out_.append(", ");
    } else {
      out_.append(R"("coordinates": )");
      coordinates(kind);
      out_.append(", ");
      crs(srid);
    }
    out_.append(R"("type": ")");
    out_.append(name_of(kind));
    out_.append(R"("})");
  }

 private:
  std::uint64_t number(std::size_t size) {
    return big_endian_ ? in_.uint_be(size) : in_.uint_le(size);
  }

  Kind header() {
    const std::uint8_t order = in_.u8();
    if (order > 1) throw DecodeError{fmt::format("a geometry has byte order {}", order)};
    big_endian_ = order == 0;
    const std::uint64_t kind = number(4);
    if (kind == 0 || kind > kind_names.size()) {
      throw DecodeError{fmt::format("a geometry is of the unknown kind {}", kind)};
    }
    return static_cast<Kind>(kind);
  }

  // Every item reads some bytes, so a false count fails as soon as they run out.
  template <typename WriteItem>
  void list(WriteItem write_item) {
    const std::uint64_t count = number(4);
    out_.append('[');
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_.append(", ");
      write_item();
    }
    out_.append(']');
  }

  void coordinates(Kind kind) {
    switch (kind) {
      case Kind::line_string: return list([&] { position(); });
      case Kind::polygon: return list([&] { coordinates(Kind::line_string); });
      case Kind::multi_point: return list([&] { part(Kind::point); });
      case Kind::multi_line_string: return list([&] { part(Kind::line_string); });
      case Kind::multi_polygon: return list([&] { part(Kind::polygon); });
      default: return position();
    }
  }

  void part(Kind expected) {
    if (const Kind kind = header(); kind != expected) {
      throw DecodeError{fmt::format("a Multi{} holds a {}", name_of(expected), name_of(kind))};
    }
    coordinates(expected);
  }

  void position() {
    out_.append('[');
    append_json_float(out_, std::bit_cast<double>(number(8)));
    out_.append(", ");
    append_json_float(out_, std::bit_cast<double>(number(8)));
    out_.append(']');
  }

  void crs(std::uint32_t srid) {
    if (srid == no_srid || srid == wgs84_srid) return;
    out_.append(
        fmt::format(R"("crs": {{"properties": {{"name": "EPSG:{}"}}, "type": "name"}}, )", srid));
  }

  Buffer& out_;
  ByteReader& in_;
  bool big_endian_ = false;
};

}  // namespace

void append_geojson(Buffer& out, Bytes stored) {
  if (stored.empty()) return out.append("null");
  ByteReader in{stored};
  const std::uint32_t srid = in.u32le();
  GeoJsonWriter{out, in}.geometry(srid, 0);
  if (!in.empty()) {
    throw DecodeError{fmt::format("a geometry is followed by {} stray bytes", in.remaining())};
  }
}

}  // namespace tailrace
