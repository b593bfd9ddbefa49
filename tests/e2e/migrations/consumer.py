"""Keeps a copy of tables from a changefeed's files, as the manual tells a consumer to."""

from collections import Counter, defaultdict

from feed.destinations import lines_of, topic_of
from oracle import select_table
from oracle.exact_json import Members, parse, spell

_NO_KEY = "[]"


def _text(row, without=()):
    """A new column of NULLs rescans nothing, so a missing field equals a null one."""
    return row and spell(Members((n, v) for n, v in row if v is not None and n not in without))


class Copy:
    """Of one table. Without a key it is a multiset, and the feed needs `diff`."""

    def __init__(self):
        self.messages = []
        self._row_by_key = {}
        self._keyless = Counter()
        self._unseen = set()

    @property
    def rows(self):
        return self._keyless + Counter(self._row_by_key.values())

    def apply(self, line):
        message = dict(parse(line))
        self.messages.append(message)
        if message.get("scan") == "begin":
            self._unseen = set(self._row_by_key)
            self._keyless.clear()
        elif message.get("scan") == "end":
            while self._unseen:
                del self._row_by_key[self._unseen.pop()]
        else:
            assert "key" in message, f"neither a row nor a scan's marker: {line}"
            self._change(
                spell(message["key"]), _text(message.get("before")), _text(message["after"])
            )

    def _change(self, key, before, after):
        if key == _NO_KEY:
            if before:
                assert self._keyless[before] > 0, f"a change to a row that never came: {before}"
                self._keyless[before] -= 1
            if after:
                self._keyless[after] += 1
            return
        self._unseen.discard(key)
        self._row_by_key.pop(key, None)
        if after:
            self._row_by_key[key] = after

    def assert_equals(self, db, table, without=()):
        selected = Counter(_text(parse(row), without) for _, row in select_table(db, table).rows)
        extra, missing = self.rows - selected, selected - self.rows
        assert not extra and not missing, (
            f"{table}: {extra.total()} rows too many, {missing.total()} missing"
            f"\n  extra   {sorted(extra)[:2]}\n  missing {sorted(missing)[:2]}"
        )


def consume(destination):
    """A Copy for each topic."""
    copies = defaultdict(Copy)
    for name in destination.data_names():
        for line in lines_of(name, destination.read(name)):
            copies[topic_of(name)].apply(line)
    return copies
