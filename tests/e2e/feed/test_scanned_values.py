"""Values that a scan and the log must agree on, on servers with their default settings."""

import pytest

from copying.zones import FALL, TOKYO, WITH_DST, at_instant, in_zone

pytestmark = pytest.mark.default_settings


def scanned_and_streamed(db, changefeed, *options):
    """The rows of `t` as a scan gives them, and then as the log does; without their column `n`."""
    feed = changefeed(db, *options, tables="t")
    feed.catch_up()
    count = len(feed.out.lines())
    db.sql("UPDATE t SET n = 1")
    feed.catch_up()
    rows = [message["after"] for message in feed.out.messages()]
    assert [row.pop("n") for row in rows] == [None] * count + [1] * count
    return rows[:count], rows[count:]


def test_a_virtual_column_is_computed_in_the_servers_zone(db, changefeed):
    with in_zone(TOKYO, db):
        db.sql("""
            CREATE TABLE t (
                id INT PRIMARY KEY, n INT, at TIMESTAMP NULL, day DATE AS (DATE(at)) VIRTUAL);
            INSERT INTO t (id, at) VALUES (1, '2024-01-02 03:00:00'), (2, NULL)""")
        scanned, streamed = scanned_and_streamed(db, changefeed)
    assert scanned == [
        {"id": 1, "at": "2024-01-01T18:00:00Z", "day": "2024-01-02"},
        {"id": 2, "at": None, "day": None},
    ]
    assert streamed == scanned


def test_both_halves_of_a_repeated_hour_keep_their_instants(db, changefeed):
    with in_zone(WITH_DST, db):
        db.sql("CREATE TABLE t (at TIMESTAMP(2) PRIMARY KEY, n INT, h INT AS (HOUR(at)) VIRTUAL)")
        for instant in (FALL - 1799.75, FALL, FALL + 1800.25, FALL + 3600):
            at_instant(db, instant, "INSERT INTO t (at) VALUES ({0})")
        scanned, streamed = scanned_and_streamed(db, changefeed, "scan_chunk_rows = 1")
    assert scanned == [
        {"at": "2024-11-03T05:30:00.25Z", "h": 1},
        {"at": "2024-11-03T06:00:00Z", "h": 1},
        {"at": "2024-11-03T06:30:00.25Z", "h": 1},
        {"at": "2024-11-03T07:00:00Z", "h": 2},
    ]
    assert streamed == scanned


def test_binary_labels_are_whole(db, changefeed):
    # MySQL cannot make a SET with a label that is not UTF-8.
    member, shown = ("42fe", "B\ufffd") if db.server.is_mariadb else ("42c3a9", "Bé")
    db.sql(f"""
        CREATE TABLE t (
            id INT PRIMARY KEY, n INT,
            e ENUM(X'ff', X'41e9', 'q', X'c3a9', '?') CHARACTER SET binary,
            s SET(X'{member}', 'r') CHARACTER SET binary);
        INSERT INTO t (id, e, s) VALUES (1, 1, 1), (2, 2, 3), (3, 3, 2), (4, 4, 0), (5, 5, 0)""")
    scanned, streamed = scanned_and_streamed(db, changefeed)
    assert [row["e"] for row in scanned] == ["\ufffd", "A\ufffd", "q", "é", "?"]
    assert [row["s"] for row in scanned] == [shown, f"{shown},r", "r", "", ""]
    assert streamed == scanned
