"""Tables as SELECT shows them, with each value as a reader of our Avro must get it."""

import datetime
import decimal
import re
import struct

from oracle.tables import columns_of, select_raw


def select_for_avro(db, table):
    """Each row's values in the table's order. None stands for what Avro cannot hold."""
    columns = columns_of(db, table)
    rows = select_raw(db, table, columns)
    return [[avro_value(*pair) for pair in zip(columns, row, strict=True)] for row in rows]


def avro_value(column, raw):
    if raw is None:
        return None
    match column.type:
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" | "decimal":
            return decimal.Decimal(raw.decode())
        case "float" | "double":
            return float(raw)
        case "bit":
            word = int.from_bytes(raw) << 64 - column.precision
            return [column.precision, int.from_bytes(word.to_bytes(8), signed=True)]
        case "time":
            hours, minutes, seconds = map(decimal.Decimal, raw.decode().lstrip("-").split(":"))
            sign = -1 if raw.startswith(b"-") else 1
            return sign * int(((hours * 60 + minutes) * 60 + seconds) * 1_000_000)
        case "date":
            return _unless_invalid(datetime.date.fromisoformat, raw.decode())
        case "datetime" | "timestamp":
            return _unless_invalid(datetime.datetime.fromisoformat, raw.decode() + "Z")
        case "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob":
            return raw
        case "vector":
            return [number for (number,) in struct.iter_unpack("<f", raw)]
        case shape if re.search("geom|point|linestring|polygon", shape):
            if not raw:  # ALTER leaves this in a new NOT NULL column.
                return raw
            srid, _, kind = struct.unpack_from("<IBI", raw)
            return struct.pack("<BII", 1, kind | 1 << 29, srid) + raw[9:] if srid else raw[4:]
        case _:
            return _unless_invalid(bytes.decode, raw)


def _unless_invalid(parse, text):
    try:
        return parse(text)
    except ValueError:
        return None
