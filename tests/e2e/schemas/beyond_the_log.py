"""Statements whose outcome depends on something that the log does not show."""

import re


def _has(statement, *words):
    return all(re.search(word, statement.text, re.IGNORECASE | re.DOTALL) for word in words)


def is_beyond_the_log(statement, settings, server, tables):
    # The server's own text for CREATE ... SELECT has `?` for any character that it cannot show.
    columns = [column for t in statement.tables for column in tables.get(t, {}).get("columns", [])]
    if statement.selects and any("?" in "".join(column.get("labels", [])) for column in columns):
        return True
    if server.is_mariadb:
        is_linked = any(
            table in statement.tables or tuple(key["parent"]) in statement.tables
            for table, definition in tables.items()
            for key in definition["foreign_keys"]
        )
        # InnoDB loses a foreign key if its index is replaced, and garbles it if columns swap names.
        replaces_index = _has(statement, "REPLACE", "INDEX") and not _has(statement, "TABLE")
        swaps_names = _has(statement, "ALTER.*(RENAME|CHANGE).*(RENAME|CHANGE)")
        if is_linked and (replaces_index or swaps_names):
            return True
        # Without checks, which of a foreign key's two names it takes depends on the algorithm.
        return "checks = 0" in settings and _has(statement, "ALTER.*CONSTRAINT.*FOREIGN")
    # MySQL logs its own text for CREATE ... SELECT, and for MyISAM with no sign of that.
    if statement.selects:
        return "NO_BACKSLASH_ESCAPES" in settings and _has(statement, "MyISAM")
    # Beside CONVERT TO, it may give a TEXT or a BLOB a size that is neither the old nor the new.
    may_outgrow = any(column.get("length", 0) > 16_000 for column in columns)
    is_resized = may_outgrow or _has(statement, "MODIFY|CHANGE", "TEXT|BLOB|LONG")
    return is_resized and _has(statement, "CONVERT")


def leaves_a_trace(refused):
    """A RENAME INDEX that fails still marks an implicit index as explicit, in the table cache."""
    return _has(refused, "RENAME", "INDEX|KEY")
