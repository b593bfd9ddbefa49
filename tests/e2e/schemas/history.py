"""Runs a seed's statements on a server, and records what the server itself says after each."""

import bisect
import random
from collections import Counter
from dataclasses import dataclass, field

import pymysql

from schemas.beyond_the_log import is_beyond_the_log, leaves_a_trace, logs_stored_rows
from schemas.catalog import read_table
from schemas.random_ddl import RandomDdl, Statement
from schemas.random_writes import random_write
from schemas.selecting import open_session, select_rows
from schemas.spelling import Speller

_CLIENT_ERRORS = range(2000, 3000)
_INVALID_STORED_JSON = 3142


class ServerCrash(Exception):
    pass


@dataclass(eq=False)
class Step:
    """A statement that the server logged. MariaDB logs some that fail."""

    statement: Statement
    settings: str
    end: int  # Its offset in the history's binlog file.
    is_accepted: bool
    # For DDL, the tables that it may have changed; None for one that does not exist.
    definitions: dict = field(default_factory=dict)
    # How many more there are of each (topic, key, row) that it wrote or removed.
    row_changes: dict = field(default_factory=dict)


def _offset_of(coordinate):
    return int(coordinate.partition(":")[2])


class History:
    """Has two databases, and a binlog file that starts before them. Use it in a `with` block."""

    def __init__(self, server, seed):
        self.server = server
        self.seed = seed
        self.binlog = server.rotate()
        self.start = server.coordinate()
        self.databases = [server.database().name for _ in range(2)]
        self.tables = {}
        self.steps = []
        self.accepted = 0
        self.refusals = Counter()  # By error number.
        self._rng = random.Random(seed)
        self._speller = Speller(self._rng, server.is_mariadb)
        self._ddl = RandomDdl(
            self._rng, self._speller, server.is_mariadb, self.databases, self.tables
        )
        self._ddl_session, self._write_session = server.session(), server.session()
        if not server.is_mariadb:
            # MySQL 9.6 can crash when threads build an index on a virtual column.
            self._ddl_session.sql("SET innodb_parallel_read_threads = 1, innodb_ddl_threads = 1")
        self._select_session = open_session(server)
        # With the checks off, nothing cascades.
        self._write_session.sql("SET sql_mode = '', foreign_key_checks = 0")
        self._end = _offset_of(server.coordinate())
        self._change_settings()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure is not ServerCrash:
            self._write_session.sql(";".join(f"DROP DATABASE {name}" for name in self.databases))
        for session in (self._ddl_session, self._write_session, self._select_session):
            session.close()
        if failure is ServerCrash:
            self.server.kill()
            self.server.start()

    @property
    def patterns(self):
        return [f"{name}.*" for name in self.databases]

    def run_until(self, accepted):
        """Goes on until the server has accepted that many DDL statements in all."""
        while self.accepted < accepted:
            if self._rng.random() < 0.1:
                self._change_settings()
            step = self._run_ddl()
            present = step and [table for table in step.statement.tables if table in self.tables]
            if present and self._rng.random() < 0.4:
                self._write(self._rng.choice(present))

    def rows(self, table):
        try:
            return select_rows(self._select_session, table, self.tables[table])
        except pymysql.OperationalError as error:
            if error.args[0] != _INVALID_STORED_JSON:
                raise
            raise ServerCrash(f"seed {self.seed}: DDL has corrupted {table}") from error

    def step_at(self, position):
        """The step that a message or a definition with this position belongs to."""
        coordinate, within, _ = position.partition("/")
        offset = _offset_of(coordinate) + bool(within)
        return self.steps[bisect.bisect_left(self.steps, offset, key=lambda step: step.end)]

    def steps_behind(self, step, table):
        """Those that made `table` what it was after `step`, under whatever names it had."""
        names, found = {table}, []
        for earlier in reversed(self.steps):
            if earlier.end > step.end or not earlier.definitions:
                continue
            if names & {*earlier.statement.tables}:
                found.append(earlier)
                for old, new in reversed(earlier.statement.moves):
                    if new in names:
                        names = names - {new} | {old}
        return found[::-1]

    def _change_settings(self):
        self._settings = self._speller.choose_settings(self.databases)
        self._ddl_session.sql(self._settings)

    def _run(self, session, statement, encoded, settings):
        """Returns the step, or None if nothing was logged."""
        is_accepted = True
        try:
            session.connection.query(encoded)
        except pymysql.MySQLError as error:
            if error.args[0] in _CLIENT_ERRORS:
                raise ServerCrash(f"seed {self.seed}, at {statement.text}") from error
            self.refusals[error.args[0]] += 1
            is_accepted = False
        start, self._end = self._end, _offset_of(self.server.coordinate())
        if start == self._end:
            return None
        self.steps.append(Step(statement, settings, self._end, is_accepted))
        return self.steps[-1]

    def _run_ddl(self):
        statement = self._ddl.statement()
        if statement.needs_checks and "foreign_key_checks = 0" in self._settings:
            self._settings = self._settings.replace("checks = 0", "checks = 1")
            self._ddl_session.sql(self._settings)
        if is_beyond_the_log(statement, self._settings, self.server, self.tables):
            return None
        encoded = self._speller.encode(statement.text)
        if not (step := self._run(self._ddl_session, statement, encoded, self._settings)):
            if leaves_a_trace(statement):
                self.server.sql("FLUSH LOCAL TABLES")
            return None
        self.accepted += step.is_accepted
        children = [
            table
            for table, definition in self.tables.items()
            if any(tuple(key["parent"]) in statement.tables for key in definition["foreign_keys"])
        ]
        is_created = statement.selects and (
            statement.emptied or statement.tables[0] not in self.tables
        )
        for table in dict.fromkeys(statement.tables + children):
            step.definitions[table] = read_table(self.server, table)
            if step.definitions[table]:
                self.tables[table] = step.definitions[table]
            else:
                self.tables.pop(table, None)
        if is_created and step.is_accepted:
            step.row_changes = self.rows(statement.tables[0])
        return step

    def _write(self, table):
        before = self.rows(table)
        for _ in range(self._rng.randint(1, 2)):
            count = before.total() if logs_stored_rows(self.tables[table], self.server) else 0
            text = random_write(self._rng, table, self.tables[table], count)
            if step := self._run(self._write_session, Statement(text, [table]), text, ""):
                after = self.rows(table)
                step.row_changes = {row: after[row] - before[row] for row in after | before}
                before = after
