"""A random graph of foreign keys, and a writer whose statements cascade through it."""

import dataclasses
import itertools
import random
import zlib
from typing import NamedTuple

from pymysql.converters import escape_item

from judge.application import Workload, attempt

ROWS = 40  # About so many stay in each table.
_VALUES = 4 * ROWS
_RULES = ("CASCADE", "CASCADE", "SET NULL")
_SHAPES = ("number", "text", "pair", "inherited", "inherited", "number", "text")
_COLLATIONS = ("utf8mb4_general_ci", "utf8mb4_unicode_ci", "latin1_swedish_ci", "utf8mb4_bin")
_NO_PADS = ("utf8mb4_0900_ai_ci", "utf8mb4_general_nopad_ci")  # MySQL's, and MariaDB's.


class Column(NamedTuple):
    name: str
    collation: str = ""  # Or else it is a number.
    is_fixed: bool = False

    @property
    def sql(self):
        text = f"{'CHAR' if self.is_fixed else 'VARCHAR'}(8) COLLATE {self.collation}"
        return f"{self.name} {text if self.collation else 'INT'}"

    def value(self, rng):
        number = rng.randrange(_VALUES)
        return self.respelled(rng, f"e{number}") if self.collation else number

    def respelled(self, rng, value):
        """Under most collations the two are equal."""
        if not self.collation or value is None or rng.random() < 0.5:
            return value
        return rng.choice("eEéÉ") + value[1:].rstrip() + rng.choice(["", "", " "])


class Link(NamedTuple):
    columns: tuple
    parent: "Table"
    parent_columns: tuple
    rules: str


@dataclasses.dataclass(eq=False)
class Table:
    name: str
    columns: list = dataclasses.field(default_factory=list)  # All but `v`, which each write sets.
    key: tuple = ()
    unique_keys: list = dataclasses.field(default_factory=list)
    links: list = dataclasses.field(default_factory=list)

    def add(self, collation="", is_fixed=False):
        self.columns.append(Column(f"c{len(self.columns)}", collation, is_fixed))
        return self.columns[-1]

    @property
    def column_names(self):
        return [*(column.name for column in self.columns), "v"]

    def checksum_of(self, row):
        """Summed over its rows, this is what `checksum_sql` ends with."""
        values = ("-" if row[name] is None else str(row[name]) for name in self.column_names)
        return zlib.crc32("|".join(values).encode())

    @property
    def checksum_sql(self):
        values = (f"IFNULL(HEX(CONVERT({name} USING utf8mb4)), '2D')" for name in self.column_names)
        total = f"IFNULL(SUM(CRC32(UNHEX(CONCAT_WS('7C', {', '.join(values)})))), 0)"
        return f"SELECT '{self.name}', COUNT(*), {total} FROM {self.name}"


def _names(columns):
    return ", ".join(column.name for column in columns)


def _literal(value):
    return escape_item(value, "utf8mb4")


def _equalities(columns, values, separator=" AND "):
    return separator.join(f"{c.name} = {_literal(v)}" for c, v in zip(columns, values, strict=True))


class KeyGraph:
    """Whatever the seed, it has each shape of key, a self-reference and a cycle."""

    def __init__(self, seed, is_mariadb, has_keyless):
        self._rng = rng = random.Random(f"graph {seed}")
        self._collations = [*_COLLATIONS, _NO_PADS[is_mariadb]]
        self.tables = []
        shapes = rng.sample(_SHAPES, len(_SHAPES))
        for shape in [rng.choice(_SHAPES[:3]), *shapes, *["keyless"] * has_keyless]:
            self._add_table(shape)
        tree, low = rng.sample([table for table in self.tables[1:] if table.key], 2)
        self._add_link(tree, tree)
        high = low.links[0].parent
        self._add_link(high.links[0].parent if high.links and rng.random() < 0.3 else high, low)
        unwatched = rng.sample(self.tables[:-2], rng.randrange(4))
        self.watched = [table for table in self.tables if table not in unwatched]

    def _add_table(self, shape):
        rng = self._rng
        table = Table(f"t{len(self.tables)}")
        parents = [rng.choice(self.tables[-3:]), rng.choice(self.tables)] if self.tables else []
        if shape == "inherited":
            table.key = (*self._add_link(table, parents.pop(0), "CASCADE"), table.add())
        elif shape != "keyless":
            kinds = {"number": [False], "text": [True], "pair": [rng.random() < 0.5, False]}[shape]
            table.key = tuple(self._add_column(table, is_text) for is_text in kinds)
        for parent in parents[: rng.choice([1, 2, 2])]:
            columns = self._add_link(table, parent)
            # Its own children then follow a SET NULL by their rule for updates.
            if table.key and len(columns) == 1 and rng.random() < 0.4:
                table.unique_keys.append((*columns, table.add()))
        if table.key and rng.random() < 0.3:
            table.unique_keys.append((self._add_column(table, rng.random() < 0.5),))
        self.tables.append(table)

    def _add_column(self, table, is_text):
        return table.add(self._rng.choice(self._collations) * is_text, self._rng.random() < 0.3)

    def _add_link(self, table, parent, rule=None):
        rng = self._rng
        referenced = rng.choice([parent.key, *parent.unique_keys])
        # Under NO PAD, both servers can crash at a CHAR whose parent is a VARCHAR.
        columns = tuple(
            table.add(collation, rng.random() < 0.3 and (is_fixed or collation not in _NO_PADS))
            for _, collation, is_fixed in referenced
        )
        on_delete, on_update = (rule or rng.choice(_RULES) for _ in range(2))
        if rng.random() < 0.1:
            on_update = "RESTRICT"
        rules = f"ON DELETE {on_delete} ON UPDATE {on_update}"
        table.links.append(Link(columns, parent, referenced, rules))
        return columns

    def statements(self):
        for table in self.tables:
            parts = [*(column.sql for column in table.columns), "v INT"]
            parts += [f"PRIMARY KEY ({_names(table.key)})"] * bool(table.key)
            parts += [f"UNIQUE ({_names(key)})" for key in table.unique_keys]
            yield f"CREATE TABLE {table.name} ({', '.join(parts)})"
        for table in self.tables:
            for columns, parent, referenced, rules in table.links:
                yield (
                    f"ALTER TABLE {table.name} ADD FOREIGN KEY ({_names(columns)})"
                    f" REFERENCES {parent.name} ({_names(referenced)}) {rules}"
                )


class CascadingWriter(Workload):
    """The only writer. So it can note each table's checksum after each of its transactions."""

    def __init__(self, db, graph, seed):
        super().__init__(db, seed)
        self._tables = graph.tables
        self._stamps = itertools.count()
        self.history = []  # For each transaction, the count and the checksum by table.
        self.statements = []
        with db.session() as session:
            for statement in graph.statements():
                print(statement)
                session.sql(statement)
            for table in self._tables:
                attempt(session, self._insert(self._rng, session, table, ROWS))
            self._note(session)

    def _steps(self):
        return [(self._write, 0.01)]

    def _note(self, session):
        rows = session.sql(" UNION ALL ".join(table.checksum_sql for table in self._tables))
        self.history.append({name: (count, int(checksum)) for name, count, checksum in rows})

    def _write(self, rng, session):
        before, named = self.history[-1], set()
        session.sql("BEGIN")
        for table in rng.choices(self._tables, k=rng.randint(1, 3)):
            kind, statement = self._statement(rng, session, table)
            is_undone = rng.random() < 0.03
            if is_undone:
                statement = f"SAVEPOINT s; {statement}; ROLLBACK TO s"
            if attempt(session, statement) and not is_undone:
                self.statements.append(f"/* {len(self.history)} */ {statement};\n")
                self.tally[kind] += 1
                named |= {table.name, table.links[0].parent.name if "JOIN" in statement else None}
            if kind == "unchecked":
                session.sql("SET foreign_key_checks = 1")
        session.sql("ROLLBACK" if rng.random() < 0.03 else "COMMIT")
        self._note(session)
        # At least: it leaves out the tables that a statement names, and counts updates as one.
        self.tally["cascaded rows"] += sum(
            max(before[name][0] - after[0], 1)
            for name, after in self.history[-1].items()
            if name not in named and after != before[name]
        )

    def _statement(self, rng, session, table):
        """With the name of its kind."""
        name, stamp = table.name, f"v = {next(self._stamps)}"
        found = self._some(rng, session, table, table.columns, 2)
        missing = ROWS - self.history[-1][name][0]
        if not found or rng.random() < missing / ROWS * 2:
            return "insert", self._insert(rng, session, table, rng.randint(1, max(missing, 1)))
        old, other = (dict(zip(table.columns, row, strict=True)) for row in (found[0], found[-1]))
        one, two = (
            " AND ".join(f"{name}.{c.name} <=> {_literal(row[c])}" for c in table.key or row)
            for row in (old, other)
        )
        (new,) = self._new_rows(rng, session, table, 1)
        referenced = rng.choice([table.key or table.columns, *table.unique_keys])
        moved = rng.choice(referenced)

        def update(columns, values):
            return f"UPDATE {name} SET {stamp}, {_equalities(columns, values, ', ')} WHERE {one}"

        twin = self._values(table, [new | {column: old[column] for column in table.key}])
        delete = f"DELETE FROM {name} WHERE ({one}) OR ({two})"
        rekey = update([moved], [moved.value(rng)])
        unchecked = rng.choice([delete, rekey])
        choices = [
            ("insert", f"INSERT INTO {self._values(table, [new])}", 2),
            ("update", f"UPDATE {name} SET {stamp} WHERE ({one}) OR ({two})", 3),
            ("new key", rekey, 3),
            ("new spelling", update([moved], [moved.respelled(rng, old[moved])]), 1),
            ("delete", delete, 1.5),
            ("replace", f"REPLACE INTO {twin}", 0.7),
            ("unchecked", f"SET foreign_key_checks = 0; {unchecked}", 0.4),
        ]
        if moved not in table.key:
            choices.append(("key to NULL", update([moved], [None]), 0.5))
        for columns, *_ in table.links:
            choices.append(("new parent", update(columns, [new[c] for c in columns]), 1.5))
        for columns, parent, theirs, _ in table.links[:1]:
            pairs = zip(columns, theirs, strict=True)
            on = " AND ".join(f"{name}.{a.name} = p.{b.name}" for a, b in pairs)
            joined = rng.choice(["{0} STRAIGHT_JOIN {1} p", "{1} p STRAIGHT_JOIN {0}"])
            joined = joined.format(name, parent.name)
            both = f"DELETE p, {name} FROM {joined} ON {on} WHERE {one}"
            choices.append(("joined delete", both, 0.5))
        return rng.choices(choices, [weight for *_, weight in choices])[0][:2]

    def _some(self, rng, session, table, columns, count):
        order = f"RAND({rng.randrange(10**9)})"
        return session.sql(
            f"SELECT {_names(columns)} FROM {table.name} ORDER BY {order} LIMIT {count}"
        )

    def _new_rows(self, rng, session, table, count):
        rows = [{column: column.value(rng) for column in table.columns} for _ in range(count)]
        for columns, parent, referenced, _ in table.links:
            parents = self._some(rng, session, parent, referenced, count)
            for row in rows:
                is_set = parents and (columns[0] in table.key or rng.random() < 0.85)
                values = rng.choice(parents) if is_set else [None] * len(columns)
                for column, value in zip(columns, values, strict=True):
                    row[column] = column.respelled(rng, value)
        return rows

    def _values(self, table, rows):
        # Rows without a key may then have twins.
        stamps = self._stamps if table.key else itertools.repeat(0)
        rows = rows if table.key else rows + rows[:1]
        listed = (", ".join(map(_literal, [*row.values(), next(stamps)])) for row in rows)
        return f"{table.name} VALUES ({'), ('.join(listed)})"

    def _insert(self, rng, session, table, count):
        rows = self._new_rows(rng, session, table, count)
        return f"INSERT IGNORE INTO {self._values(table, rows)}"
