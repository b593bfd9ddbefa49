"""A session's settings, and the many ways to spell one statement under them."""

import re

_MODES = ("ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "REAL_AS_FLOAT", "PIPES_AS_CONCAT")
_RESERVED = ("key", "order", "primary", "index")
_BLANKS = ("\n", "\t ", " /* DROP a, ' */ ", "/**/", " -- it's `x\n", ' # ADD "b\n')
# No server runs these.
_SKIPPED = (" /*!99999 DROP COLUMN a, */ ", " /*M!999999 UNSIGNED */ ")


class Speller:
    """Names and strings stand in a draft as placeholders, so finish() can respell all the rest."""

    def __init__(self, rng, is_mariadb):
        self._rng = rng
        self._is_mariadb = is_mariadb
        self._pieces = []
        self.modes = []
        self.charset = "utf8mb4"
        self.database = None

    def choose_settings(self, databases):
        """Returns the statements that put the session under new settings."""
        rng = self._rng
        self.modes = [mode for mode in _MODES if rng.random() < 0.2]
        if rng.random() < 0.5:
            self.modes.append("STRICT_ALL_TABLES")
        self.charset = "latin1" if rng.random() < 0.2 else "utf8mb4"
        self.database = rng.choice(databases)
        return (
            f"USE {self.database}; SET NAMES {self.charset}, sql_mode = '{','.join(self.modes)}',"
            f" explicit_defaults_for_timestamp = {int(rng.random() < 0.7)},"
            f" foreign_key_checks = {int(rng.random() < 0.5)}"
        )

    def encode(self, statement):
        return statement.encode("cp1252" if self.charset == "latin1" else "utf-8", "replace")

    def name(self, name):
        can_be_bare = re.fullmatch(r"\d?[^\W\d]\w*", name) and name.lower() not in _RESERVED
        if can_be_bare and self._rng.random() < 0.6:
            return self._keep(name)
        mark = '"' if "ANSI_QUOTES" in self.modes and self._rng.random() < 0.6 else "`"
        return self._keep(mark + name.replace(mark, mark * 2) + mark)

    def column(self, name):
        """A mention of a column that exists, whose letter case does not matter."""
        return self.name(name.swapcase() if self._rng.random() < 0.05 else name)

    def table(self, table):
        if table[0] == self.database and self._rng.random() < 0.7:
            return self.name(table[1])
        return f"{self.name(table[0])}.{self.name(table[1])}"

    def string(self, text):
        rng = self._rng
        mark = '"' if "ANSI_QUOTES" not in self.modes and rng.random() < 0.2 else "'"
        escaped_mark = mark * 2
        if "NO_BACKSLASH_ESCAPES" not in self.modes:
            text = text.replace("\\", "\\\\").replace("\n", rng.choice(["\n", "\\n"]))
            escaped_mark = rng.choice([mark * 2, "\\" + mark])
        return self._keep(mark + text.replace(mark, escaped_mark) + mark)

    def sometimes_versioned(self, draft):
        """Now and then, puts `draft` into a versioned comment that the server runs."""
        if self._rng.random() > 0.04:
            return draft
        openings = ["/*!", "/*!50100", "/*M!100100" if self._is_mariadb else "/*!80000"]
        text = self._fill(draft)
        return draft if "*/" in text else self._keep(f"{self._rng.choice(openings)} {text} */")

    def finish(self, draft):
        rng = self._rng
        draft = " ".join(draft.split())
        if rng.random() < 0.2:
            draft = draft.lower()
        if rng.random() < 0.15:
            blanks = [*_BLANKS, *_SKIPPED, *[" "] * 40]
            draft = re.sub(" ", lambda _: rng.choice(blanks), f" {draft}")
        statement = self._fill(draft)
        self._pieces.clear()
        return statement

    def _keep(self, piece):
        self._pieces.append(piece)
        return f"\x01{len(self._pieces) - 1}\x02"

    def _fill(self, draft):
        return re.sub("\x01(\\d+)\x02", lambda found: self._pieces[int(found[1])], draft)
