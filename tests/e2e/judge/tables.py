"""The watched tables, and the source's own record of every change to them.

Triggers write that record in the changing transaction, so it holds exactly what was committed,
even when a writer never learnt whether its commit went through.
"""

import dataclasses
import json
import zlib
from collections.abc import Callable

from judge.evidence import Change, Ddl, Evidence, Version
from oracle import select_table

VALUES = "stamp BIGINT NOT NULL, amount DECIMAL(12, 2) NOT NULL, note MEDIUMTEXT NOT NULL"
EVERY_ROW = "TRUE"
_VERSION = "CONCAT_WS(' ', {0}.stamp, {0}.amount, CRC32({0}.note))"


@dataclasses.dataclass
class Table:
    name: str
    key_types: dict
    key_at: Callable  # The key's values, as SQL, for a number.
    key_json: str  # SQL for the key as a message has it; {0} is the row.

    @property
    def key(self):
        return ", ".join(self.key_types)

    @property
    def create_sql(self):
        key = ", ".join(f"{name} {kind}" for name, kind in self.key_types.items())
        return f"CREATE TABLE {self.name} ({key}, {VALUES}, PRIMARY KEY ({self.key}))"

    def image(self, row, predicate=EVERY_ROW):
        """Two NULLs for a row that `predicate` leaves out."""
        parts = f"JSON_ARRAY({self.key_json.format(row)})", _VERSION.format(row)
        return ", ".join(f"IF({predicate.format(f'{row}.')}, {part}, NULL)" for part in parts)


TABLES = [
    Table("accounts", {"id": "INT"}, lambda n: [str(n - 500)], "{0}.id"),
    Table(
        "tags",
        {"name": "VARCHAR(20) COLLATE utf8mb4_general_ci", "n": "INT"},
        lambda n: [f"'{'aBéZ'[n // 7 % 4]}{n // 28}'", str(n % 7)],
        "{0}.name, {0}.n",
    ),
    Table(
        "blobs",
        {"id": "VARBINARY(4)"},
        lambda n: [f"X'{zlib.crc32(n.to_bytes(4)):08x}'"],
        r"CONCAT('\\x', LOWER(HEX({0}.id)))",
    ),
]


def _version(text):
    stamp, amount, note_crc = text.split()
    return Version(int(stamp), amount, int(note_crc))


class WatchedTables:
    """Each starts with `row_count` rows, under every other one of the first `key_count` keys.

    Only rows that meet `predicate` count. It has `{0}` before each column.
    """

    def __init__(self, db, row_count, predicate=EVERY_ROW):
        self._db = db
        self._predicate = predicate
        self.key_count = 2 * row_count
        self._ddl = []
        self._added = {table.name: {} for table in TABLES}
        self.first_rows = {}
        db.sql(
            "CREATE TABLE history (number BIGINT AUTO_INCREMENT PRIMARY KEY, topic TEXT,"
            " writer INT, writers_count INT, old_key TEXT, old TEXT, new_key TEXT, new TEXT)"
        )
        for table in TABLES:
            self._create(table)

    def alter(self, table):
        """Adds a column before the others, or drops the one that it added."""
        number = len(self._ddl)
        added = self._added[table.name]
        if added:
            clause, added = f"DROP COLUMN {next(iter(added))}", {}
        else:
            clause, added = (
                f"ADD COLUMN c{number} INT DEFAULT {number} FIRST",
                {f"c{number}": number},
            )
        statement = f"ALTER TABLE {table.name} {clause}"
        self._db.sql(statement)
        self._added[table.name] = added
        self._ddl.append(Ddl(table.name, statement, added))

    def drop_added_columns(self):
        for table in TABLES:
            if self._added[table.name]:
                self.alter(table)

    def evidence(self, feed):
        return Evidence(
            columns={t.name: {*t.key_types, "stamp", "amount", "note"} for t in TABLES},
            first_rows=self.first_rows,
            changes=list(self.changes()),
            ddl=self._ddl,
            last_rows={
                table.name: select_table(self._db, table.name, self._predicate.format(""))
                for table in TABLES
            },
            messages=feed.sink.in_order(feed.messages),
            scan_requests=feed.scan_requests,
            may_repeat_chunks=feed.sink.may_repeat_chunks,
            backfills=feed.backfills,
            has_predicate=self._predicate != EVERY_ROW,
        )

    def _create(self, table):
        self._db.sql(table.create_sql)
        rows = (
            f"({', '.join(table.key_at(n))}, 0, {n} / 4, 'first')"
            for n in range(0, self.key_count, 2)
        )
        self._db.sql(f"INSERT INTO {table.name} VALUES {', '.join(rows)}")
        old, new, first = (table.image(row, self._predicate) for row in ("OLD", "NEW", "t"))
        chosen = f"SELECT {first} FROM {table.name} t WHERE {self._predicate.format('')}"
        for key, version in self._db.sql(chosen):
            self.first_rows[table.name, tuple(json.loads(key))] = _version(version)
        neither = "NULL, NULL"
        images = {"INSERT": (neither, new), "UPDATE": (old, new), "DELETE": (old, neither)}
        for event, (before, after) in images.items():
            self._db.sql(
                f"CREATE TRIGGER {table.name}_{event} AFTER {event} ON {table.name} FOR EACH ROW"
                f" INSERT INTO history VALUES (NULL, '{table.name}', @writer, @count,"
                f" {before}, {after})"
            )

    def changes(self):
        current = dict(self.first_rows)
        history = self._db.sql("SELECT * FROM history ORDER BY number")
        for _, topic, writer, count, old_key, old, new_key, new in history:
            before, after = old and _version(old), new and _version(new)
            steps = [(old_key, before, None), (new_key, None, after)]
            for key, *versions in [(old_key, before, after)] if old_key == new_key else steps:
                if key:
                    change = Change(topic, tuple(json.loads(key)), *versions, (writer, count))
                    row = topic, change.key
                    assert current.get(row) == change.before, f"the history is wrong at {change}"
                    current[row] = change.after
                    yield change
