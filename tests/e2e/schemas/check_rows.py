"""Holds the rows that `tail` and a changefeed deliver for a history against SELECT."""

from collections import Counter, defaultdict

from feed.changefeed import Changefeed
from feed.destinations import Folder, lines_of, topic_of
from oracle.exact_json import Members, parse, spell


def check_tail(history, differences, tailrace):
    """Each statement's messages must add and remove just the rows that SELECT saw come and go."""
    until = history.server.coordinate()
    for name, source in (("server", history.server.url()), ("file", history.binlog)):
        arguments = ("--since", history.start, "--until", until, "--with", "diff,position")
        tail = tailrace.run("tail", source, *history.patterns, *arguments, expect=None)
        changes = defaultdict(Counter)
        for message in (dict(parse(line)) for line in tail.lines):
            for image, count in (("before", -1), ("after", 1)):
                if message.get(image):
                    row = message["topic"], spell(message["key"]), spell(message[image])
                    changes[history.step_at(message["position"])][row] += count
        steps = history.steps
        if tail.returncode:
            differences.add(f"tail of the {name} stopped", history, _error_of(tail))
            reached = max((step.end for step in changes), default=0)
            steps = [step for step in steps if step.end < reached]
        for step in steps:
            ours, theirs = _nonzero(changes[step]), _nonzero(step.row_changes)
            if ours != theirs:
                detail = f"ours   {ours}\nSELECT {theirs}"
                table = step.statement.tables[0]
                differences.add(f"rows from the {name}", history, detail, step, table)


def _error_of(process):
    return f"exit {process.returncode}: {process.stderr.rpartition('tailrace: error: ')[2][-1500:]}"


def _nonzero(changes):
    return sorted(f"{count:+} {' '.join(row)}" for row, count in changes.items() if count)


class FeedCheck:
    """A changefeed of a history's first database, and a consumer that keeps its keyed tables."""

    def __init__(self, history, differences, tailrace):
        self._history = history
        self._differences = differences
        self._database = history.databases[0]
        options = ["ddl", "full_table_name", "position", "updated"]
        out = Folder(tailrace.folder / "out")
        tables = f"DATABASE {self._database}"
        self._feed = Changefeed(tailrace, history.server.url(), out, options, tables)
        self._has_failed = False
        self.catch_up()

    def catch_up(self):
        """Compares too. After a difference it does nothing, as more would only follow from that."""
        if self._has_failed:
            return
        process = self._feed.catch_up(expect=None)
        if process.returncode:
            self._fail("the feed stopped", _error_of(process))
            return
        replayed = self._replay()
        for table, definition in self._history.tables.items():
            if table[0] != self._database or not definition["key"]:
                continue
            ours = {(key, _without_nulls(row)) for key, row in replayed[".".join(table)].items()}
            theirs = {
                (key, _without_nulls(parse(row))) for _, key, row in self._history.rows(table)
            }
            if ours != theirs:
                detail = f"ours   {sorted(ours - theirs)}\nSELECT {sorted(theirs - ours)}"
                last = self._history.steps_behind(self._history.steps[-1], table)[-1]
                self._fail("rows of the feed", detail, last, table)

    def _fail(self, kind, *more):
        self._has_failed = True
        self._differences.add(kind, self._history, *more)

    def _replay(self):
        """By topic and key. Each file holds one topic, so `updated` gives the order among them."""
        messages = [dict(parse(line)) | {"topic": topic} for topic, line in self._lines()]
        tables, unseen, applied = defaultdict(dict), {}, set()
        for message in sorted(messages, key=lambda message: message["updated"]):
            topic = message["topic"]
            if "ddl" in message:
                step = self._history.step_at(message["position"])
                if step not in applied:
                    applied.add(step)
                    _apply_ddl(step, tables, self._database)
            elif message.get("scan") == "begin":
                unseen[topic] = set(tables[topic])
            elif message.get("scan") == "end":
                for key in unseen.pop(topic, ()):
                    tables[topic].pop(key, None)
            elif "key" in message:
                key = spell(message["key"])
                unseen.get(topic, set()).discard(key)
                tables[topic][key] = message["after"]
                if not message["after"]:
                    del tables[topic][key]
        return tables

    def _lines(self):
        out = self._feed.out
        for name in out.data_names():
            yield from ((topic_of(name), line) for line in lines_of(name, out.read(name)))


def _apply_ddl(step, tables, database):
    """What a consumer reads from the statement: only which tables moved, went or were emptied."""
    gone = [table for table, definition in step.definitions.items() if not definition]
    if step.is_accepted:
        for old, new in step.statement.moves:
            tables[".".join(new)] = tables.pop(".".join(old), {})
        gone += step.statement.emptied
        gone += [new for _, new in step.statement.moves if new[0] != database]
    for table in gone:
        tables.pop(".".join(table), None)


def _without_nulls(row):
    """A new column of NULLs rescans nothing, so a missing field stands for NULL."""
    return spell(Members(member for member in row if member[1] is not None))
