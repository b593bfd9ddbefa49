"""Statements whose outcome depends on something that the log does not show."""

import re


def _has(statement, *words):
    return all(re.search(word, statement.text, re.IGNORECASE | re.DOTALL) for word in words)


def _upsets_foreign_keys(statement, settings, tables):
    """MariaDB's InnoDB keeps foreign keys by itself, and often not as the statement says."""
    is_linked = any(
        table in statement.tables or tuple(key["parent"]) in statement.tables
        for table, definition in tables.items()
        for key in definition["foreign_keys"]
    )
    # It hides or loses a key that does not fit its parent, which only unchecked DDL leaves behind.
    if "checks = 0" in settings and (is_linked or _has(statement, "REFERENCES")):
        return True
    # It may lose a key if an index goes, and garbles it if columns swap names.
    loses_index = _has(statement, r"REPLACE(?!.*TABLE).*INDEX|DROP(?!.*FOREIGN).*\b(KEY|INDEX)")
    if is_linked and (loses_index or _has(statement, "ALTER.*(RENAME|CHANGE).*(RENAME|CHANGE)")):
        return True
    # It loses the keys of a table that a failed DROP keeps, and misnumbers those of a wide name.
    if is_linked and _has(statement, "DROP.*TABLE.*,|ALTER.*ä.*REFERENCES"):
        return True
    # When it copies the table, it parses a DROP by itself, and numbers new keys otherwise.
    return _has(statement, "DROP.*FOREIGN", r'REFERENCES|["ä#]|/\*|--')


def is_beyond_the_log(statement, settings, server, tables):
    # The server's own text for CREATE ... SELECT has `?` for any character that it cannot show.
    columns = [column for t in statement.tables for column in tables.get(t, {}).get("columns", [])]
    if statement.selects and any("?" in "".join(column.get("labels", [])) for column in columns):
        return True
    if server.is_mariadb:
        # A column that is dropped and added again inherits a prefix, by no rule for these types.
        is_replaced = _has(
            statement, "ALTER.*DROP", "ALTER.*ADD", "GEOM|POLYGON|LINESTRING|TINY[TB]"
        )
        return is_replaced or _upsets_foreign_keys(statement, settings, tables)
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


def logs_stored_rows(definition, server):
    """MariaDB logs a generated column computed anew, though an ALTER may have left it stale."""
    return not server.is_mariadb or not any("generated" in c for c in definition["columns"])
