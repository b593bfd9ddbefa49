"""Tables on the source, with a record of every change that a test has made to them."""

import itertools

# Their definitions, topics and scans are well over what a checkpoint holds in its own record.
MANY = tuple(f"t{number:02}" for number in range(60))


class Ledger:
    """Each table has `id` and `v`. No value of either is used twice, so a repeat always shows."""

    def __init__(self, db):
        self.db = db
        self.names = []
        self.history = {}
        self._numbers = itertools.count(1)

    def create(self, *names, rows=1):
        for name in names:
            self.db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, v INT)")
            self.names.append(name)
            self.insert(name, rows)

    def drop(self, *names):
        self.db.sql(f"DROP TABLE {', '.join(names)}")
        self.names = [name for name in self.names if name not in names]

    def insert(self, table, rows=1):
        """Returns the last id."""
        keys = list(itertools.islice(self._numbers, rows))
        values = ", ".join(f"({key}, {key})" for key in keys)
        self.db.sql(f"INSERT INTO {table} (id, v) VALUES {values}")
        self.history |= {(table, key): [key] for key in keys}
        return keys[-1]

    def update(self, table, key):
        self.history[table, key].append(value := next(self._numbers))
        self.db.sql(f"UPDATE {table} SET v = {value} WHERE id = {key}")

    def delete(self, table, key):
        self.history[table, key].append(None)
        self.db.sql(f"DELETE FROM {table} WHERE id = {key}")

    def change_key(self, table, key):
        self.history[table, new := next(self._numbers)] = self.history[table, key][-1:]
        self.history[table, key].append(None)
        self.db.sql(f"UPDATE {table} SET id = {new} WHERE id = {key}")

    def churn(self, table):
        """A change of each kind. All but the insert are to the table's oldest rows."""
        self.insert(table, 3)
        first, second, third = sorted(self.rows(table))[:3]
        self.update(table, third)
        self.delete(table, first)
        self.change_key(table, second)

    def rows(self, table):
        return dict(self.db.sql(f"SELECT id, v FROM {table}"))

    def await_insert(self, process, table, *sinks):
        key = self.insert(table)
        process.wait_for(lambda: all(key in sink.rows(table) for sink in sinks), f"row {key}")

    def await_all(self, process, sink):
        expected = {name: self.rows(name) for name in self.names}
        process.wait_for(lambda: sink.tables(self.names) == expected, "every row")

    def assert_delivered(self, sink, after_kills=False):
        """The sink has the source's rows, and got each change once, in order for its key."""
        assert sink.tables(self.names) == {name: self.rows(name) for name in self.names}
        found, expected = sink.history(), self.history
        if sink.may_repeat and after_kills:
            found = {row: list(dict.fromkeys(values)) for row, values in found.items()}
        if sink.may_merge_changes:
            expected = {row: [v for v in expected[row] if v in found[row]] for row in found}
        assert found == expected
