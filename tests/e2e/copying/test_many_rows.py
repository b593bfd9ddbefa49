"""Many rows at once go as the parameters of a prepared statement, and arrive as exact as a few."""

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, only_if_long

ROWS = 4096
# Each type, and the values that its rows take in turn, beside NULL.
EDGES = [
    ("TINYINT", ["-128", "127", "0"]),
    ("BIGINT", ["-9223372036854775808", "9223372036854775807"]),
    ("BIGINT UNSIGNED", ["18446744073709551615", "0"]),
    ("DECIMAL(65, 30)", [f"{'9' * 35}.{'9' * 30}", f"-0.{'0' * 29}1", "0", "100"]),
    ("FLOAT", ["1.00000011920928955", "3.402823466e38", "1e-45", "0"]),
    ("FLOAT(7, 3)", ["9999.999", "-9999.999", "0.001"]),
    ("DOUBLE", ["1.7976931348623157e308", "5e-324", "-0.1e0", "1e22", "123456789012345678e0"]),
    ("BIT(64)", ["~0", "0", "49"]),
    ("YEAR", ["0", "1901", "2155"]),
    ("DATE", ["'1000-01-01'", "'9999-12-31'", "'2024-02-29'"]),
    ("TIME(6)", ["'-838:59:59'", "'838:59:59'", "'-00:00:00.000001'", "'24:00:00.5'", "0"]),
    ("DATETIME(6)", ["'9999-12-31 23:59:59.999999'", "'1000-01-01 00:00:00.1'", "'2024-01-02'"]),
    ("DATETIME", ["'2024-01-02 03:04:05'"]),
    ("TIMESTAMP(3) NULL", ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'"]),
    ("CHAR(5) CHARSET utf8mb4", ["'🐕'", "''", "' a'", "'NULL'"]),
    ("VARCHAR(300) CHARSET utf8mb3", [r"'\\'", r"'\',\\\'?)'", "'a '", "REPEAT('é', 200)"]),
    ("TEXT CHARSET utf8mb4", [r"'\0\n\Z'", "REPEAT('x', 250)", "REPEAT('x', 251)"]),
    ("VARCHAR(9) CHARSET latin1", ["'é'", "X'81c3a9'", "''"]),
    ("VARCHAR(9) CHARSET sjis", ["X'955c'", "X'955c27'"]),
    ("VARCHAR(9) CHARSET utf16", ["'🐕'", "X'5c27'"]),
    ("BINARY(4)", ["X'01'", "X'275c2000'"]),
    ("BLOB", ["X'ff00'", "''", "X'5c'"]),
    ("ENUM('3', '1', '2', '')", ["'1'", "'2'", "'3'", "''"]),
    ("SET('2', '1', '4')", ["'1'", "'2'", "'2,4'", "''"]),
    (f"SET({', '.join(repr(f's{n}') for n in range(64))})", ["'s63'", "'s0,s63'"]),
    ("JSON", ["""'{"a": ["é\\\\"", 1.5]}'""", """'"a"'""", "'1'", "'null'"]),
]
MARIADB_EDGES = [
    ("UUID", ["'123e4567-e89b-12d3-a456-426614174000'"]),
    ("INET4", ["'10.0.0.2'"]),
    ("INET6", ["'2001:db8::2'"]),
]


def fill(db, columns):
    db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {columns}); INSERT INTO t (id) VALUES (0)")
    for power in range(ROWS.bit_length() - 1):
        db.sql(f"INSERT INTO t (id) SELECT id + {2**power} FROM t")


def prepared_runs(db):
    return int(db.sql("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'")[0][1])


def rollbacks(db):
    return int(db.sql("SHOW GLOBAL STATUS LIKE 'Com_rollback_to_savepoint'")[0][1])


@pytest.mark.default_settings
@pytest.mark.parametrize(
    ("kind", "to_kind"),
    [*ALIKE, *only_if_long([*ACROSS, ("mysql-8.0", "mysql-8.0"), ("mysql-9", "mysql-9")])],
)
def test_each_type_arrives_exact_in_new_rows_and_in_changed_ones(kind, move):
    edges = EDGES + (MARIADB_EDGES if kind == MARIADB else [])

    def take_turn(turn):
        move.source.sql("SET time_zone = '+00:00'; BEGIN")
        for number, (_, values) in enumerate(edges):
            for place, value in enumerate([*values, "NULL"]):
                rows = f"(id + {turn}) % {len(values) + 1} = {place}"
                move.source.sql(f"UPDATE t SET c{number} = {value} WHERE {rows}")
        # These rows stay SQL.
        move.source.sql(f"""SET sql_mode = 'ALLOW_INVALID_DATES';
            UPDATE t SET c9 = '2024-02-31', c11 = 0 WHERE id % 100 = {turn}; COMMIT""")

    def assert_bound(run):
        runs, undone = prepared_runs(move.target), rollbacks(move.target)
        run()
        assert prepared_runs(move.target) > runs
        assert rollbacks(move.target) == undone
        move.assert_equal()

    fill(move.source, ", ".join(f"c{number} {edge[0]}" for number, edge in enumerate(edges)))
    take_turn(0)
    assert_bound(move.feed)
    take_turn(1)
    assert_bound(move.feed)


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_one_value_that_the_target_would_trim_stops_them_all(move):
    fill(move.source, "a VARCHAR(9) DEFAULT 'a', b INT, c INT")
    move.source.sql("UPDATE t SET a = 'a     ' WHERE id = 2000")
    move.target.sql("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(2), b INT, c INT)")
    runs = prepared_runs(move.target)
    assert "would not store rows" in move.feed(expect=3).stderr
    assert prepared_runs(move.target) > runs
    assert not move.target.sql("SELECT a FROM t WHERE id = 2000")


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_a_target_that_prepares_no_statements_takes_sql(move, set_global):
    fill(move.source, "a INT DEFAULT 1, b INT, c INT")
    set_global(max_prepared_stmt_count=0)
    move.feed()
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MARIADB)])
def test_a_user_with_few_connections_writes_on_one(move):
    fill(move.source, f"a TEXT DEFAULT '{'x' * 2000}'")
    move.target.sql("""
        CREATE OR REPLACE USER few@'127.0.0.1' WITH MAX_USER_CONNECTIONS 2;
        GRANT ALL ON *.* TO few@'127.0.0.1'""")
    move.target_url = move.target.url(user="few", password=None)
    assert "max_user_connections" in move.feed().stderr
    move.target.sql("DROP USER few@'127.0.0.1'")
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_values_are_not_converted_to_a_columns_former_type(move):
    fill(move.source, "zip INT DEFAULT 1, at DATETIME DEFAULT '2024-01-02', span TIME DEFAULT 0")
    running = move.follow("--with", "scan_parallelism = 1")
    move.source.sql("ALTER TABLE t MODIFY zip CHAR(9), MODIFY at CHAR(19), MODIFY span CHAR(9)")
    runs = prepared_runs(move.target)
    move.source.sql("UPDATE t SET zip = '00501', at = '24/1/2', span = '1:2'")
    move.await_target(running, "SELECT COUNT(*) FROM t WHERE zip LIKE '%501'", [(ROWS,)])
    assert prepared_runs(move.target) > runs
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_a_row_does_not_update_another_that_it_meets_in_a_unique_key(move):
    fill(move.source, "place INT UNIQUE, a INT, b INT")
    move.source.sql("UPDATE t SET place = id, a = id")
    move.feed()
    runs = prepared_runs(move.target)
    move.source.sql("""BEGIN; UPDATE t SET b = 1; UPDATE t SET place = -1 WHERE id = 3000;
        UPDATE t SET place = 3000 WHERE id = 3001; UPDATE t SET place = 3001 WHERE id = 3000;
        COMMIT""")
    move.feed()
    assert prepared_runs(move.target) > runs
    move.assert_equal()
