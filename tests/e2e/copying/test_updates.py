"""An update is an update on the target, and its rows keep what only it has."""

import pytest

from copying.move import ACROSS, ALIKE, only_if_long
from copying.test_keys import numbers

every_route = pytest.mark.parametrize(("kind", "to_kind"), ACROSS + only_if_long(ALIKE))


def count_of(db, name):
    return int(db.sql(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])


@every_route
def test_an_update_deletes_nothing_and_brings_the_sources_time(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, v INT, u INT UNIQUE,
            at TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP);
        INSERT INTO t VALUES (1, 0, 1, '2020-01-01'), (2, 0, 2, NULL), (3, 0, 3, NULL)""")
    move.feed()
    move.target.sql("DELETE FROM t WHERE id = 3")
    move.source.sql("""
        UPDATE t SET v = 1, at = at WHERE id = 1;
        SET timestamp = 1700000000; UPDATE t SET v = 1 WHERE id > 1""")
    deletes = count_of(move.target, "Handler_delete")
    move.feed()
    assert count_of(move.target, "Handler_delete") == deletes
    move.assert_equal()


@every_route
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["key", "keyless"])
def test_the_targets_own_values_stay_through_swaps_and_new_keys(key, move):
    table = f"CREATE TABLE t (id INT {key}, u INT UNIQUE, note TEXT, e ENUM('a'), secret INT"
    move.target.sql(f"{table}, own INT NOT NULL DEFAULT 0)")
    move.source.sql(f"""
        {table}); SET sql_mode = '';
        INSERT INTO t SELECT n, n, NULL, 'a', 7 FROM {numbers(20)}""")
    options = "WITH exclude_columns = 't.secret'"
    move.feed(options=options)
    move.target.sql("UPDATE t SET own = id + 100, secret = id; DELETE FROM t WHERE id = 5")
    for zero_enum in ("'a'", "'none'"):  # The second cannot be sent together with the rest.
        move.source.sql(f"""
            SET sql_mode = ''; BEGIN;
            UPDATE t SET u = -u - 1; UPDATE t SET u = 20 + u, note = 'a, (''b';
            UPDATE t SET id = id + 1000 WHERE id % 1000 IN (1, 5);
            DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, NULL, '', 'a', 7);
            UPDATE t SET e = {zero_enum} WHERE id = 3;
            COMMIT""")
        move.feed(options=options)
        shared = "SELECT id, u, note, e + 0 FROM t ORDER BY id"
        assert move.target.sql(shared) == move.source.sql(shared)
    assert move.target.sql("SELECT id % 1000, own, secret FROM t ORDER BY 1") == [
        (n, 0, None) if n in (2, 5) else (n, n + 100, n) for n in range(20)
    ]


@every_route
@pytest.mark.parametrize("own", ["", ", own INT"], ids=["plain", "own column"])
@pytest.mark.parametrize("change", ["UPDATE t SET v = 1 WHERE id = 3", "INSERT t VALUES (4, 1)"])
def test_a_row_that_meets_another_in_a_stricter_key_does_not_overwrite_it(own, change, move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT t VALUES (1, 1), (3, 3)")
    move.target.sql(f"CREATE TABLE t (id INT PRIMARY KEY, v INT, UNIQUE named (v){own})")
    move.feed()
    move.target.sql("DELETE FROM t WHERE id = 3")
    move.source.sql(change)
    move.feed(expect=3).assert_error("duplicate entry", "named")
    assert move.target.sql("SELECT id, v FROM t") == [(1, 1)]


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_generated_columns_may_warn_but_no_written_value_may_change(move):
    table = """
        CREATE TABLE t (id INT PRIMARY KEY, doc JSON, label VARCHAR({}),
            qty INT AS (CAST(JSON_UNQUOTE(JSON_EXTRACT(doc, '$.qty')) AS SIGNED)) VIRTUAL,
            head VARCHAR(3) AS (label) VIRTUAL, kg INT AS (label + 0) STORED,
            third DECIMAL(9, 1) AS (id / 3) STORED, KEY (qty))"""
    move.target.sql(table.format(9))
    move.source.sql(f"""
        {table.format(20)}; SET sql_mode = '';
        INSERT INTO t (id, doc, label) SELECT n, '{{"qty": "n/a"}}', '12 kg' FROM {numbers(700)}""")
    move.feed()
    move.assert_equal()
    move.source.sql("""
        SET sql_mode = ''; DELETE FROM t WHERE id < 9;
        UPDATE t SET label = '13 kg' WHERE id < 99""")
    move.feed()
    move.assert_equal()
    move.source.sql("SET sql_mode = ''; UPDATE t SET label = '14 kg, or about' WHERE id > 600")
    move.feed(expect=3).assert_error(f"rows of {move.source.name}.t")
    assert move.target.sql("SELECT * FROM t WHERE kg = 14") == []


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_transactions_that_overlap_on_the_target_keep_each_keys_order(move):
    """Each round is large enough for a commit of its own, and reuses keys of the last."""
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, v INT, pad TEXT);
        CREATE TABLE pairs (a BIGINT UNSIGNED, b TINYINT, PRIMARY KEY (b, a))""")
    move.feed()
    for n in range(8):
        move.source.sql(f"""
            BEGIN;
            INSERT IGNORE INTO t SELECT {n * 50} + n, {n}, REPEAT('x', 120000) FROM {numbers(100)};
            UPDATE t SET v = v + 10, pad = '' WHERE id % 2 = {n % 2};
            DELETE FROM t WHERE id % 3 = {n % 3};
            INSERT IGNORE INTO pairs VALUES (~0, -{n}), (1, {n}), (~0, {n}), (0, 0);
            DELETE FROM pairs WHERE b < {n - 1} AND (a > 0 OR {n % 2});
            COMMIT""")
    assert not move.feed().warnings
    move.assert_equal()
