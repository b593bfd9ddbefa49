"""A table's expressions are computed in the application's zone, and TIMESTAMPs stay exact."""

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, Move, differences, only_if_long
from copying.zones import FALL, INSTANTS, TOKYO, WITH_DST, at_instant, in_zone

pytestmark = pytest.mark.default_settings

# In Tokyo, 03:00 is still the day before in UTC.
TABLES = """
    CREATE TABLE visits (
        id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) VIRTUAL, KEY by_day (day));
    CREATE TABLE sales (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED);
    CREATE TABLE daily (
        id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) VIRTUAL, UNIQUE (day));
    CREATE TABLE shifts (
        id INT PRIMARY KEY, at TIMESTAMP NULL, CHECK (TIME(at) BETWEEN '02:00' AND '13:00'))"""
ROWS = "(id, at) VALUES (1, '2024-01-01 12:00'), (2, '2024-01-02 03:00'), (3, '2024-01-04 03:00')"
SALES = f"{TABLES}; INSERT INTO sales {ROWS}"
BY_INSTANT = """
    CREATE TABLE t (
        at TIMESTAMP(6) NOT NULL PRIMARY KEY, n INT, e ENUM('a'), other TIMESTAMP NULL,
        local DATETIME(6) AS (at) STORED, hour INT AS (HOUR(at)) VIRTUAL, KEY (hour))"""


def assert_application_sees_the_same(move):
    for table in move.source_tables():
        query = f"SELECT *, UNIX_TIMESTAMP(at) FROM {table} ORDER BY UNIX_TIMESTAMP(at)"
        assert move.target.sql(query) == move.source.sql(query), table


def assert_indexes_are_sound(db):
    """An entry that was computed in another zone stays behind when its row is deleted."""
    for (table,) in db.sql("SHOW TABLES"):
        db.sql(f"DELETE FROM {table}")
        assert [row[3] for row in db.sql(f"CHECK TABLE {table}")] == ["OK"], table


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE + only_if_long(ACROSS))
def test_indexes_stored_columns_and_checks_hold_after_a_scan_the_log_and_a_repair(move):
    has_functional_index = not (move.source.server.is_mariadb or move.target.server.is_mariadb)
    with in_zone(TOKYO, move.source, move.target):
        move.source.sql(TABLES)
        if has_functional_index:
            move.source.sql("""
                CREATE TABLE clicks (id INT PRIMARY KEY, at TIMESTAMP NULL, KEY ((DATE(at))))""")
        tables = move.source_tables()
        for table in tables:
            move.source.sql(f"INSERT INTO {table} {ROWS}")
        move.follow().stop()
        for table in tables:
            move.source.sql(f"""
                TRUNCATE {table}; INSERT INTO {table} {ROWS};
                UPDATE {table} SET at = '2024-01-03 02:30' WHERE id = 3""")
        move.copy()
        assert_application_sees_the_same(move)

        for table in tables:
            move.target.sql(f"UPDATE {table} SET at = '2024-02-02 04:00' WHERE id = 2")
        repaired = move.verify("--repair", "--despite-cutover")
        assert sorted(differences(repaired)) == [("changed", table, [2]) for table in tables]
        assert_application_sees_the_same(move)
        for table in tables:
            query = f"SELECT id FROM {table} WHERE DATE(at) = '2024-01-02'"
            assert move.target.sql(query) == [(2,)], table
        assert move.target.sql("SELECT id FROM visits WHERE day = '2024-01-02'") == [(2,)]
        assert_indexes_are_sound(move.target)


def assert_instants_stay_apart(move):
    move.source.sql(f"{BY_INSTANT}; SET sql_mode = ''")
    move.source.sql("INSERT INTO t (at, n) VALUES (0, 0)")
    for instant in INSTANTS:
        at_instant(move.source, instant, "INSERT INTO t (at, other, n) VALUES ({0}, {0}, 0)")
    move.feed(options="WITH scan_chunk_rows = 1")
    assert_application_sees_the_same(move)

    # The invalid ENUM value takes the sink's other way of inserting.
    for instant in (FALL - 0.25, FALL + 3599.75):
        at_instant(move.source, instant, "INSERT INTO t (at, e) VALUES ({0}, 'invalid')")
    move.source.sql(f"""
        UPDATE t SET n = 1 WHERE UNIX_TIMESTAMP(at) IN ({FALL - 1800}, {FALL + 3599});
        DELETE FROM t WHERE UNIX_TIMESTAMP(at) = {FALL}""")
    move.feed()
    assert_application_sees_the_same(move)
    assert not move.verify().lines

    move.target.sql(f"UPDATE t SET n = 7 WHERE UNIX_TIMESTAMP(at) = {FALL + 1800}")
    assert differences(move.verify("--repair")) == [("changed", "t", ["2024-11-03T06:30:00Z"])]
    # Only the instant differs: the local time is the same.
    earlier = f"UNIX_TIMESTAMP(at) = {FALL - 3600}"
    at_instant(move.target, FALL, "UPDATE t SET other = {0} WHERE " + earlier)
    assert differences(move.verify("--repair")) == [("changed", "t", ["2024-11-03T05:00:00Z"])]
    assert_application_sees_the_same(move)
    move.target.sql("SET sql_mode = ''")
    assert_indexes_are_sound(move.target)


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS + only_if_long(ALIKE))
def test_timestamps_stay_exact_in_a_repeated_hour(move):
    with in_zone(WITH_DST, move.source, move.target):
        assert_instants_stay_apart(move)


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_twins_in_a_repeated_hour_stay_apart(move):
    with in_zone(WITH_DST, move.source, move.target):
        move.source.sql(BY_INSTANT.replace("PRIMARY KEY", ""))
        move.feed()
        for instant in INSTANTS * 2:
            at_instant(move.source, instant, "INSERT INTO t (at, other, n) VALUES ({0}, {0}, 0)")
        move.feed()
        for instant in (FALL - 1800, FALL, FALL + 3599):
            move.source.sql(f"DELETE FROM t WHERE UNIX_TIMESTAMP(at) = {instant} LIMIT 1")
        move.feed()
        assert_application_sees_the_same(move)


@pytest.mark.long
@pytest.mark.servers("all")
def test_the_zone_of_the_servers_system_counts_too(fresh_server, tailrace, monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    server = fresh_server()
    assert_instants_stay_apart(Move(tailrace, server.database(), server.database()))


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS[:1])
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["key", "keyless"])
def test_a_target_that_would_compute_another_day_stops_the_feed(key, move):
    with in_zone(TOKYO, move.source):
        move.source.sql(SALES.replace("PRIMARY KEY", key))
        with in_zone("-01:00", move.target):
            stopped = move.feed(tables="sales", expect=3)
            stopped.assert_error("-01:00", "sales: day", fix="SET GLOBAL time_zone")
            assert not move.target.sql("SELECT * FROM sales")
        with in_zone(TOKYO, move.target):
            move.feed(tables="sales")
            assert move.target.sql("SELECT * FROM sales") == move.source.sql("SELECT * FROM sales")


@pytest.mark.servers(MARIADB)
def test_a_zone_that_init_connect_sets_is_the_applications(move):
    statement = f"SET time_zone = '{TOKYO}'"
    try:
        for db in (move.source, move.target):
            db.sql(f"SET GLOBAL init_connect = %s; {statement}", [statement])
        move.source.sql(SALES)
        move.copy()
    finally:
        for db in (move.source, move.target):
            db.sql("SET GLOBAL init_connect = ''")
    assert_application_sees_the_same(move)
