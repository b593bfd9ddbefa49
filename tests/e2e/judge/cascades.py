"""Feeds on trial over a graph of foreign keys.

A cascade fires no trigger, so the source can keep no record of its changes. Instead each message
must follow from what the consumer holds, and at each `resolved` that must be the source's tables
after some transaction, by the writer's checksums.
"""

import collections
import contextlib
import json
import sqlite3
import time
import types

from contract.checkpoints import in_sqlite
from judge import promises
from judge.feed import Feed
from judge.iceberg import LakeTrial, TableFeed
from judge.key_graph import CascadingWriter, KeyGraph
from judge.promises import EXACTLY_ONCE, NO_SILENT_GAP, RESOLVED, RIGHT_OR_STOPPED, Breach
from judge.trial import Trial
from lake.checks import assert_equal
from oracle import select_table


def _text(row):
    return json.dumps(row, sort_keys=True, ensure_ascii=False)


class HeldTable:
    """What a consumer has of one table. It sweeps nothing, as no envelope can rely on that."""

    def __init__(self, table, may_repeat_chunks):
        self._table = table
        self._may_repeat_chunks = may_repeat_chunks
        self.rows = collections.Counter()
        self._checksum = 0
        self._by_key = {}  # None once a key has been deleted.
        self._moves = any(link.columns[0] in table.key for link in table.links)
        self._scans_ended = 0
        self._unseen = None  # During a scan: the keys that have had no message since it began.
        self._restated = set()
        self._unsure = set()  # Keys whose last message may be of a chunk that a kill cut short.

    def resolve(self):
        """At a `resolved`. Returns its state, as in the writer's history."""
        self._unsure.clear()
        self._restated.clear()
        return self.rows.total(), self._checksum

    def apply(self, message):
        """Returns a Breach, or None."""
        fields = message.fields
        if fields.get("scan") == "begin":
            self._unseen = {key for key, row in self._by_key.items() if row}
            self._restated.clear()
            if not self._table.key:
                self.rows, self._checksum = collections.Counter(), 0
            return None
        if fields.get("scan") == "end":
            unseen, self._unseen = self._unseen, None
            self._scans_ended += 1
            return unseen and Breach(NO_SILENT_GAP, f"the scan left out {unseen}: {message}")
        if message.key is None:
            return Breach(RIGHT_OR_STOPPED, f"neither a row nor a scan's marker: {message}")
        held = self._by_key.get(message.key) if message.key else fields["before"]
        what = self._fault_of(message, held)
        self._count(held, -1)
        self._count(fields["after"], 1)
        if message.key:
            self._by_key[message.key] = fields["after"]
            (self._unseen or set()).discard(message.key)
            is_unsure = self._may_repeat_chunks and not message.time.logical
            (self._unsure.add if is_unsure else self._unsure.discard)(message.key)
        return what and Breach(EXACTLY_ONCE, f"{what}: {message}, when it had {held}")

    def _fault_of(self, message, held):
        key, before, after = message.key, message.fields.get("before"), message.fields["after"]
        if not key:
            return before and not self.rows[_text(before)] and "a change to an absent row"
        # The log may come before the first scan. Cascades may have moved a row to a deleted key.
        if not self._scans_ended and not held and (after or key not in self._by_key or self._moves):
            return None
        if key in self._unsure:
            return None
        if not held and not after:
            return "a delete of an absent row"
        if held == after and not before:
            is_again = key in self._restated
            self._restated.add(key)
            if is_again and self._may_repeat_chunks and not message.time.logical:
                return None
            return (self._unseen is None or is_again) and "repeated"
        return "before" in message.fields and before != held and "another row before"

    def _count(self, row, step):
        if row:
            self.rows += {_text(row): step}
            self._checksum += step * self._table.checksum_of(row)


class _Moments:
    """Finds states in the writer's history, each no earlier than the last."""

    def __init__(self, writer):
        self._history = writer.history
        self._number = 0

    def has(self, states):
        for number in range(self._number, len(self._history)):
            if states.items() <= self._history[number].items():
                self._number = number
                return True
        return False

    def nearest(self, states):
        """The tables that differ, after the transaction that fits best."""
        wrong = (dict(states.items() - each.items()) for each in self._history[self._number :])
        number, tables = min(enumerate(wrong, self._number), key=lambda pair: len(pair[1]))
        return f"{sorted(tables)} after transaction {number}"


class _OnGraph:
    """Makes a Trial one over a KeyGraph."""

    def __init__(self, tailrace, kind, mode, sink, seed, has_keyless, **options):
        self.graph = KeyGraph(seed, kind == "mariadb", has_keyless)
        sink.keys = [(t.name, [column.name for column in t.key]) for t in self.graph.watched]
        super().__init__(tailrace, kind, mode, sink, seed, **options)

    def _watch(self, feed):
        feed.tables = [table.name for table in self.graph.watched]
        print("watched:", *feed.tables)
        return feed

    def _create_tables(self):
        self.writers = CascadingWriter(self.db, self.graph, self._seed)

    @property
    def is_scanning(self):
        """Repairs and the scans of unwatched tables count, which no consumer is told of."""
        with contextlib.suppress(sqlite3.OperationalError, ValueError, TypeError):
            return in_sqlite(self.host.store).is_scanning
        return False

    def rescan(self):
        self.kill()
        self.start("--rescan").wait_for_stderr("streaming from")
        self.tally["rescans"] += 1

    def breaches(self):
        (self._tailrace.folder / "statements.sql").write_text("".join(self.writers.statements))
        # A snapshot of busy tables asks for this lock, and the reader is denied it.
        found = super().breaches()
        return (each for each in found if not each.what.startswith("the feed ran LOCK TABLES"))


class CascadeTrial(_OnGraph, Trial):
    def __init__(self, *arguments, has_diff, **options):
        super().__init__(*arguments, **options)
        feed = self._watch(self.feeds[0])
        feed.common_options = [o for o in Feed.common_options if has_diff or o != "diff"]

    def await_scans(self):
        now = time.time_ns()
        self.wait_for(lambda: self.is_resolved_past(now), "resolved")

    def is_resolved_past(self, wall):
        """Rows may follow it, as the writer goes on."""
        last = next((message for message in reversed(self.messages) if message.is_resolved), None)
        return last and last.time.wall > wall

    def finish(self):
        self.await_scans()
        self.observe()
        self.host.end()
        self.sink.settle()
        self.poll()

    def _delivery_breaches(self):
        yield from self.sink.breaches()
        self.tally["messages"] = len(self.messages)
        held = {t.name: HeldTable(t, self.sink.may_repeat_chunks) for t in self.graph.watched}
        ranked = sorted(self.messages, key=lambda message: message.rank)
        # A webhook's order would keep the markers of only one scan.
        ordered = ranked if self.sink.may_repeat_chunks else self.sink.in_order(self.messages)
        by_row = collections.defaultdict(list)
        moments = _Moments(self.writers)
        for message in ranked:
            if message.key:
                by_row[message.topic, message.key].append(message)
            if not message.is_resolved:
                yield from filter(None, [held[message.topic].apply(message)])
            elif not moments.has(states := {name: table.resolve() for name, table in held.items()}):
                yield Breach(RESOLVED, f"at {message.line} it has wrong {moments.nearest(states)}")
        for name, table in held.items():
            selected = select_table(self.db, name).rows
            rows = collections.Counter(_text(json.loads(row)) for _, row in selected)
            for place, only in (("the sink", table.rows - rows), ("SELECT", rows - table.rows)):
                for row in only:
                    yield Breach(RIGHT_OR_STOPPED, f"only {place} ends with {name} {row}")
        evidence = types.SimpleNamespace(columns=held, messages=ordered, messages_by_row=by_row)
        yield from promises.updated_rises(evidence)
        yield from promises.resolved_holds(evidence)


class LakeCascadeTrial(_OnGraph, LakeTrial):
    def _feed(self):
        return self._watch(TableFeed(self.sink, self.mode))

    def poll(self):
        """Only `look` reads the tables."""

    def await_scans(self):
        self.wait_for_delivery()
        self.wait_for(lambda: not self.is_scanning, "the end of the scans")

    def finish(self):
        self.observe()
        self.process.kill()
        self.host.catch_up()
        self.look()

    def _values(self, name, rows):
        (table,) = (table for table in self.graph.watched if table.name == name)
        return len(rows), sum(map(table.checksum_of, rows))

    def _delivery_breaches(self):
        yield from self._found
        for name, seen in self._snapshots.items():
            moments = _Moments(self.writers)
            for number, state in seen.items():
                if not moments.has({name: state}):
                    what = f"snapshot {number} of {name} is not the table after any transaction"
                    yield Breach(EXACTLY_ONCE, what)
            try:
                assert_equal(self.sink.lake, self.db, name)
            except AssertionError as difference:
                yield Breach(RIGHT_OR_STOPPED, f"in the end, {difference}")
