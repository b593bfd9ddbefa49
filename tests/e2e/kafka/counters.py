"""A table under random writes, whose every change is known."""

import collections
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event

SEED = 9


@contextlib.contextmanager
def writing(step, pause_seconds=0.01):
    """Repeats `step` in the background."""
    done = Event()

    def write():
        while not done.wait(pause_seconds):
            step()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            done.set()
        writer.result()


class Counters:
    def __init__(self, db):
        print(f"seed {SEED}")
        self._random = random.Random(SEED)
        self._session = db.session()
        self._session.sql(
            "CREATE TABLE counters (id INT NOT NULL DEFAULT 0 PRIMARY KEY, version INT, pad TEXT)"
        )
        self._versions = {}
        self._last_id = 0
        self.history = collections.defaultdict(list)  # Each id's versions; None for a removal.

    @property
    def changes(self):
        return sum(map(len, self.history.values()))

    def writing(self):
        return writing(self.change_some)

    def change_some(self):
        """One transaction, whose statements have several rows and may need several events."""
        self._session.sql("BEGIN")
        rows = [f"({self._add(0)}, 0, REPEAT('x', 1500))" for _ in range(4)]
        self._session.sql("INSERT INTO counters VALUES " + ", ".join(rows))
        moved, removed, *bumped = self._random.sample(sorted(self._versions), 4)
        self._session.sql("UPDATE counters SET version = version + 1 WHERE id IN %s", [bumped])
        for each in bumped:
            self._versions[each] += 1
            self.history[each].append(self._versions[each])
        self._session.sql(
            "UPDATE counters SET id = %s WHERE id = %s", [self._add(self._remove(moved)), moved]
        )
        self._remove(removed)
        self._session.sql("DELETE FROM counters WHERE id = %s; COMMIT", [removed])

    def assert_each_once(self, seen):
        """`seen` has (partition, key, id, version), in each partition's order."""
        history = collections.defaultdict(list)
        places = collections.defaultdict(set)
        for partition, key, id_, version in seen:
            history[id_].append(version)
            places[id_].add((partition, key))
        assert history == self.history
        assert all(len(each) == 1 for each in places.values())
        assert len({partition for partition, *_ in seen}) > 1

    def _add(self, version):
        self._last_id += 1
        self._versions[self._last_id] = version
        self.history[self._last_id].append(version)
        return self._last_id

    def _remove(self, id_):
        self.history[id_].append(None)
        return self._versions.pop(id_)
