"""An application: sessions that change the watched tables at random, through restarts."""

import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
from pymysql.constants import CR, ER

from judge.tables import TABLES
from random_sql import run_allowing_conflicts

_WRITERS = 3
_HOT_KEYS = 30
# After these a writer connects again. 1614 is XA's deadlock, and 1927 MariaDB's "was killed".
# MySQL may fail a commit with 3100 while it shuts down.
_EXPECTED_ERRORS = {
    *(CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, ER.SERVER_SHUTDOWN),
    *(ER.QUERY_INTERRUPTED, ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT, 1614, 1927, 3100),
}
_stamps = itertools.count(1)


class Writer:
    """Used from one thread at a time."""

    def __init__(self, db, key_count, number, seed, xa_lock=None):
        self._db = db
        self._key_count = key_count
        self._number = number
        self._rng = random.Random(f"writer {number} {seed}")
        self._xa_lock = xa_lock or threading.Lock()
        self._xid = f"writer {number}"
        self._count = 0
        self.last_stamp = None
        self._session = None

    def close(self):
        if self._session:
            self._session.close()
        self._session = None

    def attempt(self, transaction):
        """Calls one of the methods below. False if a deadlock or a restart cut it short."""
        try:
            self._session = self._session or self._connect()
            self._count += 1
            self._sql(f"SET @writer = {self._number}, @count = {self._count}")
            transaction()
        except pymysql.MySQLError as error:
            self.close()
            if error.args[0] not in _EXPECTED_ERRORS:
                raise
            return False
        return True

    def any_transaction(self):
        kinds = [self._change, self._plain, self._xa]
        self._rng.choices(kinds, weights=[4, 5, 1])[0]()

    def nothing(self):
        """Connecting is enough to settle what the last connection left prepared."""

    def sweep(self, every, note_bytes=0, commit=True):
        """One transaction that changes about one in `every` rows, all over each table."""
        self._sql("BEGIN")
        for table in TABLES:
            chosen = f"CRC32(CONCAT({table.key}, '{self._count}')) % {every} = 0"
            # Faults wait for these rows, so their amounts are ones that a predicate lets through.
            values = self._new_values(note_bytes, least_cents=0)
            self._sql(f"UPDATE {table.name} SET {values} WHERE {chosen}")
        if commit:
            self.commit()

    def commit(self):
        self._sql("COMMIT")

    def _connect(self):
        self._session = self._db.server.session(self._db.name)
        self._sql("SET sql_log_off = 1; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        if any(
            row[3] in (self._xid, self._xid.encode()) for row in self._session.sql("XA RECOVER")
        ):
            self._settle_xa()
        return self._session

    def _sql(self, statement):
        run_allowing_conflicts(self._session, statement)

    def _plain(self):
        self._sql("BEGIN")
        self._body()
        self._sql("COMMIT" if self._rng.random() < 0.8 else "ROLLBACK")

    def _xa(self):
        self._sql(f"XA START '{self._xid}'")
        self._body()
        self._sql(f"XA END '{self._xid}'")
        with self._xa_lock:
            self._sql(f"XA PREPARE '{self._xid}'")
        # Long enough for checkpoints and kills to fall between the two halves.
        time.sleep(self._rng.uniform(0, 0.3))
        self._settle_xa()

    def _settle_xa(self):
        with self._xa_lock:
            self._sql(f"XA {'COMMIT' if self._rng.random() < 0.7 else 'ROLLBACK'} '{self._xid}'")

    def _body(self):
        has_savepoint = False
        for _ in range(self._rng.randint(1, 6)):
            self._change()
            if self._rng.random() < 0.3:
                self._sql("ROLLBACK TO s" if has_savepoint else "SAVEPOINT s")
                has_savepoint = not has_savepoint

    def _change(self):
        table = self._rng.choice(TABLES)
        this_row = " AND ".join(self._key_pairs(table))
        values = self._new_values()
        match self._rng.randrange(8):
            case 0 | 1 | 2 | 3:
                new_row = ", ".join([*self._key_pairs(table), values])
                self._sql(
                    f"INSERT INTO {table.name} SET {new_row} ON DUPLICATE KEY UPDATE {values}"
                )
            case 4:
                self._sql(f"DELETE FROM {table.name} WHERE {this_row}")
            case 5:
                new_key = ", ".join(self._key_pairs(table))
                self._sql(f"UPDATE {table.name} SET {new_key}, {values} WHERE {this_row}")
            case _:
                onwards = self._key_pairs(table)[0].replace("=", ">=", 1)
                some = f"ORDER BY {table.key} LIMIT {self._rng.randint(2, 8)}"
                self._sql(f"UPDATE {table.name} SET {values} WHERE {onwards} {some}")

    def _key_pairs(self, table):
        # Half go to a few keys, so that those have long histories.
        step = self._rng.choice([1, self._key_count // _HOT_KEYS])
        key = table.key_at(self._rng.randrange(0, self._key_count + 100, step))
        return [f"{name} = {value}" for name, value in zip(table.key_types, key, strict=True)]

    def _new_values(self, note_bytes=0, least_cents=-9999):
        stamp = self.last_stamp = next(_stamps)
        note = f"""CONCAT('é"\\n{stamp}', REPEAT('x', {note_bytes}))"""
        cents = self._rng.randint(least_cents, 9999)
        return f"stamp = {stamp}, amount = {cents} / 100, note = {note}"


class Writers:
    """They write for the length of a `with` block."""

    def __init__(self, db, key_count, seed):
        # Held while an XA transaction prepares or settles, which MariaDB cannot crash safely in.
        self.xa_lock = threading.Lock()
        self._writers = [Writer(db, key_count, n + 1, seed, self.xa_lock) for n in range(_WRITERS)]
        self._turns = [threading.Lock() for _ in self._writers]
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(_WRITERS)
        self._running = []

    def __enter__(self):
        pairs = zip(self._writers, self._turns, strict=True)
        self._running = [self._pool.submit(self._write, *pair) for pair in pairs]
        return self

    def __exit__(self, failure, *_):
        self._stop.set()
        # After a failure they may be stuck until the server is killed.
        self._pool.shutdown(wait=not failure)
        for running in [] if failure else self._running:
            running.result()

    @contextlib.contextmanager
    def paused(self):
        with contextlib.ExitStack() as stack:
            for turn, writer in zip(self._turns, self._writers, strict=True):
                stack.enter_context(turn)
                writer.attempt(writer.nothing)
            yield

    def check(self):
        """Raises what ended a writer."""
        for running in self._running:
            if running.done():
                running.result()

    def _write(self, writer, turn):
        with contextlib.closing(writer):
            while not self._stop.wait(0.02):
                with turn:
                    writer.attempt(writer.any_transaction)
            assert writer.attempt(writer.nothing)
