"""Verifying tables without a key or without transactions, and columns that hold nothing."""

import contextlib
import threading

import pytest

from copying.move import ACROSS, MARIADB, MYSQL, only_if_long

HITS = """
    CREATE TABLE hits (page VARCHAR(9), n INT, secret INT);
    INSERT INTO hits VALUES ('a', 1, 0), ('a', 1, 0), ('a', 1, 0), ('b', NULL, 0), ('c', 2, 0)"""


def counted(process):
    return sorted((m["difference"], m["key"], m["rows"]) for m in process.messages)


@contextlib.contextmanager
def writing(db, statements):
    """Runs them over and over."""
    done = threading.Event()
    session = db.session()

    def write():
        while not done.wait(0.002):
            session.sql(statements)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(("kind", "to_kind"), [ACROSS[0], *only_if_long(ACROSS[1:])])
def test_rows_without_a_key_are_counted_and_repaired(move):
    """Two twins are missing, which an XOR of hashes would not show."""
    for db in (move.source, move.target):
        db.sql(HITS)
    assert not move.verify().lines
    move.target.sql("""
        DELETE FROM hits WHERE page = 'a' LIMIT 2; UPDATE hits SET page = 'B' WHERE page = 'b'""")
    expected = [("extra", ["B", None, 0], 1), ("missing", ["a", 1, 0], 2)]
    expected.append(("missing", ["b", None, 0], 1))
    assert counted(move.verify(expect=1)) == expected
    hidden = move.verify("--with", "exclude_columns = '*.secret'", expect=1)
    assert counted(hidden) == [(what, row[:2], rows) for what, row, rows in expected]
    assert counted(move.verify("--repair", expect=1)) == expected
    assert counted(move.verify("--repair", "--delete-extra")) == expected[:1]
    move.assert_equal()


@pytest.mark.default_settings
@pytest.mark.parametrize("kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)])
def test_one_lost_twin_is_found_among_those_that_keep_coming(kind, move):
    move.source.sql(HITS)
    changes = "INSERT INTO hits VALUES ('a', 1, 0); UPDATE hits SET n = n + 1 WHERE page = 'c'"
    lost = [("missing", ["a", 1, 0], 1)]
    with writing(move.source, changes):
        running = move.follow()
        assert not move.verify().lines
        assert not running.stop().lines
        move.target.sql("DELETE FROM hits WHERE page = 'a' LIMIT 1")
        running = move.start().wait_for_stderr("1 rows differ")
        assert counted(running) == lost
        assert counted(move.verify(expect=1)) == lost
        assert counted(move.verify("--repair")) == lost
        running.wait_for_stderr("ready to cut over").stop()
    move.copy()
    move.assert_equal()


@pytest.mark.servers(MARIADB)
def test_a_repair_leaves_to_a_stopped_copy_the_rows_that_it_will_write(move):
    move.source.sql(HITS)
    move.follow().stop()
    move.target.sql("DELETE FROM hits WHERE page = 'c'")
    move.source.sql("INSERT INTO hits VALUES ('later', 3, 0)")
    found = move.verify("--repair", expect=1).messages
    assert {m["key"][0]: m.get("repaired", False) for m in found} == {"c": True, "later": False}
    move.copy()
    move.assert_equal()


@pytest.mark.long
@pytest.mark.servers(MYSQL)
def test_a_prepared_transaction_on_a_table_without_a_key_stops_the_cutover(move):
    move.source.sql(HITS)
    with move.source.server.session(move.source.name) as session:
        session.sql("XA START 'x'; INSERT INTO hits VALUES ('x', 0, 0); XA END 'x'; XA PREPARE 'x'")
    running = move.start_cutover().wait_for_stderr("could still commit")
    move.source.sql("XA ROLLBACK 'x'")
    running.wait(0)


@pytest.mark.default_settings
@pytest.mark.parametrize("kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)])
def test_tables_without_transactions_raise_no_false_alarm_under_writes(kind, move):
    engines = ["MyISAM", "MEMORY", *(["Aria"] if kind == MARIADB else [])]
    changes = []
    for engine in engines:
        move.source.sql(f"""
            CREATE TABLE keyed_{engine} (id INT AUTO_INCREMENT PRIMARY KEY, n INT) ENGINE {engine};
            CREATE TABLE bag_{engine} (n INT) ENGINE {engine}""")
        changes += [f"INSERT INTO {name}_{engine} (n) VALUES (1)" for name in ("keyed", "bag")]
    with writing(move.source, ";".join(changes)):
        running = move.follow()
        assert not move.verify(settle="500ms").lines
    assert not running.stop().lines
    move.copy()
    move.assert_equal()


@pytest.mark.servers(MARIADB)
def test_virtual_columns_that_read_differently_each_time_are_not_compared(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, at DATETIME(6),
            age BIGINT AS (TIMESTAMPDIFF(MICROSECOND, at, NOW(6))), older BIGINT AS (age + 1),
            luck DOUBLE AS (RAND()), token TEXT AS (UUID()), who TEXT AS (USER()),
            place TEXT AS (DATABASE()), line INT AS (CONNECTION_ID()));
        INSERT INTO t (id, at) VALUES (1, '2020-01-01')""")
    move.follow().stop()
    move.target.sql("UPDATE t SET at = '2021-01-01'")
    assert len(move.verify("--repair").lines) == 1
    move.copy()
