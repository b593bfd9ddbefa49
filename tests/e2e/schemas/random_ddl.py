"""Random DDL on a handful of tables. The server may refuse any statement."""

from dataclasses import dataclass, field

from schemas.random_alter import COLUMN_NAMES, RandomAlter, table_option
from schemas.random_columns import RandomColumns, family_of
from schemas.random_keys import RandomKeys

TABLE_NAMES = ("t1", "t2", "order", "Tä b")
MOST_TABLES = 6


@dataclass
class Statement:
    """Tables are (database, name). The last three members hold only if the server accepts it."""

    text: str
    tables: list  # All that it names.
    selects: bool = False  # Whether it is a CREATE ... SELECT.
    needs_checks: bool = False  # Whether foreign_key_checks must be on.
    moves: list = field(default_factory=list)  # (from, to), in order.
    emptied: list = field(default_factory=list)  # Tables that lose all their rows.
    fates: dict | None = None  # Of an ALTER's columns: see RandomAlter.


def _is_sound(key, child, parent):
    def indexed_types(definition, names):
        names = [name.lower() for name in names]
        columns = {column["name"].lower(): column for column in definition["columns"]}
        for index in definition["indexes"]:
            if [part.get("column", "").lower() for part in index["parts"][: len(names)]] == names:
                return [(columns[n]["type"], columns[n].get("is_unsigned")) for n in names]
        return None

    types = indexed_types(child, key["columns"])
    is_innodb = parent["engine"] == "innodb"
    return is_innodb and types and types == indexed_types(parent, key["parent_columns"])


class RandomDdl:
    """`tables` maps each table to its definition in the catalog. The caller keeps it current."""

    def __init__(self, rng, speller, is_mariadb, databases, tables):
        self._rng = rng
        self._spell = speller
        self._databases = databases
        self._tables = tables
        self._all_names = [(database, name) for database in databases for name in TABLE_NAMES]
        self._columns = RandomColumns(rng, speller, is_mariadb)
        self._keys = RandomKeys(rng, speller, is_mariadb, tables)

    def statement(self):
        is_full = len(self._tables) >= MOST_TABLES
        weights = {
            self._create: 2 if is_full else 14,
            self._create_like: 0 if is_full else 2,
            self._create_select: 0 if is_full else 3,
            self._alter: 70,
            self._create_index: 4,
            self._drop_index: 2,
            self._rename: 4,
            self._drop: 8 if is_full else 3,
            self._truncate: 1.5,
            self._alter_database: 1.5,
        }
        if len(self._tables) < 2:
            weights = {self._create: 1}
        (make,) = self._rng.choices(list(weights), list(weights.values()))
        statement = self._mend_foreign_key() or make()
        statement.text = self._spell.finish(statement.text)
        return statement

    def _mend_foreign_key(self):
        """Drops a key that DDL without checks has cut from its parent.

        One that stays makes the servers refuse much, and crashes MariaDB at a RENAME COLUMN.
        """
        for table, definition in self._tables.items():
            for key in definition["foreign_keys"]:
                parent = self._tables.get(tuple(key["parent"]))
                is_sound = parent and _is_sound(key, definition, parent)
                if is_sound or self._rng.random() < (0.05 if parent else 0.7):
                    continue
                name = self._spell.table(table)
                if self._rng.random() < 0.3:
                    return Statement(f"DROP TABLE {name}", [table], emptied=[table])
                text = f"ALTER TABLE {name} DROP FOREIGN KEY {self._spell.name(key['name'])}"
                return Statement(text, [table], fates={})
        return None

    def _is_in_foreign_key(self, table):
        return any(
            table in (child, tuple(key["parent"]))
            for child, definition in self._tables.items()
            for key in definition["foreign_keys"]
        )

    def _existing(self):
        return self._rng.choice(list(self._tables))

    def _unused(self):
        unused = [table for table in self._all_names if table not in self._tables]
        return self._rng.choice(unused or self._all_names)

    def _start_create(self):
        """A statement up to the table's name."""
        rng = self._rng
        if self._keys.if_mariadb("OR REPLACE"):
            table = rng.choice(self._all_names)
            text = f"CREATE OR REPLACE TABLE {self._spell.table(table)}"
            return Statement(text, [table], emptied=[table])
        guard = "IF NOT EXISTS" if rng.random() < 0.15 else ""
        table = rng.choice(self._all_names) if guard else self._unused()
        return Statement(f"CREATE TABLE {guard} {self._spell.table(table)}", [table])

    def _options(self):
        count = self._rng.choice([0, 0, 1, 1, 2])
        makers = (self._rng, self._spell, self._columns, self._keys)
        return self._rng.choice([" ", ", "]).join(table_option(*makers) for _ in range(count))

    def _create(self):
        rng, keys = self._rng, self._keys
        names = rng.sample(COLUMN_NAMES[1:], rng.randint(3, 7))
        spare_names = [names.pop(), names.pop()]
        items, families = [], {}
        if has_id := rng.random() < 0.6:
            families["id"] = "integer"
            key = rng.choice(["PRIMARY KEY", "AUTO_INCREMENT PRIMARY KEY", "NOT NULL UNIQUE"])
            items.append(f"id {rng.choice(['INT', 'INT', 'BIGINT UNSIGNED'])} {key}")
        for name in names:
            family = self._columns.family()
            definition = self._columns.definition(name, family, list(families))
            items.append(f"{self._spell.name(name)} {definition}")
            families[name] = family
        constraints = [keys.index(families) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
        if not has_id and rng.random() < 0.5:
            constraints.append(keys.primary_key(families))
        if rng.random() < 0.08:
            constraints.append(keys.check(families))
        if (parents := keys.possible_parents()) and rng.random() < 0.35:
            parent, columns = rng.choice(parents)
            own = dict(zip(spare_names, columns, strict=False))
            items += [f"{self._spell.name(name)} {keys.type_like(own[name])}" for name in own]
            constraints += [
                keys.foreign_key(own, parent, columns) for _ in range(rng.choice([1, 1, 2]))
            ]
            if rng.random() < 0.3:
                constraints.append(keys.index(dict.fromkeys(own, "integer")))
        for constraint in constraints:
            items.insert(rng.choice([len(items), rng.randint(0, len(items))]), constraint)
        statement = self._start_create()
        statement.text += f" ({', '.join(items)}) {self._options()}"
        return statement

    def _create_like(self):
        statement, source = self._start_create(), self._existing()
        statement.text += self._rng.choice([" LIKE {}", " (LIKE {})"]).format(
            self._spell.table(source)
        )
        statement.tables.append(source)
        return statement

    def _create_select(self):
        rng = self._rng
        statement, source = self._start_create(), self._existing()
        names = [column["name"] for column in self._tables[source]["columns"]]
        selected = [
            self._spell.name(name) for name in rng.sample(names, rng.randint(1, len(names)))
        ]
        selected += rng.sample(
            ["1 + 1 AS two", "'abc' AS word", "1.50 AS price"], rng.randint(0, 2)
        )
        own = rng.choice(["", "", "(n INT AUTO_INCREMENT PRIMARY KEY)"])
        statement.text += (
            f" {own} {self._options()} {rng.choice(['', 'AS'])}"
            f" SELECT {rng.choice(['*', ', '.join(selected)])} FROM {self._spell.table(source)}"
        )
        statement.tables.append(source)
        statement.selects = True
        return statement

    def _alter(self):
        rng, table = self._rng, self._existing()
        alter = RandomAlter(rng, self._spell, self._columns, self._keys, self._tables[table])
        is_renamed = rng.random() < 0.05
        is_linked, is_mariadb = self._is_in_foreign_key(table), self._keys.is_mariadb
        # Among other clauses, a RENAME can crash MySQL if there are foreign keys, and MariaDB
        # leaves the old table behind if its name is not ASCII.
        is_risky = is_linked or (is_mariadb and not table[1].isascii())
        is_alone = is_renamed and (is_risky or rng.random() < 0.4)
        clauses = [] if is_alone else alter.clauses(may_add_foreign_key=not is_renamed)
        # Without the checks, an ALTER can leave MariaDB's foreign keys stale or lose them.
        statement = Statement("", [table], needs_checks=is_linked and is_mariadb, fates=alter.fates)
        if is_renamed:
            new = self._unused()
            clause = f"RENAME {rng.choice(['TO', 'AS', ''])} {self._spell.table(new)}"
            clauses.insert(rng.randint(0, len(clauses)), clause)
            statement.tables.append(new)
            statement.moves.append((table, new))
        guard, wait = (
            self._keys.if_mariadb("IF EXISTS", 0.05),
            self._keys.if_mariadb("WAIT 5", 0.03),
        )
        statement.text = (
            f"ALTER TABLE {guard} {self._spell.table(table)} {wait} {', '.join(clauses)}"
        )
        return statement

    def _create_index(self):
        table, keys = self._existing(), self._keys
        families = {column["name"]: family_of(column) for column in self._tables[table]["columns"]}
        kind, parts = keys.kind_and_parts(families)
        replace = keys.if_mariadb("OR REPLACE")
        guard = "" if replace else keys.if_mariadb("IF NOT EXISTS")
        start = f"CREATE {replace} {kind} INDEX {guard} {keys.index_name()}"
        return Statement(f"{start} ON {self._spell.table(table)} {parts}", [table], fates={})

    def _drop_index(self):
        table = self._existing()
        name = self._rng.choice(
            [index["name"] for index in self._tables[table]["indexes"]] or ["a"]
        )
        start = f"DROP INDEX {self._keys.if_mariadb('IF EXISTS')} {self._spell.name(name)}"
        return Statement(f"{start} ON {self._spell.table(table)}", [table], fates={})

    def _rename(self):
        (one, other), spare = self._rng.sample(list(self._tables), 2), self._unused()
        moves = [(one, spare), (other, one), (spare, other)][: self._rng.randint(1, 3)]
        pairs = [f"{self._spell.table(old)} TO {self._spell.table(new)}" for old, new in moves]
        start = (
            f"RENAME {self._rng.choice(['TABLE', 'TABLES'])} {self._keys.if_mariadb('IF EXISTS')}"
        )
        tables = list(dict.fromkeys(table for move in moves for table in move))
        return Statement(f"{start} {', '.join(pairs)}", tables, moves=moves)

    def _drop(self):
        rng = self._rng
        tables = [self._existing()]
        if rng.random() < 0.25:
            tables.append(rng.choice(self._all_names))
        names = ", ".join(map(self._spell.table, tables))
        text = (
            f"DROP TABLE {rng.choice(['', 'IF EXISTS'])} {names} {rng.choice(['', '', 'CASCADE'])}"
        )
        return Statement(text, tables, emptied=tables)

    def _truncate(self):
        table = self._existing()
        text = f"TRUNCATE {self._rng.choice(['', 'TABLE'])} {self._spell.table(table)}"
        return Statement(text, [table], emptied=[table])

    def _alter_database(self):
        rng = self._rng
        name = rng.choice(["", *map(self._spell.name, self._databases)])
        charset = (
            f"{rng.choice(['', 'DEFAULT'])} {self._columns.charset_clause(rng.choice(['', '=']))}"
        )
        return Statement(f"ALTER {rng.choice(['DATABASE', 'SCHEMA'])} {name} {charset}", [])
