"""Random writes of one row, for a session that is not strict and so makes any value fit.

The values are those that a wrong definition would show: other signs, charsets and labels.
"""

from harness import quote_name
from schemas.random_columns import family_of

MOST_ROWS = 4

_WORDS = ("'é'", "'Жук'", "'a b '", "'12'", "'naïve 🐕'", "''")
_VALUES = {
    "integer": ("-1", "-100", "200", "40000", "3000000000", "18446744073709551615"),
    "decimal": ("-1.25", "12345.6789", "0.5"),
    "floating": ("-1.25", "0.1", "1e10"),
    "bit": ("0", "1", "21"),
    "year": ("1999", "2155"),
    "date": ("'2021-03-04'", "'1999-12-31'"),
    "time": ("'01:02:03.456789'", "'-100:00:00'"),
    "datetime": ("'2021-03-04 05:06:07.891234'", "'1999-12-31 23:59:59'"),
    "string": _WORDS,
    "text": _WORDS,
    "binary": ("x'00ff'", "'ab'", "x'c3a9'"),
    "blob": ("x'00ff'", "'ab'", "x'c3a9'"),
    "json": ('\'{"a": [1, "é"]}\'', "'[]'", "'7'"),
}
_VALUES_BY_TYPE = {
    "uuid": "'123e4567-e89b-12d3-a456-426614174000'",
    "inet4": "'192.0.2.1'",
    "inet6": "'2001:db8::1'",
    "geometrycollection": "ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))')",
}


def random_write(rng, table, definition, row_count):
    name = ".".join(map(quote_name, table))
    columns = [column for column in definition["columns"] if not column.get("generated")]
    if row_count and (not columns or rng.random() < (0.5 if row_count >= MOST_ROWS else 0.1)):
        return f"DELETE FROM {name} LIMIT 1"
    values = {
        quote_name(column["name"]): _value(rng, column) for column in columns if rng.random() < 0.85
    }
    if values and (row_count >= MOST_ROWS or (row_count and rng.random() < 0.3)):
        chosen = rng.sample(list(values), min(2, len(values)))
        return f"UPDATE {name} SET {', '.join(f'{c} = {values[c]}' for c in chosen)} LIMIT 1"
    return f"INSERT INTO {name} ({', '.join(values)}) VALUES ({', '.join(values.values())})"


def _value(rng, column):
    family = family_of(column)
    if not column.get("not_null") and rng.random() < 0.1:
        return "NULL"
    if family == "integer" and (column.get("is_auto_increment") or rng.random() < 0.5):
        return str(rng.randint(1, 120))
    if family == "labels":
        count = len(column["labels"])
        return str(rng.randint(1, count if column["type"] == "enum" else 2**count - 1))
    if family in _VALUES:
        return rng.choice(_VALUES[family])
    return _VALUES_BY_TYPE.get(column["type"], "POINT(1, 2)")
