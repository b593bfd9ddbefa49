"""Every type arrives exact, by a scan and by the log, and `verify` sees one wrong bit in each."""

import re

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, differences, only_if_long
from harness import quote_name
from random_sql import Workload, run_allowing_conflicts
from tail.test_cases import CASES

_CHANGES_A_TABLE = re.compile(r"^\s*(ALTER|DROP|RENAME|CREATE OR REPLACE)\b", re.I | re.M)
_LACKING = "on the target yourself"


def copyable(db):
    rows = db.server.sql(
        "SELECT DISTINCT table_name FROM information_schema.tables"
        " JOIN information_schema.columns USING (table_schema, table_name) WHERE table_schema = %s"
        " AND table_type = 'BASE TABLE' AND engine = 'InnoDB' AND column_key = 'PRI'",
        [db.name],
    )
    return [name for (name,) in rows]


def accepted(move):
    """Copies the tables that the target can have, and returns their names."""
    tables = copyable(move.source)
    while tables:
        process = move.copy("--leave", "triggers", tables=map(quote_name, tables), expect=None)
        if process.returncode == 0:
            break
        refused = max((t for t in tables if f".{t} cannot be" in process.stderr), default=None)
        assert refused, process
        assert move.source.server is not move.target.server, process
        assert _LACKING in process.stderr, process
        tables.remove(refused)
    return tables


def assert_arrives_both_ways(move, statements, run):
    cursor = move.source.server.coordinate()
    for statement in statements:
        run(statement)
    tables = accepted(move)
    move.assert_equal(tables)
    if not tables or any(map(_CHANGES_A_TABLE.search, statements)):
        return tables
    for table in tables:
        move.target.sql(f"SET foreign_key_checks = 0; TRUNCATE {quote_name(table)}")
    move.feed(tables=", ".join(map(quote_name, tables)), options=f"WITH cursor = '{cursor}'")
    move.assert_equal(tables)
    return tables


def _marks(case, route):
    """By default each case takes one route, and they take turns."""
    routes = _routes(case)
    return [] if route == routes[CASES.index(case) % len(routes)] else [pytest.mark.long]


def _routes(case):
    routes = [route for route in ALIKE + ACROSS if route[0] in case.kinds]
    return routes or [(case.kinds[-1],) * 2]


@pytest.mark.parametrize(
    ("case", "kind", "to_kind"),
    [
        pytest.param(
            case, *route, id=f"{case.name}-{route[0]}-to-{route[1]}", marks=_marks(case, route)
        )
        for case in CASES
        for route in _routes(case)
    ],
)
def test_each_case_arrives_equal(case, move, set_global):
    set_global(**case.globals)
    tables = assert_arrives_both_ways(move, case.statements, move.source.sql)
    assert tables == copyable(move.source) or move.source.server is not move.target.server


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_random_tables_arrive_equal(seed, move):
    workload = Workload(f"copy {seed}", move.source.server)
    statements = [*workload.set_up(), *workload.transactions(30)]
    assert assert_arrives_both_ways(
        move, statements, lambda statement: run_allowing_conflicts(move.source, statement)
    )


# Each type, a value, and the value with one bit of what is stored changed.
BITS = [
    ("TINYINT", "2", "3"),
    ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551614"),
    ("DECIMAL(40, 20)", "1.00000000000000000002", "1.00000000000000000003"),
    ("FLOAT", "1", "1.00000011920928955"),
    ("DOUBLE", "1", "1.0000000000000002e0"),
    ("BIT(64)", "2", "3"),
    ("YEAR", "2000", "2001"),
    ("DATE", "'2024-01-02'", "'2024-01-03'"),
    ("TIME(6)", "'-01:00:00.000002'", "'-01:00:00.000003'"),
    ("DATETIME(6)", "'2024-01-02 00:00:00.000002'", "'2024-01-02 00:00:00.000003'"),
    ("TIMESTAMP(6) NULL", "'2024-01-02 00:00:00.000002'", "'2024-01-02 00:00:00.000003'"),
    ("CHAR(3)", "'a'", "'A'"),
    ("VARCHAR(9) CHARACTER SET latin1", "'é'", "'É'"),
    ("TEXT", "CONCAT(REPEAT('x', 9999), 'b')", "CONCAT(REPEAT('x', 9999), 'c')"),
    ("BINARY(4)", "X'01'", "X'01000001'"),
    ("BLOB", "X'ff00'", "X'ff80'"),
    ("ENUM('a', 'b', 'c')", "'b'", "'c'"),
    ("SET('a', 'b')", "'b'", "'a,b'"),
    ("JSON", """'{"a": [2]}'""", """'{"a": [3]}'"""),
    ("GEOMETRY", "POINT(1, 1)", "POINT(1, 1.0000000000000002e0)"),
    ("VARCHAR(3)", "''", "NULL"),
]
MARIADB_BITS = [
    ("UUID", *(f"'123e4567-e89b-12d3-a456-42661417400{last}'" for last in (0, 1))),
    ("INET4", "'10.0.0.2'", "'10.0.0.3'"),
    ("INET6", "'2001:db8::2'", "'2001:db8::3'"),
]


@pytest.mark.parametrize(
    ("kind", "to_kind"), [*ACROSS, *only_if_long([*ALIKE, ("mysql-9", "mysql-9")])]
)
def test_verify_finds_one_wrong_bit_in_each_type_and_repairs_it(kind, move):
    vector = [("VECTOR(1)", "X'0000803f'", "X'0100803f'")]
    types = BITS + {MARIADB: MARIADB_BITS, MYSQL: []}.get(kind, vector)
    # A table each, or one difference would lead to the others.
    for number, (column, value, _) in enumerate(types):
        move.source.sql(
            f"CREATE TABLE t{number:02} (id INT PRIMARY KEY, v {column});"
            f"INSERT INTO t{number:02} VALUES (1, {value}), (2, {value})"
        )
    move.follow().stop()
    assert not move.verify().lines
    for number, (_, _, wrong) in enumerate(types):
        move.target.sql(f"UPDATE t{number:02} SET v = {wrong} WHERE id = 2")

    expected = [("changed", f"t{number:02}", [2]) for number in range(len(types))]
    assert differences(move.verify(expect=1, settle="0s")) == expected
    assert differences(move.verify("--repair", settle="0s")) == expected
    move.assert_equal()


def test_wider_columns_on_the_target_are_no_difference(move):
    table = "CREATE TABLE t (id DECIMAL({}) PRIMARY KEY, n {}, at DATETIME({}), t TIME({}))"
    move.target.sql(table.format("12, 4", "BIGINT", 6, 6))
    move.source.sql(f"""
        {table.format("9, 1", "INT", 0, 1)};
        INSERT INTO t VALUES
            (0, 1, '2024-01-02', '01:02:03.5'), (-1.5, 2, NULL, 0), (100, 3, NULL, 0)""")
    move.follow().stop()
    move.source.sql("DELETE FROM t WHERE id = 100; UPDATE t SET n = 7 WHERE id < 0")
    move.copy()
    assert move.target.sql("SELECT id, n FROM t") == [(-1.5, 7), (0, 1)]


@pytest.mark.servers(MYSQL)
def test_numbers_in_documents_keep_every_digit(move):
    move.source.sql(r"""
        CREATE TABLE t (id INT PRIMARY KEY, v JSON);
        INSERT INTO t VALUES (1, CAST(1.50 AS JSON)), (2, JSON_OBJECT(
            'a"\\ b', JSON_ARRAY(1, 123456789012345678901234567890.10, JSON_OBJECT('', 0.10)),
            'doubles', JSON_ARRAY(9.109383701528e-31, 0.30000000000000004e0, 1e22, 8.41e21),
            'text', '1.10, [2.20]'))""")
    move.copy()
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_the_servers_own_settings_change_no_value(move, set_global):
    rows = r"""'2024-01-02 03:04:05', '0000-00-00', 'back\\slash', '', 'pad'"""
    move.source.sql(f"""
        SET sql_mode = '';
        CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, d DATE, a TEXT, b TEXT, c CHAR(9));
        INSERT INTO t VALUES (1, {rows})""")
    set_global(time_zone="+05:30", sql_mode="PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES")
    target = move.target.server
    usual = target.sql("SELECT @@GLOBAL.time_zone, @@GLOBAL.sql_mode")[0]
    change = "SET GLOBAL time_zone = %s, GLOBAL sql_mode = %s"
    target.sql(change, ["-08:00", "TRADITIONAL,NO_BACKSLASH_ESCAPES"])
    try:
        move.follow().stop()
        move.source.sql(f"INSERT INTO t VALUES (2, {rows})")
        move.copy()
    finally:
        target.sql(change, usual)
    move.assert_equal()
