"""Tables as SELECT shows them, with each type and value as a reader of Iceberg must get it."""

import re

from oracle.avro_values import avro_value
from oracle.tables import columns_of, select_raw

_MOST_DIGITS = 38


def iceberg_columns(db, table):
    """(name, type), as pyiceberg prints a type."""
    return [(column.name, _type(column)) for column in columns_of(db, table)]


def select_for_iceberg(db, table, where="TRUE"):
    """Dicts. None stands also for what Iceberg cannot hold."""
    columns = columns_of(db, table)
    return [
        {column.name: iceberg_value(column, raw) for column, raw in zip(columns, row, strict=True)}
        for row in select_raw(db, table, columns, where)
    ]


def _type(column):
    match column.type:
        case "int" if column.is_unsigned:
            return "long"
        case "bigint" if column.is_unsigned:
            return "decimal(20, 0)"
        case "tinyint" | "smallint" | "mediumint" | "int" | "year":
            return "int"
        case "bigint" | "time":
            return "long"
        case "decimal" if column.precision <= _MOST_DIGITS:
            return f"decimal({column.precision}, {column.scale})"
        case "float" | "double" | "date":
            return column.type
        case "datetime":
            return "timestamp"
        case "timestamp":
            return "timestamptz"
        case "vector":
            return "list<float>"
        case other:
            is_binary = re.search("binary|blob|geom|point|linestring|polygon", other)
            return "binary" if is_binary else "string"


def iceberg_value(column, raw):
    value = avro_value(column, raw)
    if value is None:
        return None
    match column.type, _type(column):
        case _, "int" | "long":
            return int(value)
        case "decimal", "string":
            return f"{value:f}"
        case "bit", _:
            return f"{int.from_bytes(raw):0{column.precision}b}"
        case _, "timestamp":
            return value.replace(tzinfo=None)
        case _:
            return value
