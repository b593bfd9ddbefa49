"""Writes rows to tables that it knows only from the catalog."""

import itertools
import json
import uuid
from collections import defaultdict
from typing import NamedTuple

import pymysql

from harness import quote_name

_OF_TABLE = "WHERE table_schema = DATABASE() AND table_name = %s"


class _Column(NamedTuple):
    name: str
    type: str
    length: int | None
    is_nullable: bool
    is_key: bool


def _set(values):
    return "SET " + ", ".join(f"{quote_name(name)} = %s" for name in values)


class AnyRows:
    """It changes and deletes only rows of its own. What a constraint refuses is left undone."""

    def __init__(self, db, queries):
        """`queries` select, by table and column, what the application needs to find there."""
        self._db = db
        self._queries = queries
        self._numbers = itertools.count(100)
        self._keys = defaultdict(list)

    def write(self, table):
        """Inserts two rows. Of those from earlier calls, changes one and deletes another."""
        columns, choices = self._columns(table), self._choices(table)
        key = tuple(column.name for column in columns if column.is_key)
        own, name = self._keys[table, key], quote_name(table)
        where = "WHERE " + " AND ".join(f"{quote_name(part)} = %s" for part in key)
        if own:
            values = self._values([column for column in columns if not column.is_key], choices)
            if values:
                self._attempt(f"UPDATE {name} {_set(values)} {where}", *values.values(), *own[-1])
        if len(own) > 2:
            self._attempt(f"DELETE FROM {name} {where}", *own.pop(-2))
        for _ in range(2):
            values = self._values(columns, choices)
            if self._attempt(f"INSERT INTO {name} {_set(values)}", *values.values()) and key:
                own.append([values[part] for part in key])

    def _attempt(self, statement, *parameters):
        try:
            self._db.sql(statement, parameters)
        except pymysql.IntegrityError:
            return False
        return True

    def _columns(self, table):
        rows = self._db.sql(
            "SELECT column_name, data_type, character_maximum_length, is_nullable = 'YES',"
            f" column_key = 'PRI' FROM information_schema.columns {_OF_TABLE}"
            " ORDER BY ordinal_position",
            [table],
        )
        return [_Column(*row) for row in rows]

    def _choices(self, table):
        """For each column that cannot take just any value, those that it can."""
        references = self._db.sql(
            "SELECT column_name, referenced_table_name, referenced_column_name"
            f" FROM information_schema.key_column_usage {_OF_TABLE}"
            " AND referenced_table_name IS NOT NULL",
            [table],
        )
        queries = {
            name: f"SELECT {quote_name(key)} FROM {quote_name(parent)} ORDER BY 1"
            for name, parent, key in references
        } | self._queries.get(table, {})
        return {name: [row[0] for row in self._db.sql(query)] for name, query in queries.items()}

    def _values(self, columns, choices):
        return {column.name: self._value(column, choices.get(column.name)) for column in columns}

    def _value(self, column, choices):
        """Each is new, so that a value under another column's name is noticed."""
        number = next(self._numbers)
        if choices is not None:
            return choices[number % len(choices)] if choices else None
        if column.is_nullable and number % 5 == 0:
            return None
        match column.type:
            case "tinyint":
                return number % 2
            case "smallint" | "int" | "bigint":
                return number
            case "double":
                return number / 8
            case "date":
                return f"{2000 + number // 12}-{1 + number % 12}-28"
            case "datetime":
                return f"2020-02-29 12:00:00.{number:06}"
            case "uuid" | "char":
                return uuid.UUID(int=number, version=4).hex
            case "varchar":
                return f"é{number}"[-column.length :]
            case "longtext" | "json":  # Text may become JSON in a later migration.
                return json.dumps({"犬": number}, ensure_ascii=False)
        raise AssertionError(f"no value for {column}")
