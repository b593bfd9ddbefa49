"""Tables as SELECT shows them, with each row spelled as a message must spell it."""

import re
import struct
from dataclasses import dataclass, field

from harness import quote_name
from oracle.exact_json import Members, Number, parse, spell
from oracle.floats import double_text, float_text
from oracle.geometry import geojson


@dataclass
class Table:
    rows: list[tuple[str, str]] = field(default_factory=list)  # (key, row), both as JSON text.


@dataclass
class _Column:
    name: str
    type: str
    precision: int
    scale: int = 0
    is_unsigned: bool = False

    @property
    def expression(self):
        # Plainly selected, FLOAT is rounded to six digits and DOUBLE(M,D) to its scale.
        is_floating = self.type in ("float", "double")
        return f"CAST({quote_name(self.name)} AS DOUBLE)" if is_floating else quote_name(self.name)


def select_tables(db):
    """Every table of `db`, by topic."""
    names = db.server.sql(
        "SELECT table_name FROM information_schema.tables"
        " WHERE table_schema = %s AND table_type <> 'VIEW'",
        [db.name],
    )
    return {f"{db.name}.{name}": select_table(db, name) for (name,) in names}


def select_table(db, name, where="TRUE"):
    columns = sorted(columns_of(db, name), key=lambda column: column.name.encode())
    key = _key(db, name)
    table = Table()
    for row in select_raw(db, name, columns, where):
        values = {c.name: _value(c, raw) for c, raw in zip(columns, row, strict=True)}
        key_values = [values[part] for part in key if part in values]
        table.rows.append((spell(key_values), spell(Members(values.items()))))
    return table


def select_raw(db, name, columns, where="TRUE"):
    """Each value is the bytes that the server sends, or None."""
    with db.server.session(db.name, use_unicode=False, conv={}) as session:
        return session.sql(
            "SET time_zone = '+00:00', sql_mode = '';"
            f"SELECT {', '.join(column.expression for column in columns)} FROM {quote_name(name)}"
            f" WHERE {where}"
        )


def columns_of(db, table):
    json_columns = _mariadb_json_columns(db, table) if db.server.is_mariadb else set()
    rows = db.server.sql(
        "SELECT column_name, data_type, numeric_precision, numeric_scale,"
        " column_type LIKE '%% unsigned%%' FROM information_schema.columns"
        " WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
        [db.name, table],
    )
    return [_Column(n, "json" if n in json_columns else kind, *rest) for n, kind, *rest in rows]


def _mariadb_json_columns(db, table):
    # The check keeps its name when the column is renamed, so only its text tells the column.
    checks = db.server.sql(
        "SELECT check_clause FROM information_schema.check_constraints"
        " WHERE constraint_schema = %s AND table_name = %s AND level = 'Column'",
        [db.name, table],
    )
    found = (re.fullmatch(r"json_valid\(`((?:[^`]|``)+)`\)", clause) for (clause,) in checks)
    return {match[1].replace("``", "`") for match in found if match}


def _key(db, table):
    """The primary key, or the unique key that the server promotes to one: its first index."""
    names = [db.name, table]
    where = "WHERE table_schema = %s AND table_name = %s"
    if not db.server.sql(
        f"SELECT 1 FROM information_schema.columns {where} AND column_key = 'PRI'", names
    ):
        return []
    parts = db.server.sql(f"SHOW INDEX FROM {'.'.join(map(quote_name, names))}")
    # Every current row of a system-versioned table has the same end, so it is no part of the key.
    row_end = db.server.sql(
        f"SELECT column_name FROM information_schema.columns {where}"
        " AND generation_expression = 'ROW END'",
        names,
    )
    return [part[4] for part in parts if part[2] == parts[0][2] and (part[4],) not in row_end]


def _without_trailing_zeros(time):
    return time.rstrip("0").rstrip(".") if "." in time else time


def _value(column, raw):
    if raw is None:
        return None
    match column.type:
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" | "decimal":
            return Number(re.sub(r"^0+(?=\d)", "", raw.decode()))  # Less any ZEROFILL.
        case "float":
            return float_text(float(raw))
        case "double":
            return double_text(float(raw))
        case "bit":
            return f"{int.from_bytes(raw):0{column.precision}b}"
        case "time":
            return _without_trailing_zeros(raw.decode())
        case "datetime" | "timestamp":
            zone = "Z" if column.type == "timestamp" else ""
            return _without_trailing_zeros(raw.decode()).replace(" ", "T") + zone
        case "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob":
            return "\\x" + raw.hex()
        case "json":
            return parse(raw.decode())
        case "vector":
            return [float_text(number) for (number,) in struct.iter_unpack("<f", raw)]
        case shape if re.search("geom|point|linestring|polygon", shape):
            return geojson(raw)
        case _:
            return raw.decode()
