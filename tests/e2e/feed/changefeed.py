"""A `tailrace run` command that a test repeats."""

import contextlib
import sqlite3

from harness import PASSWORD

QUICK = "min_checkpoint_frequency = '20ms'"
DOGS = """
    CREATE TABLE dogs (id INT PRIMARY KEY, name VARCHAR(40));
    INSERT INTO dogs VALUES (1, 'Petee H'), (2, 'Carl')"""


def add_dogs(db, *ids):
    """One transaction each."""
    for number in ids:
        db.sql(f"INSERT INTO dogs (id, name) VALUES ({number}, 'dog {number}')")


def fill(db, table, count):
    """Makes a table with the ids from 1 to `count`."""
    rows = ", ".join(f"({number}, MD5({number}))" for number in range(1, count + 1))
    db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, v TEXT); INSERT INTO {table} VALUES {rows}")


class Changefeed:
    """Its attributes may be changed between runs."""

    def __init__(self, tailrace, source, destination, options=(), tables="TABLE dogs", query=None):
        self._tailrace = tailrace
        self.source = source
        self.out = destination
        self.uri = destination.uri()
        self.options = [QUICK, *options]
        self.tables = tables
        self.query = query
        self.store = tailrace.folder / "tailrace.db"

    @property
    def statement(self):
        options = " WITH " + ", ".join(self.options) if self.options else ""
        if self.query:
            return f"CREATE CHANGEFEED INTO '{self.uri}'{options} AS {self.query}"
        return f"CREATE CHANGEFEED FOR {self.tables} INTO '{self.uri}'{options}"

    @property
    def cache(self):
        return self.store.with_name(f"{self.store.name}-cache")

    def start(self, *flags, **how):
        arguments = ("run", self.source, self.statement, "--store", self.store, *flags)
        return self._tailrace.start(*arguments, **how)

    def run(self, *flags, expect=0, **how):
        return self.start(*flags, **how).wait(expect)

    def catch_up(self, *flags, expect=0, **how):
        return self.run("--until", "now", *flags, expect=expect, **how)

    def follow(self, lines, *flags, **how):
        """Starts it, and returns once that many lines are there."""
        return self.wait_for_lines(self.start(*flags, **how), lines)

    def wait_for_lines(self, process, count):
        process.wait_for(lambda: len(self.out.lines()) >= count, f"{count} lines")
        return process

    def decisions(self):
        return self._stored("SELECT decision FROM decisions")

    def checkpoint(self):
        return self._stored("SELECT CAST(checkpoint AS BLOB) FROM jobs")[0]

    def sink_notes(self):
        return self._stored("SELECT CAST(sink_notes AS BLOB) FROM jobs")[0]

    def _stored(self, query):
        with contextlib.closing(sqlite3.connect(self.store)) as store:
            return [value for (value,) in store.execute(query)]

    def assert_store_has_no_secret(self):
        for path in self.store.parent.glob(self.store.name + "*"):
            assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def assert_says(process, *phrases):
    for phrase in phrases:
        assert phrase in process.stderr, f"{phrase!r} is not in the messages of {process}"


def assert_pauses(feed, *phrases):
    """Twice, as running it again is no answer."""
    for _ in range(2):
        assert_says(feed.catch_up(expect=3), "the feed is paused", "--rescan", "--skip", *phrases)
