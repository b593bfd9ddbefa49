"""Iceberg tables on trial. They have no messages, so their snapshots are judged."""

import collections
import contextlib
import functools
import itertools
import re
import sqlite3
import zlib

from contract.checkpoints import in_sqlite
from harness import wait_until
from harness.catalog import CatalogProxy, RestCatalog, catalog_error
from judge.evidence import Version
from judge.feed import Feed
from judge.promises import BOUNDED, EXACTLY_ONCE, GENTLE, NO_SILENT_GAP, RIGHT_OR_STOPPED, Breach
from judge.snapshots import history_breaches, lives_of
from judge.storage import FileSink, S3Sink
from judge.tables import TABLES
from judge.trial import Trial
from lake.checks import assert_equal, stray_files
from lake.lakes import BucketLake, CatalogLake, FolderLake

# It has no key, and holds each account's id from one to three times.
HEAP = "heap"
_KEYS = {table.name: tuple(table.key_types) for table in TABLES} | {HEAP: ("id",)}
_HEAP_SQL = [
    f"CREATE TABLE {HEAP} (id INT, amount DECIMAL(12, 2) DEFAULT 0, KEY (id))",
    f"INSERT INTO {HEAP} (id) SELECT id FROM accounts",
    f"""CREATE PROCEDURE recount(account INT, copies INT) BEGIN
        WHILE copies < 0 DO
            DELETE FROM {HEAP} WHERE id = account LIMIT 1; SET copies = copies + 1;
        END WHILE;
        WHILE copies > 0 DO
            INSERT INTO {HEAP} (id) VALUES (account); SET copies = copies - 1;
        END WHILE;
    END""",
    *(
        f"CREATE TRIGGER {HEAP}_{event} AFTER {event} ON accounts FOR EACH ROW BEGIN {calls} END"
        for adding in ["CALL recount(NEW.id, 1 + NEW.stamp % 3);"]
        for removing in ["CALL recount(OLD.id, -1 - OLD.stamp % 3);"]
        for event, calls in [
            ("INSERT", adding),
            ("UPDATE", adding + removing),
            ("DELETE", removing),
        ]
    ),
]


class _Tables:
    """Makes a storage sink, with its outages, one of Iceberg tables. Subclasses have `lake`."""

    commit_points = (
        ["before-checkpoint"],
        ["after-checkpoint", "before-commit"],
        ["after-first-publish"],
        ["after-publish"],
        ["during-compaction"],
    )

    def __enter__(self):
        self.options = ["keep_snapshots = 4"]
        # The others are not reached while a slow scan holds all rows back.
        self.crash_points = [["file-staged"]]
        self.lake = self._open_lake()
        return self

    @property
    def uri(self):
        return self.lake.uri()


class InFolder(_Tables, FileSink):
    commit_points = (*_Tables.commit_points, ["before-hint"])

    def _open_lake(self):
        return FolderLake(self._open().path)


class InBucket(_Tables, S3Sink):
    commit_points = InFolder.commit_points

    def _open_lake(self):
        return BucketLake(self._open().bucket)

    @property
    def uri(self):
        return self.lake.uri(port=self._proxy.port)


class InCatalog(_Tables, FileSink):
    def _open_lake(self):
        self._catalog = self._stack.enter_context(RestCatalog())
        self._proxy = self._stack.enter_context(CatalogProxy(self._catalog.port))
        self._late = collections.deque()
        self.outages = [
            self._restart,
            functools.partial(self._spoiling, lambda *_: catalog_error(503)),
            *[functools.partial(self._spoiling, self._fail_at_random)] * 3,
        ]
        return CatalogLake(self._catalog, self._proxy.port)

    def _fail_at_random(self, request, forward):
        """A commit may land at once, after later requests, or never; its writer is not told."""
        with contextlib.suppress(IndexError):
            if self._rng.random() < 0.4:
                self._late.popleft()()
        if self._rng.random() < (0.3 if request.method == "POST" else 0.9):
            return forward()
        self._rng.choice([forward, lambda: self._late.append(forward), lambda: None])()
        return self._rng.choice([None, *map(catalog_error, (500, 502, 503, 504))])

    @contextlib.contextmanager
    def _spoiling(self, spoil):
        self._proxy.intercept = spoil
        yield
        self._proxy.heal()
        self._proxy.requests.clear()
        with contextlib.suppress(IndexError):
            while True:
                self._late.popleft()()

    @contextlib.contextmanager
    def _restart(self):
        with self._spoiling(lambda *_: None):
            yield
            self._catalog.restart()


class TableFeed(Feed):
    tables = tuple(_KEYS)
    common_options = ("min_checkpoint_frequency = '50ms'",)


def _key_of(row, name):
    """As the source's record spells it."""
    parts = (row[column] for column in _KEYS[name])
    return tuple("\\x" + part.hex() if isinstance(part, bytes) else part for part in parts)


def _copies(version):
    return version and 1 + version.stamp % 3


class LakeTrial(Trial):
    """After each kill it reads every snapshot that it has not seen."""

    def __init__(self, *arguments, row_count=400, **options):
        super().__init__(*arguments, row_count=row_count, **options)
        self.feeds = [self._feed()]
        self._unscanned = set(self.feeds[0].tables)
        self._snapshots = {name: {} for name in self.feeds[0].tables}
        self._found = []
        self._evolutions = {name: self._evolution(name) for name in _KEYS}

    def _feed(self):
        return TableFeed(self.sink, self.mode)

    def _create_tables(self):
        super()._create_tables()
        for statement in _HEAP_SQL:
            self.db.sql(statement)

    @property
    def is_scanning(self):
        return bool(self._unscanned)

    def poll(self):
        for name in [*self._unscanned]:
            table = self.sink.lake.load(self.db.name, name)
            if table and table.current_snapshot():
                self._unscanned.remove(name)

    def wait_for_delivery(self):
        def checkpoint():
            with contextlib.suppress(sqlite3.OperationalError):
                return in_sqlite(self.host.store)
            return None

        self.process.wait_for_stderr("streaming from")
        before = checkpoint()
        self.process.wait_for(lambda: checkpoint() not in (None, before), "a checkpoint", 120)

    def await_death(self):
        super().await_death()
        self.look()

    def evolve(self):
        """DDL that Iceberg can follow without a scan."""
        self.db.sql(next(self._evolutions[self.rng.choice(list(_KEYS))]))

    @staticmethod
    def _evolution(name):
        rest = "DEFAULT 0" if name == HEAP else "NOT NULL"
        for digits in itertools.count(16, 3):
            for clause in (
                "ADD spare INT",
                f"MODIFY amount DECIMAL({min(digits, 38)}, 2) {rest}",
                "CHANGE spare renamed BIGINT",
                "DROP renamed",
            ):
                yield f"ALTER TABLE {name} {clause}"

    def look(self):
        """With no feed running."""
        for name, seen in self._snapshots.items():
            table = self.sink.lake.load(self.db.name, name)
            if not table or not table.current_snapshot():
                if seen:
                    self._found.append(Breach(NO_SILENT_GAP, f"{name} has lost its snapshots"))
                continue
            newest = max(seen, default=0)
            current = table.current_snapshot().sequence_number
            if current < newest:
                self._found.append(Breach(EXACTLY_ONCE, f"{name} went back to snapshot {current}"))
            for snapshot in sorted(table.snapshots(), key=lambda each: each.sequence_number):
                if snapshot.sequence_number > newest:
                    rows = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().to_pylist()
                    seen[snapshot.sequence_number] = self._values(name, rows)
                    self.tally["snapshots"] += 1
                    self.tally["compactions"] += snapshot.summary.operation.value == "replace"

    def _values(self, name, rows):
        # Added columns have their own number in every row, or else NULL.
        for column in rows[0].keys() - {*_KEYS[name], "stamp", "amount", "note"} if rows else ():
            number = re.fullmatch(r"c(\d+)", column)
            if {row[column] for row in rows} != {number and int(number[1])}:
                self._found.append(Breach(RIGHT_OR_STOPPED, f"{name}.{column} has wrong values"))
        copies = collections.Counter(_key_of(row, name) for row in rows)
        if name == HEAP:
            return dict(copies)
        for key in (key for key, count in copies.items() if count > 1):
            self._found.append(Breach(EXACTLY_ONCE, f"{name} has {key} more than once"))
        return {
            _key_of(row, name): Version(
                row["stamp"], str(row["amount"]), zlib.crc32(row["note"].encode())
            )
            for row in rows
        }

    def finish(self, *flags):
        self.observe()
        self.process.kill()
        self.host.catch_up(*flags)
        self.look()
        # What a killed run leaves in a table goes with that table's next commit.
        writer = self.own_writer
        wait_until(lambda: writer.attempt(lambda: writer.sweep(every=9)), "a last sweep")
        self.host.catch_up()
        self.look()

    def breaches(self):
        # The scan of a busy table without a key asks for this lock, and the reader is denied it.
        lock = Breach(GENTLE, f"the feed ran LOCK TABLES `{self.db.name}`.`{HEAP}` READ")
        return (breach for breach in super().breaches() if breach != lock)

    def _delivery_breaches(self):
        yield from self._found
        first_rows, changes = self.tables.first_rows, list(self.tables.changes())
        self.tally["changes"] = len(changes)
        for name, seen in self._snapshots.items():
            topic, value = ("accounts", _copies) if name == HEAP else (name, lambda each: each)
            lives = lives_of(
                {key: value(version) for (t, key), version in first_rows.items() if t == topic},
                [(c.key, value(c.after), c.transaction) for c in changes if c.topic == topic],
            )
            named = {f"snapshot {number} of {name}": rows for number, rows in seen.items()}
            yield from history_breaches(lives, named)
            try:
                assert_equal(self.sink.lake, self.db, name)
            except AssertionError as difference:
                yield Breach(RIGHT_OR_STOPPED, f"in the end, {difference}")
            unneeded, missing = stray_files(self.sink.lake, self.db.name, name)
            yield from (Breach(BOUNDED, f"{path} was left behind") for path in unneeded)
            yield from (Breach(NO_SILENT_GAP, f"{path} is gone") for path in missing)
