"""The oracle's SELECT for a table whose definition is at hand, which saves its catalog queries."""

import json
from collections import Counter

from harness import quote_name
from oracle.exact_json import Members, spell
from oracle.tables import _Column, _value
from schemas.catalog import SHAPES


def open_session(server):
    session = server.session(use_unicode=False, conv={})
    session.sql("SET time_zone = '+00:00', sql_mode = ''")
    return session


def select_rows(session, table, definition):
    """A count of each (topic, key, row), the last two as a message spells them."""
    columns = [
        _Column(c["name"], "json" if c.get("is_json") else c["type"], c.get("length"))
        for c in sorted(definition["columns"], key=lambda column: column["name"].encode())
    ]
    expressions = ", ".join(column.expression for column in columns)
    rows = Counter()
    for row in session.sql(f"SELECT {expressions} FROM {'.'.join(map(quote_name, table))}"):
        values = {c.name: _any_value(c, raw) for c, raw in zip(columns, row, strict=True)}
        key = [values[name] for name in definition["key"]]
        rows[".".join(table), spell(key), spell(Members(values.items()))] += 1
    return rows


def _any_value(column, raw):
    # What a geometry that is NOT NULL holds if it was given no value.
    if column.type in SHAPES and not raw:
        return None
    # An ALTER can leave any text in MariaDB's JSON, and any bytes in a text or a label.
    try:
        return _value(column, raw)
    except (json.JSONDecodeError, UnicodeDecodeError):
        return raw.decode(errors="replace")
