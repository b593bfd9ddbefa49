"""Random tables, and transactions with savepoints, XA, rollbacks and changing session settings."""

import random

import pymysql
from pymysql.constants import ER

from random_sql import documents
from random_sql.columns import ColumnTypes

_SETTINGS = {
    "mysql": [
        "binlog_transaction_compression = ON",
        "binlog_transaction_compression = OFF",
        "binlog_row_value_options = 'PARTIAL_JSON'",
        "binlog_row_value_options = 'PARTIAL_JSON'",
        "binlog_row_value_options = ''",
        "binlog_rows_query_log_events = ON",
    ],
    "mariadb": [
        "binlog_annotate_row_events = OFF",
        "column_compression_threshold = 1",
        "column_compression_zlib_wrap = ON",
        "column_compression_zlib_wrap = OFF",
        "gtid_domain_id = 7",
        "gtid_domain_id = 0",
    ],
}
_ROW_NUMBERS = 12


def run_allowing_conflicts(session, statement):
    """Random keys collide. The statement is then undone, which is worth testing too."""
    try:
        session.sql(statement)
    except pymysql.IntegrityError as error:
        if error.args[0] != ER.DUP_ENTRY:
            raise


class _Table:
    """Random columns, and among them `n`, by which statements pick rows."""

    def __init__(self, rng, types, name):
        self._rng = rng
        self.name = name
        count = rng.choice([1, 3, 7, 8, 9, 16, 20])
        self.columns = {f"{rng.choice('acXé_')}{i}": types.any() for i in range(count)}
        fit = [name for name, column in self.columns.items() if column.can_be_key]
        self.key = [*rng.sample(fit, min(len(fit), rng.randrange(3))), "n"]
        rng.shuffle(self.key)
        self.engine = "MyISAM" if rng.random() < 0.2 else "InnoDB"

    def create(self):
        rng = self._rng
        parts = [
            f"{name} {kind.sql}{self._attributes(name)}" for name, kind in self.columns.items()
        ]
        parts.insert(rng.randint(0, len(parts)), "n INT NOT NULL")
        if kind := rng.choice(["PRIMARY KEY", "PRIMARY KEY", "UNIQUE", None]):
            parts.append(f"{kind} ({', '.join(self.key)})")
        return f"CREATE TABLE {self.name} ({', '.join(parts)}) ENGINE = {self.engine}"

    def _attributes(self, name):
        if name in self.key:
            return " NOT NULL"
        nullable = " NULL" if self.columns[name].sql.startswith("TIMESTAMP") else ""
        return nullable + self._rng.choice(["", "", "", " INVISIBLE"])

    def _literal(self, name):
        is_null = name not in self.key and self._rng.random() < 0.15
        return "NULL" if is_null else self.columns[name].literal()

    def insert(self, verb="INSERT"):
        rng = self._rng
        rows = (
            ", ".join([str(rng.randrange(_ROW_NUMBERS)), *map(self._literal, self.columns)])
            for _ in range(rng.randint(1, 4))
        )
        values = ", ".join(f"({row})" for row in rows)
        return f"{verb} INTO {self.name} (n, {', '.join(self.columns)}) VALUES {values}"

    def change(self, is_mariadb):
        rng = self._rng
        number = rng.randrange(_ROW_NUMBERS)
        where = f"WHERE n BETWEEN {number} AND {number + rng.randrange(3)}"
        match rng.randrange(8):
            case 0 | 1 | 2:
                return self.insert(rng.choice(["INSERT", "INSERT IGNORE", "REPLACE"]))
            case 3:
                return f"DELETE FROM {self.name} WHERE n = {number}"
            case 4:
                return f"UPDATE {self.name} SET n = {rng.randrange(_ROW_NUMBERS)} {where}"
        names = rng.sample(list(self.columns), rng.randint(1, len(self.columns)))
        assignments = ", ".join(f"{name} = {self._new_value(name, is_mariadb)}" for name in names)
        return f"UPDATE {self.name} SET {assignments} {where}"

    def _new_value(self, name, is_mariadb):
        if self.columns[name].sql == "JSON" and not is_mariadb and self._rng.random() < 0.7:
            return documents.json_edit(self._rng, name)
        return self._literal(name)


class Workload:
    def __init__(self, seed, server, table_count=5):
        self._rng = random.Random(seed)
        self._server = server
        types = ColumnTypes(self._rng, server)
        self._tables = [_Table(self._rng, types, f"t{i}") for i in range(table_count)]
        self._tables[0].engine = "InnoDB"

    def set_up(self):
        # Not strict, so that the server clips what does not fit and stores impossible dates.
        yield "SET SESSION sql_mode = 'ALLOW_INVALID_DATES', innodb_strict_mode = OFF"
        for table in self._tables:
            yield table.create()
            yield table.insert("REPLACE")

    def transactions(self, count):
        rng = self._rng
        for number in range(count):
            if rng.random() < 0.3:
                zone = f"time_zone = '{rng.choice('+-')}{rng.randrange(12)}:30'"
                yield f"SET SESSION {rng.choice([zone, *_SETTINGS[self._server.flavor]])}"
            match rng.randrange(5):
                case 0 | 1:
                    yield rng.choice(self._tables).change(self._server.is_mariadb)
                case 2 | 3:
                    yield "BEGIN"
                    # With GTIDs, MySQL restricts how a transaction may mix engines.
                    yield from self._body(may_mix_engines=self._server.is_mariadb)
                    yield rng.choice(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"])
                case 4:
                    yield from self._xa(f"'x{number % 3}', 'b', {rng.randrange(3)}")

    def _xa(self, xid):
        yield f"XA START {xid}"
        yield from self._body(may_mix_engines=False)
        yield f"XA END {xid}"
        if self._rng.random() < 0.25:
            yield f"XA COMMIT {xid} ONE PHASE"
        else:
            yield f"XA PREPARE {xid}"
            yield f"XA {self._rng.choice(['COMMIT', 'COMMIT', 'ROLLBACK'])} {xid}"

    def _body(self, may_mix_engines):
        rng = self._rng
        tables = [table for table in self._tables if may_mix_engines or table.engine == "InnoDB"]
        savepoints = []
        for _ in range(rng.randint(1, 8)):
            roll = rng.random()
            if roll < 0.2:
                name = rng.choice("abc")
                savepoints = [*(other for other in savepoints if other != name), name]
                yield f"SAVEPOINT {name}"
            elif roll < 0.4 and savepoints:
                del savepoints[rng.randrange(len(savepoints)) + 1 :]
                yield f"ROLLBACK TO {savepoints[-1].upper()}"
            else:
                yield rng.choice(tables).change(self._server.is_mariadb)
