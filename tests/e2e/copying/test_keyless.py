"""A table without a key is applied as a multiset."""

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, only_if_long
from copying.test_keys import numbers
from copying.test_values import BITS, MARIADB_BITS

every_route = pytest.mark.parametrize(
    ("kind", "to_kind"), ACROSS + only_if_long([*ALIKE, ("mysql-9", "mysql-9")])
)

# Values that `=` takes for one, or that a digest could.
_LOOKALIKES = [
    ("VARCHAR(3)", "'a'", "'a '"),
    ("VARCHAR(4)", "NULL", "'NULL'"),
    ("VARCHAR(4)", "'-'", "NULL"),
    ("VARCHAR(3) CHARACTER SET utf16", "'é'", "'e'"),
    ("CHAR(3) CHARACTER SET utf32", "'é'", "'É'"),
    ("INT(5) ZEROFILL", "1", "2"),
    ("DECIMAL(6, 2) ZEROFILL", "1", "1.1"),
    ("FLOAT(7, 3)", "1.1", "1.101"),
    ("DOUBLE", "1e300", "-1e-300"),
    ("BIT(64)", "18446744073709551615", "0"),
    ("YEAR", "0", "2000"),
    ("DATE", "'0000-00-00'", "'2021-02-31'"),
    ("DATE NOT NULL", "'0000-00-00'", "'2021-00-00'"),
    ("TIMESTAMP NULL", "0", "NULL"),
    ("ENUM('a', '')", "'none'", "''"),
    ("JSON", "'[1]'", "'[1.0]'"),
    ("JSON", "'null'", "NULL"),
]


@every_route
def test_one_of_two_twins_goes_and_a_row_that_differs_in_one_bit_stays(kind, move):
    vector = [("VECTOR(1)", "X'0000803f'", "X'0100803f'")]
    types = BITS + _LOOKALIKES + {MARIADB: MARIADB_BITS, MYSQL: []}.get(kind, vector)
    columns = ", ".join(f"c{i} {column}" for i, (column, _, _) in enumerate(types))
    # Row i has the other value in column i alone. `n` numbers them, but is not copied.
    rows = [
        f"({row}, {', '.join(each[2 if i == row else 1] for i, each in enumerate(types))})"
        for row in range(len(types) + 1)
    ]
    move.source.sql(f"""
        SET sql_mode = 'ALLOW_INVALID_DATES';
        CREATE TABLE t (n INT, {columns});
        INSERT INTO t VALUES {", ".join(rows * 3)}""")
    options = "WITH exclude_columns = 't.n'"
    move.feed(options=options)
    last = len(types)
    for change in [
        f"DELETE FROM t WHERE n = {last} LIMIT 1",
        "".join(f"DELETE FROM t WHERE n = {n} LIMIT 1;" for n in range(0, last, 2)),
        "DELETE FROM t WHERE n % 3 = 1",
        "UPDATE t SET c0 = 9 WHERE n % 3 = 2",
    ]:
        move.source.sql(f"SET sql_mode = 'ALLOW_INVALID_DATES'; {change}")
        move.feed(options=options)
    move.source.sql("SET sql_mode = 'ALLOW_INVALID_DATES'; ALTER TABLE t DROP n")
    move.target.sql("SET sql_mode = 'ALLOW_INVALID_DATES'; ALTER TABLE t DROP n")
    move.assert_equal()


@every_route
def test_rows_come_and_go_within_a_transaction_and_unique_values_swap(move):
    move.source.sql("""
        CREATE TABLE t (a INT, u INT UNIQUE, twice INT AS (a * 2) VIRTUAL);
        INSERT INTO t (a, u) VALUES (1, 1), (2, 2), (3, NULL), (3, NULL), (4, NULL)""")
    move.feed()
    move.target.sql("DELETE FROM t WHERE a = 4")
    move.source.sql("""
        BEGIN;
        UPDATE t SET u = 0 WHERE a = 1; UPDATE t SET u = 1 WHERE a = 2;
        UPDATE t SET u = 2 WHERE a = 1;
        INSERT INTO t (a) VALUES (3), (5), (5); DELETE FROM t WHERE a = 5 LIMIT 1;
        DELETE FROM t WHERE a = 3 LIMIT 2;
        DELETE FROM t WHERE a = 4; INSERT INTO t (a) VALUES (4);
        COMMIT""")
    move.feed()
    move.assert_equal()


def _rows_read(db):
    counters = dict(db.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
    return sum(int(counters[f"Handler_read_{how}"]) for how in ("next", "rnd_next"))


@pytest.mark.parametrize(("kind", "to_kind"), [ACROSS[0], *only_if_long(ACROSS[1:])])
def test_bulk_changes_pass_over_the_table_a_few_times_and_an_index_is_used(move):
    rows = 10_000
    move.source.sql(f"""
        CREATE TABLE t (a INT, b VARCHAR(40), KEY (a));
        INSERT INTO t SELECT n % {rows // 2}, 'old' FROM {numbers(rows)}""")
    move.feed()
    for change, most in [
        ("DELETE FROM t WHERE a IN (7, 2000, 4000)", rows / 2),
        (f"UPDATE t SET b = 'new' LIMIT {rows // 2}", 5 * rows),
        ("DELETE FROM t WHERE a % 2 = 0", 5 * rows),
    ]:
        move.source.sql(change)
        before = _rows_read(move.target)
        move.feed()
        assert _rows_read(move.target) - before < most
        move.assert_equal()


@pytest.mark.servers(MARIADB)
def test_a_table_that_looks_like_a_sequence_gets_its_rows(move):
    move.source.sql("CREATE SEQUENCE s NOCACHE; CREATE TABLE t AS SELECT * FROM s")
    move.follow().stop()
    move.source.sql("DO NEXTVAL(s); INSERT INTO t SELECT * FROM s")
    move.copy()
    move.assert_equal(["t"])
