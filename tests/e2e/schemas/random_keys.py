"""Random indexes, foreign keys and checks, as CREATE TABLE and ALTER TABLE declare them."""

from schemas.random_columns import family_of

# Some are the names that a server would make up, so that it must choose others.
INDEX_NAMES = ("i1", "i2", "i3", "i4", "a", "a_2", "b", "id", "Ix é", "index")
CHECK_NAMES = ("k1", "k2", "k3")

_RULES = ("CASCADE", "CASCADE", "SET NULL", "RESTRICT", "NO ACTION")
_UNINDEXED = ("json", "shape")


class RandomKeys:
    """`families` maps the name of each column that a key may use to its family of types."""

    def __init__(self, rng, speller, is_mariadb, tables):
        self._rng = rng
        self._spell = speller
        self.is_mariadb = is_mariadb
        self._tables = tables

    def if_mariadb(self, words, chance=0.15):
        return words if self.is_mariadb and self._rng.random() < chance else ""

    def index_name(self):
        return self._spell.name(self._rng.choice(INDEX_NAMES))

    def primary_key(self, families):
        using = self._rng.choice(["", "", "", "USING BTREE"])
        return f"{self._constraint(0.15)} PRIMARY KEY {using} {self.parts(families)}"

    def index(self, families, guard=""):
        rng = self._rng
        name = f"{guard} {self.index_name() if rng.random() < 0.5 else ''}"
        kind, parts = self.kind_and_parts(families)
        word = rng.choice(["KEY", "INDEX", ""] if kind else ["KEY", "INDEX"])
        constraint = self._constraint(0.3) if kind == "UNIQUE" else ""
        return f"{constraint} {kind} {word} {name} {parts}"

    def kind_and_parts(self, families):
        rng = self._rng
        name = rng.choice(list(families))
        if families[name] == "shape":
            return "SPATIAL", f"({self._spell.column(name)})"
        # Rare, since InnoDB makes a dozen hidden tables for one.
        if families[name] in ("string", "text") and rng.random() < 0.06:
            return "FULLTEXT", f"({self._spell.column(name)})"
        options = [""] * 12 + ["USING BTREE", "USING HASH", f"COMMENT {self._spell.string('k, (')}"]
        parts = self.parts(families, may_compute=not self.is_mariadb)
        return rng.choice(["", "UNIQUE"]), f"{parts} {rng.choice(options)}"

    def parts(self, families, may_compute=False):
        rng = self._rng
        names = [name for name in families if families[name] not in _UNINDEXED] or list(families)
        parts = []
        for name in rng.sample(names, min(len(names), rng.choice([1, 1, 1, 2, 2, 3]))):
            part = self._spell.column(name)
            chance = {"text": 0.9, "blob": 0.9, "string": 0.3, "binary": 0.3}.get(families[name], 0)
            if may_compute and rng.random() < 0.04:
                part = f"(({part} IS NULL) + 1)"
            elif rng.random() < chance:
                part += f"({rng.choice([2, 4, 10, 20])})"
            parts.append(part + rng.choice([""] * 8 + [" ASC", " DESC"]))
        return f"({', '.join(parts)})"

    def check(self, families):
        column = self._spell.column(self._rng.choice(list(families)))
        # Names of their own: checks are not kept, so one with a key's name cannot be told from it.
        name = self._rng.choice(["", f"CONSTRAINT {self._rng.choice(CHECK_NAMES)}"])
        return f"{name} CHECK ({column} IS NULL OR ({column} IS NOT NULL))"

    def possible_parents(self):
        """Each table with the leading columns of one of its indexes, if those are integers."""
        found = []
        for table, definition in self._tables.items():
            # MariaDB garbles a parent's name that is not ASCII, unless it is sent as UTF-8.
            is_garbled = self.is_mariadb and self._spell.charset == "latin1"
            if definition["engine"] != "innodb" or (is_garbled and not table[1].isascii()):
                continue
            columns = {column["name"]: column for column in definition["columns"]}
            if is_garbled:
                columns = {name: columns[name] for name in columns if name.isascii()}
            for index in definition["indexes"]:
                parts = [columns.get(part.get("column")) for part in index["parts"][:2]]
                # MySQL 8.4 and later want a whole unique key.
                is_whole = index.get("kind") and len(index["parts"]) <= 2
                if not is_whole and self._rng.random() < 0.8:
                    continue
                if all(part and family_of(part) == "integer" for part in parts):
                    found.append((table, parts))
        return found

    def type_like(self, column):
        return column["type"].upper() + (" UNSIGNED" if column.get("is_unsigned") else "")

    def foreign_key(self, names, parent, parent_columns, guard=""):
        index = self.index_name() if self._rng.random() < 0.2 else ""
        columns = ", ".join(map(self._spell.column, names))
        references = self.references(parent, parent_columns)
        return f"{self._constraint(0.5)} FOREIGN KEY {guard} {index} ({columns}) {references}"

    def references(self, parent, columns):
        rng = self._rng
        rules = [
            f"ON {on} {rng.choice(_RULES)}" for on in ("DELETE", "UPDATE") if rng.random() < 0.5
        ]
        rng.shuffle(rules)
        names = ", ".join(self._spell.column(column["name"]) for column in columns)
        return f"REFERENCES {self._spell.table(parent)} ({names}) {' '.join(rules)}"

    def _constraint(self, chance):
        rng = self._rng
        if rng.random() > chance:
            return ""
        names = [f"c{rng.randrange(12)}"] * 4 + [
            rng.choice(INDEX_NAMES),
            f"t1_ibfk_{rng.randint(1, 5)}",
        ]
        return "CONSTRAINT " + (self._spell.name(rng.choice(names)) if rng.random() < 0.9 else "")
