"""What the source committed and what the sink was given, in the forms that are compared."""

import dataclasses
import functools
import json
import zlib
from collections import defaultdict
from typing import NamedTuple


class Timestamp(NamedTuple):
    wall: int
    logical: int


def parse_timestamp(text):
    wall, logical = text.split(".")
    assert len(logical) == 10, text
    return Timestamp(int(wall), int(logical))


class Version(NamedTuple):
    """A row's values. No statement gives a key a stamp that it has had before."""

    stamp: int
    amount: str
    note_crc: int


def version_of(row):
    return row and Version(row["stamp"], row["amount"], zlib.crc32(row["note"].encode()))


@dataclasses.dataclass(eq=False, slots=True)
class Change:
    """One that the source committed. A changed key is two."""

    topic: str
    key: tuple
    before: Version | None
    after: Version | None
    transaction: tuple  # Its writer, and its number among that writer's.


class Ddl(NamedTuple):
    topic: str
    statement: str
    added_columns: dict  # All that the table has after it beyond its first ones, with their values.


class ScanRequest(NamedTuple):
    """A feed's creation, a RESCAN or an ADD."""

    topic: str
    after_messages: int  # So many had been delivered when it was made.


class Message:
    def __init__(self, topic, line):
        self.topic = topic
        self.line = line
        self.fields = json.loads(line, parse_float=str)
        self.is_resolved = "resolved" in self.fields
        self.time = parse_timestamp(self.fields["resolved" if self.is_resolved else "updated"])
        self.key = tuple(self.fields["key"]) if "key" in self.fields else None

    @functools.cached_property
    def before(self):
        return version_of(self.fields.get("before"))

    @functools.cached_property
    def after(self):
        return version_of(self.fields.get("after"))

    @property
    def rank(self):
        """Its place in a feed's order. The rows of a chunk share one."""
        return self.time, self.is_resolved

    def __str__(self):
        return f"{self.topic}: {self.line if len(self.line) < 600 else self.line[:600] + '...'}"


@dataclasses.dataclass
class Evidence:
    """From a feed WITH updated, diff, resolved, ddl, scan_markers that has caught up."""

    columns: dict  # The names that each topic's table starts and ends with.
    first_rows: dict  # The Version of each (topic, key) when the feed was created.
    changes: list  # Since then. In order for each key, and within each transaction.
    ddl: list
    last_rows: dict  # An oracle.Table for each topic.
    messages: list
    scan_requests: list  # Oldest first.
    may_repeat_chunks: bool = False
    backfills: bool = False  # Every Ddl changes the rows, and so asks for a scan.
    has_predicate: bool = False  # `changes` lacks some of each transaction's.

    @functools.cached_property
    def scan_numbers(self):
        """For each message, how many scans of its topic had begun."""
        begun, numbers = defaultdict(int), {}
        for message in self.messages:
            begun[message.topic] += message.fields.get("scan") == "begin"
            numbers[message] = begun[message.topic]
        return numbers

    @functools.cached_property
    def changes_by_row(self):
        return _by_row(self.changes)

    @functools.cached_property
    def messages_by_row(self):
        return _by_row(message for message in self.messages if message.key)


def _by_row(items):
    grouped = defaultdict(list)
    for item in items:
        grouped[item.topic, item.key].append(item)
    return dict(grouped)
