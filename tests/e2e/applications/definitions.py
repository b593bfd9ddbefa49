"""What a database's definitions and objects mean, by the server's catalog and not by tailrace."""

import re

from harness import quote_name

_HERE = "= DATABASE()"
_FACTS = {
    "database": f"""SELECT default_collation_name
        FROM information_schema.schemata WHERE schema_name {_HERE}""",
    # A copy is of InnoDB unless it is asked to keep the engines.
    "table": f"""SELECT table_name, table_type, REPLACE(engine, 'MyISAM', 'InnoDB'),
            table_collation, table_comment
        FROM information_schema.tables WHERE table_schema {_HERE}""",
    "index": f"""SELECT table_name, index_name, seq_in_index, column_name, non_unique + 0,
            sub_part, index_type, collation
        FROM information_schema.statistics WHERE table_schema {_HERE}""",
    "foreign key": f"""SELECT table_name, constraint_name, ordinal_position, column_name,
            referenced_table_schema, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage
        WHERE table_schema {_HERE} AND referenced_table_name IS NOT NULL""",
    # InnoDB makes no difference between these two rules.
    "rule": f"""SELECT table_name, constraint_name, REPLACE(update_rule, 'NO ACTION', 'RESTRICT'),
            REPLACE(delete_rule, 'NO ACTION', 'RESTRICT')
        FROM information_schema.referential_constraints WHERE constraint_schema {_HERE}""",
    # MySQL has no such mode, as it always behaves so.
    "trigger": f"""SELECT trigger_name, event_object_table, action_timing, event_manipulation,
            action_order, action_statement, definer, REPLACE(sql_mode, 'NO_AUTO_CREATE_USER,', '')
        FROM information_schema.triggers WHERE trigger_schema {_HERE}""",
    "routine": f"""SELECT routine_name, routine_type, routine_definition, definer
        FROM information_schema.routines WHERE routine_schema {_HERE}""",
    "event": f"""SELECT event_name, event_definition, status, definer
        FROM information_schema.events WHERE event_schema {_HERE}""",
}


def assert_same_definitions(source, target):
    is_across = source.server.flavor != target.server.flavor
    ours, theirs = (_facts(db, is_across) for db in (source, target))
    lost, gained = (sorted(map(repr, facts)) for facts in (ours - theirs, theirs - ours))
    assert ours == theirs, "\n".join(["only the source has:", *lost, "the target:", *gained])
    counters = _counters(target)
    for table, next_id in _counters(source).items():
        assert counters.get(table, 1) >= next_id, f"{table} would give out an id again"


def _facts(db, is_across):
    facts = {(what, *row) for what, query in _FACTS.items() for row in db.sql(query)}
    checks = _checks(db)
    defaults = _defaults(db)
    for table, column, position, kind, collation, extra, *rest in db.sql(
        "SELECT table_name, column_name, ordinal_position, column_type, collation_name, extra,"
        " is_nullable, column_comment, COALESCE(generation_expression, '')"
        f" FROM information_schema.columns WHERE table_schema {_HERE}"
    ):
        stored_as = (kind, collation)
        if is_across:
            # This check is all that MariaDB's JSON is.
            is_json = (table, f"json_valid{column}") in checks
            checks.discard((table, f"json_valid{column}"))
            stored_as = ("json", None) if is_json else _in_mysql(kind, collation)
        behaviour = re.sub(r"default_generated ?|\(\)", "", extra.lower())
        default = defaults.get((table, column), "none")
        facts.add(("column", table, column, position, *stored_as, behaviour, default, *rest))
    return facts | {("check", *check) for check in checks}


def _in_mysql(kind, collation):
    if kind in ("uuid", "char(32)"):  # Only Django's tables have them.
        return "char(32)", None
    return re.sub(r"int\(\d+\)", "int", kind), None if collation == "binary" else collation


def _checks(db):
    """The servers name them differently, and set brackets differently."""
    same_table = "AND c.table_name = t.table_name" if db.server.is_mariadb else ""
    rows = db.sql(
        "SELECT t.table_name, c.check_clause FROM information_schema.table_constraints t"
        " JOIN information_schema.check_constraints c ON c.constraint_schema = t.constraint_schema"
        f" AND c.constraint_name = t.constraint_name {same_table}"
        f" WHERE t.constraint_schema {_HERE} AND c.constraint_schema {_HERE}"
    )
    return {(table, re.sub(r"[`() ]", "", clause)) for table, clause in rows}


def _defaults(db):
    """The bytes that a new row gets. The catalogs spell defaults in too many ways to compare."""
    no_default = "NULL" if db.server.is_mariadb else None
    columns = {}
    for table, column, default in db.sql(
        "SELECT table_name, column_name, column_default FROM information_schema.columns"
        f" WHERE table_schema {_HERE} AND column_default IS NOT NULL"
    ):
        if default != no_default:
            columns.setdefault(table, []).append(column)
    defaults = {}
    with db.server.session(db.name, use_unicode=False, conv={}) as session:
        session.sql("SET sql_mode = '', timestamp = 1e9, time_zone = '+00:00', sql_log_bin = 0")
        for table, names in columns.items():
            [row] = session.sql(f"""
                DROP TEMPORARY TABLE IF EXISTS probe;
                CREATE TEMPORARY TABLE probe
                    SELECT {", ".join(map(quote_name, names))} FROM {quote_name(table)} LIMIT 0;
                INSERT INTO probe () VALUES ();
                SELECT * FROM probe""")
            defaults |= {(table, name): value for name, value in zip(names, row, strict=True)}
    return defaults


def _counters(db):
    if not db.server.is_mariadb:
        db.sql("SET information_schema_stats_expiry = 0")
    return dict(
        db.sql(
            "SELECT table_name, auto_increment FROM information_schema.tables"
            f" WHERE table_schema {_HERE} AND auto_increment IS NOT NULL"
        )
    )
