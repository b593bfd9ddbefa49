"""Tables' definitions, in a form that is equal for a table and a faithful copy of it."""

import re

from harness import quote_name

_QUERIES = {
    "columns": "SELECT column_name, data_type, is_nullable, collation_name, numeric_scale,"
    " IF(data_type LIKE '%%char', character_maximum_length, 0), extra LIKE '%%auto_increment%%'"
    " FROM information_schema.columns WHERE table_schema = %s AND table_name = %s"
    " ORDER BY ordinal_position",
    "indexes": "SELECT index_name, non_unique, column_name FROM information_schema.statistics"
    " WHERE table_schema = %s AND table_name = %s ORDER BY BINARY index_name, seq_in_index",
    "keys": "SELECT constraint_name, r.referenced_table_name, column_name, referenced_column_name,"
    " REPLACE(update_rule, 'NO ACTION', 'RESTRICT'), REPLACE(delete_rule, 'NO ACTION', 'RESTRICT')"
    " FROM information_schema.referential_constraints r"
    " JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name)"
    " WHERE table_schema = %s AND k.table_name = %s AND referenced_column_name IS NOT NULL"
    " ORDER BY BINARY constraint_name, ordinal_position",
}


def _as_shown(db, table):
    text = db.sql(f"SHOW CREATE TABLE {quote_name(table)}")[0][1]
    text = re.sub(r" AUTO_INCREMENT=\d+| DEFAULT NULL| CHARACTER SET \w+(?= COLLATE)", "", text)
    text = re.sub(r"ENGINE=(MyISAM|Aria|MEMORY)", "ENGINE=InnoDB", text)
    lines = [line.rstrip(",") for line in text.splitlines()]
    # A column's collation may be shown or not, where it is its table's.
    lines = [line.replace(f" COLLATE {_collation(text)}", "") for line in lines]
    return sorted(lines, key=lambda line: "" if line.startswith("  `") else line)


def _collation(text):
    return ["unshown", *re.findall(r"COLLATE=(\w+)", text)][-1]


def _as_listed(db, table):
    listed = {name: db.server.sql(query, [db.name, table]) for name, query in _QUERIES.items()}
    return {
        name: [[str(value).replace("uca1400_nopad", "0900") for value in row] for row in rows]
        for name, rows in listed.items()
    }


def assert_same_shapes(move, tables=None):
    is_alike = move.source.server.kind == move.target.server.kind
    shape = _as_shown if is_alike else _as_listed
    if tables is None:
        tables = move.source_tables()
        assert sorted(row[0] for row in move.target.sql("SHOW TABLES")) == sorted(tables)
    for table in tables:
        ours, theirs = shape(move.source, table), shape(move.target, table)
        assert ours == theirs, f"{table} is\n{ours}\nand its copy\n{theirs}"
