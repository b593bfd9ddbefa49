"""A table's definition as information_schema shows it, in the words of the program `definitions`.

It reads no DDL, so it shares no mistake with the program's parser.
"""

import re

from harness import quote_name

TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext")
BYTES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob")
INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint")
NUMBERS = (*INTEGERS, "decimal", "float", "double")
SHAPES = ("geometry", "point", "geometrycollection")

_WHERE = "WHERE table_schema = %(db)s AND table_name = %(table)s"
_RULES = {"CASCADE": "cascade", "SET NULL": "set_null"}
_QUOTED = re.compile(r"'((?:[^'\\]|''|\\.)*)'", re.DOTALL)
_ESCAPES = {"''": "'", "\\n": "\n", "\\r": "\r", "\\0": "\0", "\\Z": "\x1a"}


def read_table(server, table):
    """The definition of `table`, a (database, name), with its "key"; None if there is none."""

    def ask(query):
        return server.sql(query, {"db": table[0], "table": table[1]})

    found = ask(f"SELECT engine, table_collation FROM information_schema.tables {_WHERE}")
    if not found:
        return None
    engine, collation = found[0]
    columns, key = _columns(ask, server.is_mariadb)
    return {
        "engine": engine.lower(),
        "charset": collation.partition("_")[0],
        "columns": columns,
        "key": _in_key_order(server, table, key),
        "indexes": _indexes(ask),
        "foreign_keys": _foreign_keys(ask),
    }


def _in_key_order(server, table, names):
    if len(names) < 2:
        return names
    # Of several unique indexes the server promotes its first, and only SHOW has them in order.
    parts = server.sql(f"SHOW INDEX FROM {'.'.join(map(quote_name, table))}")
    ordered = dict.fromkeys(part[4] for part in parts)
    return [name for name in ordered if name in names]


def _stated(**members):
    return {name: value for name, value in members.items() if value}


def _unescape(text):
    return re.sub(r"''|\\.", lambda found: _ESCAPES.get(found[0], found[0][1]), text)


def _columns(ask, is_mariadb):
    rows = ask(
        "SELECT ordinal_position, column_name, data_type, column_type, character_set_name,"
        " is_nullable, column_default, extra, generation_expression, column_key"
        f" FROM information_schema.columns {_WHERE}"
    )
    json_columns = set()
    if is_mariadb and any(row[2] in TEXTS for row in rows):
        json_columns = _mariadb_json_columns(ask)
    columns, key = [], []
    for _, name, kind, spelled, charset, nullable, default, extra, generated, role in sorted(rows):
        default_kind, value = _mariadb_default(default) if is_mariadb else _default(default, extra)
        column = _stated(
            name=name,
            **_type(kind, spelled),
            is_json=kind in TEXTS and name in json_columns,
            charset=charset or (kind in ("enum", "set") and "binary"),
            not_null=nullable == "NO",
            default_kind=default_kind,
            default=value,
            generated=bool(generated),
            is_auto_increment="auto_increment" in extra,
        )
        columns.append(column)
        if role == "PRI":
            key.append(name)
    return columns, key


def _mariadb_json_columns(ask):
    checks = ask(
        "SELECT check_clause FROM information_schema.check_constraints"
        " WHERE constraint_schema = %(db)s AND table_name = %(table)s AND level = 'Column'"
    )
    found = (re.fullmatch(r"json_valid\(`(.*)`\)", clause) for (clause,) in checks)
    return {match[1].replace("``", "`") for match in found if match}


def _type(kind, spelled):
    if kind in ("enum", "set"):
        return {"type": kind, "labels": [_unescape(text) for text in _QUOTED.findall(spelled)]}
    members = {"type": kind.replace("geomcollection", "geometrycollection")}
    members["is_unsigned"] = "unsigned" in spelled
    sizes = [int(number) for number in re.findall(r"[(,](\d+)", spelled)]
    if kind in ("time", "datetime", "timestamp"):
        members |= zip(["scale"], sizes, strict=False)
    elif kind in ("char", "varchar", "binary", "varbinary", "bit", "decimal", "float", "double"):
        members |= zip(["length", "scale"], sizes, strict=False)
    return members


def _default(text, extra):
    if text is None:
        # After CREATE ... SELECT, MySQL does not show the expression that a TEXT or a BLOB has.
        return ("unshown" if "DEFAULT_GENERATED" in extra else None), None
    if re.fullmatch(r"CURRENT_TIMESTAMP(\(\d\))?", text):
        return "now", None
    return ("expression", None) if "DEFAULT_GENERATED" in extra else ("literal", text)


def _mariadb_default(text):
    if text in (None, "NULL"):
        return None, None
    if quoted := _QUOTED.fullmatch(text):
        return "literal", _unescape(quoted[1])
    if re.fullmatch(r"-?[\d.]+(e-?\d+)?|[bx]'\w*'", text):
        return "literal", text
    return ("now" if re.fullmatch(r"current_timestamp\(\d?\)", text) else "expression"), None


def _indexes(ask):
    rows = ask(
        "SELECT index_name, seq_in_index, non_unique, index_type, column_name, sub_part"
        f" FROM information_schema.statistics {_WHERE}"
    )
    indexes = {}
    for name, _, is_plain, method, column, prefix in sorted(rows):
        kind = None if int(is_plain) else "primary" if name == "PRIMARY" else "unique"
        if method in ("FULLTEXT", "SPATIAL"):
            kind = method.lower()
        index = indexes.setdefault(name, _stated(name=name, kind=kind) | {"parts": []})
        index["parts"].append(_stated(column=column, prefix=kind != "spatial" and prefix))
    return list(indexes.values())


def _foreign_keys(ask):
    parts = ask(
        "SELECT constraint_name, ordinal_position, column_name, referenced_table_schema,"
        " referenced_table_name, referenced_column_name FROM information_schema.key_column_usage"
        f" {_WHERE} AND referenced_table_name IS NOT NULL"
    )
    if not parts:
        return []
    keys = {}
    for name, on_delete, on_update in sorted(
        ask(
            "SELECT constraint_name, delete_rule, update_rule"
            " FROM information_schema.referential_constraints"
            " WHERE constraint_schema = %(db)s AND table_name = %(table)s"
        )
    ):
        rules = _stated(on_delete=_RULES.get(on_delete), on_update=_RULES.get(on_update))
        keys[name] = {"name": name, "columns": [], "parent_columns": [], **rules}
    for name, _, column, database, parent, parent_column in sorted(parts):
        keys[name]["parent"] = [database, parent]
        keys[name]["columns"].append(column)
        keys[name]["parent_columns"].append(parent_column)
    return list(keys.values())
