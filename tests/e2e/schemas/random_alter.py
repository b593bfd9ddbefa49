"""The clauses of one random ALTER TABLE."""

from schemas.random_columns import family_of
from schemas.random_keys import CHECK_NAMES

# Some need quotes, and some are keywords that need none.
COLUMN_NAMES = ("id", "a", "b", "c", "d", "e", "Mixed", "key", "x y", "é", 'q`"t', "1st")
COLUMN_NAMES += ("comment", "first", "after", "text", "primary")
MOST_COLUMNS = 8


class RandomAlter:
    """Makes clauses for a table of that `definition`, and notes what they do to its columns."""

    def __init__(self, rng, speller, columns, keys, definition):
        self._rng = rng
        self._spell = speller
        self._columns = columns
        self._keys = keys
        self._old = definition
        self._untouched = {column["name"]: column for column in definition["columns"]}
        # Of the columns as they will be.
        self._families = {name: family_of(column) for name, column in self._untouched.items()}
        # The new name of each column that changes it, and None for each that is dropped.
        self.fates = {}

    def clauses(self, may_add_foreign_key):
        is_wide = len(self._families) >= MOST_COLUMNS
        weights = {
            self._add_column: 2 if is_wide else 14,
            self._add_list: 0 if is_wide else 2,
            self._drop_column: 20 if is_wide else 6,
            self._modify: 12,
            self._change: 7,
            self._rename_column: 5,
            self._swap: 2,
            self._replace_column: 1.5,
            self._alter_column: 5,
            self._add_index: 9 if len(self._old["indexes"]) < 6 else 1,
            self._drop_index: 5,
            self._rename_index: 3,
            self._primary_key: 4,
            self._add_foreign_key: 7 if may_add_foreign_key else 0,
            self._drop_foreign_key: 5,
            self._add_check: 1.5,
            self._drop_check: 1,
            self._convert: 2.5,
            self._option: 5,
        }
        count = self._rng.choice([1, 1, 1, 2, 2, 3, 4])
        clauses = []
        while len(clauses) < count:
            (make,) = self._rng.choices(list(weights), list(weights.values()))
            clauses += make() or []
        return clauses

    def _column_word(self):
        return self._rng.choice(["", "COLUMN"])

    def _take(self):
        """An old column that no other clause names, if there is one."""
        names = list(self._untouched)
        return self._untouched.pop(self._rng.choice(names)) if names else None

    def _new_name(self):
        taken = {name.lower() for name in self._families}
        return self._rng.choice([n for n in COLUMN_NAMES if n.lower() not in taken] or ["z"])

    def _place(self, name):
        rng = self._rng
        others = [other for other in self._families if other != name]
        if rng.random() < 0.6 or not others:
            return ""
        return "FIRST" if rng.random() < 0.3 else f"AFTER {self._spell.column(rng.choice(others))}"

    def _declare(self, name, family):
        sources = [other for other in self._families if other != name]
        self._families[name] = family
        return f"{self._spell.name(name)} {self._columns.definition(name, family, sources)}"

    def _add_column(self):
        guard = self._keys.if_mariadb("IF NOT EXISTS")
        name = self._rng.choice(COLUMN_NAMES) if guard else self._new_name()
        declared = self._declare(name, self._columns.family())
        return [f"ADD {self._column_word()} {guard} {declared} {self._place(name)}"]

    def _add_list(self):
        items = [self._declare(self._new_name(), self._columns.family()) for _ in range(2)]
        if self._rng.random() < 0.3:
            items.append(self._keys.index(self._families))
        return [f"ADD {self._column_word()} ({', '.join(items)})"]

    def _drop_column(self):
        guard = self._keys.if_mariadb("IF EXISTS")
        if guard and self._rng.random() < 0.5:
            return [f"DROP {self._column_word()} {guard} missing"]
        if len(self._families) < 2 or not (column := self._take()):
            return None
        name = column["name"]
        self.fates[name] = None
        del self._families[name]
        return [f"DROP {self._column_word()} {guard} {self._spell.column(name)}"]

    def _replace_column(self):
        if not (column := self._take()):
            return None
        name = column["name"]
        self.fates[name] = None
        added = f"ADD COLUMN {self._declare(name, self._columns.family())}"
        return self._rng.sample([added, f"DROP COLUMN {self._spell.column(name)}"], 2)

    def _redeclare(self, column, name):
        del self._families[column["name"]]
        self.fates[column["name"]] = name
        family = family_of(column) if self._rng.random() < 0.7 else self._columns.family()
        return f"{self._declare(name, family)} {self._place(name)}"

    def _modify(self):
        guard = self._keys.if_mariadb("IF EXISTS")
        if guard and self._rng.random() < 0.3:
            return [f"MODIFY {guard} missing INT UNIQUE FIRST"]
        if not (column := self._take()):
            return None
        return [f"MODIFY {self._column_word()} {guard} {self._redeclare(column, column['name'])}"]

    def _change(self):
        if not (column := self._take()):
            return None
        old = column["name"]
        new = self._rng.choice([self._new_name(), self._new_name(), old, old.swapcase()])
        start = f"CHANGE {self._column_word()} {self._keys.if_mariadb('IF EXISTS')}"
        return [f"{start} {self._spell.column(old)} {self._redeclare(column, new)}"]

    def _renaming(self, old, new):
        self.fates[old] = new
        guard = self._keys.if_mariadb("IF EXISTS")
        return f"RENAME COLUMN {guard} {self._spell.column(old)} TO {self._spell.name(new)}"

    def _rename_column(self):
        if not (column := self._take()):
            return None
        new = self._new_name()
        self._families[new] = self._families.pop(column["name"])
        return [self._renaming(column["name"], new)]

    def _swap(self):
        if len(self._untouched) < 2:
            return None
        one, other = self._take()["name"], self._take()["name"]
        families = self._families
        families[one], families[other] = families[other], families[one]
        if self._rng.random() < 0.5:
            return [self._renaming(one, other), self._renaming(other, one)]
        self.fates |= {one: other, other: one}
        return [
            f"CHANGE {self._spell.column(old)} {self._declare(new, families[new])}"
            for old, new in ((one, other), (other, one))
        ]

    def _alter_column(self):
        if not (column := self._take()):
            return None
        digits = f"({column['scale']})" if "scale" in column else ""
        default = self._columns.default(family_of(column), column.get("labels"), digits)
        action = self._rng.choice([f"SET DEFAULT {default}"] * 2 + ["DROP DEFAULT"])
        if not self._keys.is_mariadb and self._rng.random() < 0.15:
            action = self._rng.choice(["SET INVISIBLE", "SET VISIBLE"])
        return [f"ALTER {self._column_word()} {self._spell.column(column['name'])} {action}"]

    def _add_index(self):
        return [f"ADD {self._keys.index(self._families, self._keys.if_mariadb('IF NOT EXISTS'))}"]

    def _old_index(self):
        names = [index["name"] for index in self._old["indexes"] if index["name"] != "PRIMARY"]
        return names and self._spell.column(self._rng.choice(names))

    def _constraint_or(self, word):
        # MariaDB's DROP CONSTRAINT silently keeps a foreign key if the ALTER copies the table.
        return word if self._keys.is_mariadb and self._old["foreign_keys"] else "CONSTRAINT"

    def _drop_index(self):
        guard = self._keys.if_mariadb("IF EXISTS")
        name = self._keys.index_name() if guard else self._old_index()
        word = self._rng.choice(["INDEX", "INDEX", "KEY", self._constraint_or("KEY")])
        return name and [f"DROP {word} {guard} {name}"]

    def _rename_index(self):
        name, word = self._old_index(), self._rng.choice(["INDEX", "KEY"])
        return name and [f"RENAME {word} {name} TO {self._keys.index_name()}"]

    def _primary_key(self):
        added = f"ADD {self._keys.primary_key(self._families)}"
        if all(index["name"] != "PRIMARY" for index in self._old["indexes"]):
            return [added]
        return self._rng.choice([["DROP PRIMARY KEY"], ["DROP PRIMARY KEY", added]])

    def _add_foreign_key(self):
        if not (parents := self._keys.possible_parents()):
            return None
        parent, parent_columns = self._rng.choice(parents)
        clauses, names = [], []
        for column in parent_columns:
            spelled = self._keys.type_like(column)
            fitting = [
                name
                for name, own in self._untouched.items()
                if self._keys.type_like(own) == spelled and name not in names
            ]
            names.append(self._rng.choice(fitting) if fitting else self._new_name())
            if not fitting:
                self._families[names[-1]] = "integer"
                clauses.append(f"ADD COLUMN {self._spell.name(names[-1])} {spelled}")
        if len(clauses) == len(names) == 1 and self._rng.random() < 0.3:
            return [f"{clauses[0]} {self._keys.references(parent, parent_columns)}"]
        guard = self._keys.if_mariadb("IF NOT EXISTS")
        return [*clauses, f"ADD {self._keys.foreign_key(names, parent, parent_columns, guard)}"]

    def _drop_foreign_key(self):
        if not self._old["foreign_keys"]:
            return None
        name = self._spell.name(self._rng.choice(self._old["foreign_keys"])["name"])
        word = self._rng.choice(["FOREIGN KEY", self._constraint_or("FOREIGN KEY")])
        return [f"DROP {word} {self._keys.if_mariadb('IF EXISTS')} {name}"]

    def _add_check(self):
        return [f"ADD {self._keys.check(self._families)}"]

    def _drop_check(self):
        word = "CONSTRAINT" if self._keys.is_mariadb else self._rng.choice(["CONSTRAINT", "CHECK"])
        return [f"DROP {word} {self._rng.choice(CHECK_NAMES)}"]

    def _convert(self):
        charset = self._columns.charset()
        # The servers keep the bytes of labels, which garbles all but ASCII in narrow charsets.
        for column in self._old["columns"]:
            is_wide = {charset, column.get("charset")} & {"utf16", "ucs2"}
            if "labels" in column and (is_wide or not "".join(column["labels"]).isascii()):
                return None
        collate = f"COLLATE {self._columns.collation(charset)}" if self._rng.random() < 0.3 else ""
        word = self._rng.choice(["CHARACTER SET", "CHARSET"])
        return [f"CONVERT TO {word} {charset} {collate}"]

    def _option(self):
        others = ["FORCE", "ALGORITHM = COPY", "ALGORITHM INPLACE", "LOCK = SHARED", "ENABLE KEYS"]
        if self._rng.random() < 0.3:
            return [self._rng.choice(others)]
        return [table_option(self._rng, self._spell, self._columns, self._keys)]


def table_option(rng, speller, columns, keys):
    equals = rng.choice(["=", ""])
    engine = rng.choice(["InnoDB", "innodb", "'InnoDB'", "MyISAM", keys.if_mariadb("Aria", 1)])
    charset = f"{rng.choice(['DEFAULT', ''])} {columns.charset_clause(equals)}"
    options = [
        *[charset] * 4,
        *[f"ENGINE {equals} {engine or 'InnoDB'}"] * 2,
        f"COMMENT {equals} {speller.string('ENGINE=x, CHARSET ascii')}",
        rng.choice(["AUTO_INCREMENT = 50", "ROW_FORMAT = DYNAMIC", "STATS_PERSISTENT = 0"]),
    ]
    return speller.sometimes_versioned(rng.choice(options))
