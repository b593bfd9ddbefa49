"""Tables as SELECT shows them, with each value as a reader of Parquet files must get it."""

from oracle.exact_json import parse, spell
from oracle.iceberg_values import iceberg_value
from oracle.tables import columns_of, select_raw


def select_for_parquet(db, table):
    """Dicts. None stands also for text that is not UTF-8."""
    columns = columns_of(db, table)
    return [
        {column.name: _value(column, raw) for column, raw in zip(columns, row, strict=True)}
        for row in select_raw(db, table, columns)
    ]


def _value(column, raw):
    if raw is None:
        return None
    match column.type:
        case "date" | "time" | "datetime" | "timestamp":
            text = raw.decode()
            text = text.rstrip("0").rstrip(".") if "." in text else text
            return text + "+00" * (column.type == "timestamp")
        case "bigint":
            return int(raw)
        case "json":
            return spell(parse(raw.decode()))
        case _:
            return iceberg_value(column, raw)
