"""Keys that a server orders in a way of its own, or will not search by range."""

import pytest

from copying.move import ACROSS, MARIADB, MYSQL, differences
from feed.changefeed import Changefeed, assert_says
from feed.destinations import Folder


def numbers(count):
    """A table of the numbers `n` from 0, for a FROM."""
    digits = "WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 199)"
    pairs = f"SELECT a.n * 200 + b.n AS n FROM r a, r b HAVING n < {count}"
    return f"({digits} {pairs}) AS numbers"


def labels(count):
    return ", ".join(f"'l{count - number}'" for number in range(count))


@pytest.mark.default_settings
@pytest.mark.parametrize(("kind", "to_kind"), [(MARIADB, MYSQL)])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("UUID", "CONCAT(LEFT(MD5(n), 12), '1000', '8', RIGHT(MD5(n), 15))"),
        ("INET6", "CONCAT('2001:db8::', HEX(n))"),
        pytest.param("INET4", "INET_NTOA(n * 99991)", marks=pytest.mark.long),
    ],
    ids=["UUID", "INET6", "INET4"],
)
def test_keys_that_become_text_are_verified_past_one_range(column, value, move):
    move.source.sql(f"""
        CREATE TABLE t (k {column} PRIMARY KEY, v INT);
        INSERT INTO t SELECT {value}, n FROM {numbers(20_500)}""")
    assert_says(move.copy(), "20500 rows")
    move.assert_equal()

    keys = dict(move.source.sql("SELECT v, k FROM t WHERE v IN (1, 2, 3)"))
    move.source.sql("DELETE FROM t WHERE v = 1")
    move.target.sql("DELETE FROM t WHERE v = 2; UPDATE t SET v = -3 WHERE v = 3")
    found = move.verify("--repair", "--delete-extra", "--despite-cutover")
    assert sorted(differences(found)) == [
        ("changed", "t", [keys[3]]),
        ("extra", "t", [keys[1]]),
        ("missing", "t", [keys[2]]),
    ]
    move.assert_equal()


def reads(db):
    counters = dict(db.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
    return sum(int(counters[f"Handler_read_{how}"]) for how in ("next", "prev"))


ROWS = 6000
# Each type, and the number of its value in row `n`.
LABELLED = {
    "enum": (f"ENUM({labels(3)})", "1 + n % 3"),
    "long-enum": (f"ENUM({labels(1500)})", "1 + n % 3 * 700"),
    "set": (f"SET({labels(3)})", "n % 8"),
    "wide-set": (f"SET({labels(40)})", "n % 5 << 35"),
    "full-set": (f"SET({labels(64)})", "n % 4 << 62"),
}


@pytest.mark.default_settings
@pytest.mark.parametrize("name", LABELLED)
def test_a_key_that_begins_with_labels_is_scanned_in_linear_time(name, move):
    column, number = LABELLED[name]
    move.source.sql(f"""
        CREATE TABLE t (kind {column}, id INT, PRIMARY KEY (kind, id));
        INSERT INTO t SELECT {number}, n FROM {numbers(ROWS)};
        ANALYZE TABLE t""")

    before = reads(move.source)
    move.feed(options="WITH scan_chunk_rows = 50")
    # A row is read once to find its chunk's end, and once to be copied. Starting each chunk
    # at the first row with its label would take fifteen reads or more.
    assert ROWS <= reads(move.source) - before < 6 * ROWS
    move.assert_equal()


@pytest.mark.default_settings
@pytest.mark.parametrize("key", ["kind, id", "kind DESC, shade, id"])
def test_that_holds_where_the_server_only_estimates_each_labels_rows(key, db, tailrace):
    rows = 40_000
    db.sql(f"""
        CREATE TABLE t (
            kind ENUM({labels(9)}), shade ENUM({labels(9)}), id INT, pad CHAR(99),
            PRIMARY KEY ({key}, pad));
        INSERT INTO t SELECT 1 + n % 3 * 4, 1 + n % 2, n, REPEAT('x', 99) FROM {numbers(rows)};
        ANALYZE TABLE t""")
    before = reads(db)
    out = Folder(tailrace.folder / "out")
    feed = Changefeed(tailrace, db.url(), out, ["scan_chunk_rows = 500"], tables="t")
    feed.catch_up()
    assert reads(db) - before < 4 * rows
    assert sorted(row["id"] for row in feed.out.rows("t")) == list(range(rows))


def test_every_value_of_a_set_of_64_can_end_a_chunk(move):
    """The servers compare it as a signed number, and order it as an unsigned one."""
    values = [0, 1, 2**62, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1]
    rows = ", ".join(f"({value}, {n})" for value in values for n in (1, 2))
    for number, key in enumerate(["s, n", "s DESC, n", "n, s"]):
        move.source.sql(f"""
            CREATE TABLE t{number} (s SET({labels(64)}), n INT, PRIMARY KEY ({key}));
            INSERT INTO t{number} VALUES {rows}""")
    move.copy("--with", "scan_chunk_rows=1")
    move.assert_equal()


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_keys_with_labels_are_verified_past_one_range(move):
    move.source.sql(f"""
        CREATE TABLE t (
            e ENUM({labels(2)}), s SET({labels(40)}), id INT, PRIMARY KEY (e, s DESC, id));
        INSERT INTO t SELECT 1 + n % 2, n % 5 << 35, n FROM {numbers(20_500)}""")
    move.copy()
    # No row of the source has these labels.
    move.target.sql("INSERT INTO t VALUES (1, 1, -1), (2, 1, -2); DELETE FROM t WHERE id = 5")
    assert sorted(differences(move.verify(expect=1))) == [
        ("extra", "t", ["l1", "l40", -2]),
        ("extra", "t", ["l2", "l40", -1]),
        ("missing", "t", ["l1", "", 5]),
    ]


@pytest.mark.default_settings
@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
def test_binary_labels_are_copied_whole(move):
    move.source.sql("""
        CREATE TABLE t (e ENUM(X'ff', X'41e9', X'41ea') CHARACTER SET binary PRIMARY KEY, v INT);
        INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)""")
    move.follow().stop()
    move.source.sql("UPDATE t SET v = 1 WHERE e = 2; DELETE FROM t WHERE e = 1")
    move.copy()
    assert move.target.sql("SELECT HEX(e), v FROM t") == [("41E9", 1), ("41EA", 0)]
