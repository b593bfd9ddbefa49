"""Rebuilds tables from the output of `tail --with ddl,diff`."""

import re
from collections import Counter, defaultdict

from oracle.exact_json import parse, spell
from oracle.tables import select_tables

_NAME = r"(?:`(?:[^`]|``)+`|\w+)"
_TABLE = rf"(?:{_NAME}\.)?({_NAME})"
# Wildcards leave out the working tables of online schema changes.
_SHADOW_TOPIC = re.compile(r"[^.]*\._.*_(gho|ghc|del|new|old)")
_NO_KEY = "[]"


class _Rebuilt:
    def __init__(self, is_known=True):
        self.rows = Counter()  # Of (key, row).
        self.row_by_key = {}
        # False once DDL has changed or brought rows, which leaves before images uncheckable.
        self.is_known = is_known

    def apply(self, key, before, after):
        if key != _NO_KEY:
            current = self.row_by_key.pop(key, None)
            assert before == current or not self.is_known, _difference("before", before, current)
            before = current
            if after:
                self.row_by_key[key] = after
        if before:
            assert self.rows[key, before] > 0, f"no such row: {before[:2000]}"
            self.rows[key, before] -= 1
        if after:
            self.rows[key, after] += 1


class Replay:
    """Also checks each line's spelling, and each before image against the row as it stood."""

    def __init__(self, lines=()):
        self.tables = defaultdict(_Rebuilt)
        self._last_ddl = None
        self._topics_of_last_ddl = set()
        for line in lines:
            self.apply(line)

    def apply(self, line):
        members = parse(line)
        assert spell(members) == line, _difference("spelling", line, spell(members))
        message = dict(members)
        assert list(message) == sorted(message)
        if "ddl" in message:
            self._apply_ddl(message["ddl"], message["topic"])
            return
        self._last_ddl = None
        before, after = (message[name] and spell(message[name]) for name in ("before", "after"))
        assert before or after, line
        self.tables[message["topic"]].apply(spell(message["key"]), before, after)

    def _apply_ddl(self, statement, topic):
        # One statement comes once for each table that it names.
        is_repeat = statement == self._last_ddl and topic not in self._topics_of_last_ddl
        self._topics_of_last_ddl = {topic} | (self._topics_of_last_ddl if is_repeat else set())
        self._last_ddl = statement
        verb = re.search(r"\b(TRUNCATE|DROP|CREATE|RENAME|ALTER)\b", statement, re.IGNORECASE)
        match verb and verb[1].upper():
            case "CREATE" if not re.search("CREATE OR REPLACE TABLE", statement, re.IGNORECASE):
                pass
            case "TRUNCATE" | "DROP" | "CREATE":
                self.tables.pop(topic, None)
            case "ALTER":
                self.tables[topic].is_known = False
            case "RENAME" if not is_repeat:
                self._rename(statement, database=topic.partition(".")[0])

    def _rename(self, statement, database):
        for pair in re.findall(rf"{_TABLE}\s+TO\s+{_TABLE}", statement, re.IGNORECASE):
            old, new = (f"{database}.{name.strip('`')}" for name in pair)
            self.tables[new] = self.tables.pop(old, None) or _Rebuilt(is_known=False)

    def assert_equals(self, selected):
        """`selected` maps topics to oracle.Table."""
        for topic in sorted({*selected, *self.tables}):
            if _SHADOW_TOPIC.fullmatch(topic):
                continue
            streamed = +self.tables[topic].rows
            expected = Counter(selected[topic].rows if topic in selected else [])
            extra, missing = sorted(streamed - expected), sorted(expected - streamed)
            if extra or missing:
                firsts = (" ".join(rows[0]) if rows else None for rows in (extra, missing))
                counts = f"{topic}: {len(extra)} rows too many, {len(missing)} missing"
                raise AssertionError(_difference(counts, *firsts))


def assert_replays_to_select(lines, db):
    selected = select_tables(db)
    assert any(table.rows for table in selected.values()), "there is nothing to compare"
    Replay(lines).assert_equals(selected)


def _difference(what, got, expected):
    """Shows two long texts from just before where they part."""
    got, expected = str(got), str(expected)
    same = next((i for i, (a, b) in enumerate(zip(got, expected, strict=False)) if a != b), 0)
    window = slice(max(0, same - 150), same + 250)
    return f"{what}\n  got      {got[window]}\n  expected {expected[window]}"
