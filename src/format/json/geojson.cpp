#include "format/json/geojson.h"

#include <fmt/core.h>

#include <cstdint>

#include "format/json/float_text.h"

namespace tailrace {
namespace {

constexpr std::uint32_t no_srid = 0;
constexpr std::uint32_t wgs84_srid = 4326;  // GeoJSON's default.

class GeoJsonWriter {
 public:
  GeoJsonWriter(Buffer& out, WkbReader& wkb) : out_{out}, in_{wkb} {}

  // Keys go in byte order: coordinates, crs, geometries, type.
  void geometry(std::uint32_t srid, int depth) {
    const Kind kind = in_.header(depth);
    out_.append('{');
    if (kind == Kind::collection) {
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
    out_.append(WkbReader::name_of(kind));
    out_.append(R"("})");
  }

 private:
  using Kind = WkbReader::Kind;

  template <typename WriteItem>
  void list(WriteItem write_item) {
    const std::uint64_t count = in_.count();
    out_.append('[');
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) out_.append(", ");
      write_item();
    }
    out_.append(']');
  }

  void coordinates(Kind kind) {
    switch (kind) {
      case Kind::point: return position();
      case Kind::line_string: return list([&] { position(); });
      case Kind::polygon: return list([&] { coordinates(Kind::line_string); });
      default: return list([&] { coordinates(in_.part_header(kind)); });
    }
  }

  void position() {
    out_.append('[');
    append_json_float(out_, in_.coordinate());
    out_.append(", ");
    append_json_float(out_, in_.coordinate());
    out_.append(']');
  }

  void crs(std::uint32_t srid) {
    if (srid == no_srid || srid == wgs84_srid) return;
    out_.append(
        fmt::format(R"("crs": {{"properties": {{"name": "EPSG:{}"}}, "type": "name"}}, )", srid));
  }

  Buffer& out_;
  WkbReader& in_;
};

}  // namespace

void append_geojson(Buffer& out, Bytes stored) {
  if (stored.empty()) return out.append("null");
  WkbReader in{stored};
  GeoJsonWriter{out, in}.geometry(in.srid(), 0);
  in.require_end();
}

}  // namespace tailrace
