"""GeoJSON from a stored geometry: a 4-byte SRID, then WKB, which servers keep little-endian."""

import io
import struct

from oracle.exact_json import sorted_members
from oracle.floats import double_text

_TYPES = "Point LineString Polygon MultiPoint MultiLineString MultiPolygon GeometryCollection"


def geojson(stored):
    stream = io.BytesIO(stored)
    (srid,) = _read(stream, "<I")
    members = _geometry(stream)
    if srid not in (0, 4326):
        members["crs"] = sorted_members(properties=sorted_members(name=f"EPSG:{srid}"), type="name")
    assert not stream.read()
    return sorted_members(**members)


def _read(stream, layout):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _several(stream, read_one):
    return [read_one(stream) for _ in range(*_read(stream, "<I"))]


def _point(stream):
    return [double_text(axis) for axis in _read(stream, "<dd")]


def _line(stream):
    return _several(stream, _point)


def _geometry(stream):
    byte_order, code = _read(stream, "<BI")
    assert byte_order == 1
    kind = _TYPES.split()[code - 1]
    match kind:
        case "Point":
            coordinates = _point(stream)
        case "LineString":
            coordinates = _line(stream)
        case "Polygon":
            coordinates = _several(stream, _line)
        case "GeometryCollection":
            parts = [sorted_members(**part) for part in _several(stream, _geometry)]
            return {"geometries": parts, "type": kind}
        case _:
            coordinates = [part["coordinates"] for part in _several(stream, _geometry)]
    return {"coordinates": coordinates, "type": kind}
