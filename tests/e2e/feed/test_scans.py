"""Scans: by every kind of key, and to the same bytes as the log gives."""

import functools
import re
import time

import pytest

from feed.changefeed import assert_says, fill
from harness import quote_name
from oracle import select_table, select_tables
from oracle.exact_json import parse, spell
from random_sql import Workload, run_allowing_conflicts
from tail.test_cases import every_case
from tail.test_random import SEEDS


def keys_and_rows(lines):
    messages = (dict(parse(line)) for line in lines)
    return [(spell(m["key"]), m["after"] and spell(m["after"])) for m in messages if "key" in m]


def quoted(*texts):
    return [f"'{text}'" for text in texts]


# Column types, and values whose order or equality is easy to get wrong.
KEYS = {
    "BIGINT": [-(2**63), -(2**53) - 1, -(2**53), -1, 0, 2**53, 2**53 + 1, 2**63 - 1],
    "BIGINT UNSIGNED": [0, 1, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1],
    "DECIMAL(40, 20)": ["-1", "-0.00000000000000000001", "0", "1", "1.00000000000000000001", "10"],
    "FLOAT": [-1e30, -0.1, 0, 0.1, 1.2345678, 1.2345679, 16777216, 16777218],
    "DOUBLE": [-1e308, -0.1, 0, 5e-324, 0.1, 0.10000000000000002, 1e308],
    "BIT(64)": [0, 1, 2, 10, 256, 2**63, 2**64 - 1],
    "ENUM('z', 'a', '2', 'm', '1')": [1, 2, 3, 4, 5],
    "SET('z', 'a', '1')": [0, 1, 2, 3, 4, 7],
    "YEAR": [0, 1901, 1999, 2000, 2069, 2155],
    "DATE": quoted("0000-00-00", "1000-01-01", "2020-00-00", "2020-02-30", "2020-03-01"),
    "TIME(6)": quoted("-838:59:59", "-1:00:00", "-0:00:00.000001", "0:0:0", "9:00:00", "100:00:00"),
    "DATETIME(6)": quoted("0000-00-00", "2020-02-30", "2021-01-01", "2021-01-01 0:0:0.000001"),
    "TIMESTAMP(3)": quoted("0000-00-00", "1971-01-01", "2021-10-31 0:30", "2021-10-31 1:30:0.5"),
    "VARCHAR(9) COLLATE utf8mb4_general_ci": quoted(
        "", "a\\t", "A", "b", "C", "é", "Z", "''", "\\\\"
    ),
    "VARCHAR(9) COLLATE utf8mb4_bin": quoted("", "a\\t", "a", "A", "a\\0", "é", "😀", "😁"),
    "CHAR(4) COLLATE latin1_swedish_ci": quoted("", " a", "a", "Z", "å", "Ä", "ö", "ü"),
    "VARCHAR(9) COLLATE utf16_unicode_ci": quoted("", "a", "B", "ß", "st", "犬"),
    "VARCHAR(9) COLLATE sjis_japanese_ci": quoted("a", "表", "ソ", "能", "犬"),
    "BINARY(3)": ["X''", "X'01'", "X'20'", "X'2020'", "X'27'", "X'5c'", "X'80'", "X'ffffff'"],
    "VARBINARY(3)": ["X''", "X'00'", "X'0000'", "X'20'", "X'61'", "X'6120'", "X'ff'"],
}
MARIADB_KEYS = {
    "UUID": [f"'{a}0000000-0000-{b}000-8000-00000000000{9 - a}'" for a in range(3) for b in (1, 4)],
    "INET6": quoted("::", "::1", "::ffff:1.2.3.4", "2::", "10::", "ffff::"),
    "INET4": quoted("0.0.0.0", "2.0.0.1", "10.0.0.1", "255.0.0.0"),
}
# Definitions of a key over (a, b, t), each of which has few values.
COMPOSITES = [
    "PRIMARY KEY (a, b, t)",
    "PRIMARY KEY (t, b, a)",
    "PRIMARY KEY (a DESC, b DESC, t DESC)",
    "PRIMARY KEY (a, b DESC, t)",
    "PRIMARY KEY (t(2), a, b)",
    "PRIMARY KEY (b, t(1) DESC, a)",
    "UNIQUE (b, a, t)",
]


def assert_scans_in_small_chunks(db, changefeed):
    """So that every key becomes the bound of a chunk."""
    feed = changefeed(db, "updated", "scan_chunk_rows = 1", tables="*")
    feed.catch_up()
    for topic, table in select_tables(db).items():
        lines = feed.out.lines(topic.partition(".")[2])
        assert sorted(keys_and_rows(lines)) == sorted(table.rows), topic
        chunks = {dict(parse(line))["updated"] for line in lines}
        assert len(chunks) >= len(lines) / 2, f"{topic} was not paged through"


def test_keys_of_every_type(db, changefeed):
    db.sql("SET sql_mode = 'ALLOW_INVALID_DATES'")
    keys = KEYS | (MARIADB_KEYS if db.server.is_mariadb else {})
    for number, (kind, values) in enumerate(keys.items()):
        table = f"t{number}_{kind.partition('(')[0].split()[0]}"
        rows = ", ".join(f"({value}, 1), ({value}, 2)" for value in values)
        db.sql(f"CREATE TABLE {table} (k {kind} NOT NULL, n INT, PRIMARY KEY (k, n))")
        db.sql(f"INSERT INTO {table} VALUES {rows}")
    assert_scans_in_small_chunks(db, changefeed)


def test_keys_of_every_shape(db, changefeed):
    rows = [f"({a}, {b}, '{t}')" for a in (-1, 0, 1) for b in (1, 2) for t in ("abc", "Bcd", "c")]
    for number, key in enumerate(COMPOSITES):
        columns = "a INT NOT NULL, b ENUM('y', 'x') NOT NULL, t VARCHAR(9) NOT NULL"
        db.sql(f"CREATE TABLE t{number} ({columns}, {key})")
        db.sql(f"INSERT INTO t{number} VALUES {', '.join(rows)}")
    assert_scans_in_small_chunks(db, changefeed)


def test_a_table_without_a_key_is_scanned_once_and_then_streamed(db, changefeed):
    db.sql("CREATE TABLE dogs (id INT UNIQUE); INSERT INTO dogs VALUES (NULL), (NULL)")
    feed = changefeed(db)
    assert_says(feed.catch_up(), f"{db.name}.dogs has no key", "snapshot")
    db.sql("INSERT INTO dogs VALUES (2)")
    feed.catch_up()
    assert feed.out.messages() == [{"after": {"id": id_}, "key": []} for id_ in (None, None, 2)]


@pytest.mark.parametrize("parallelism", [1, 4])
def test_a_table_of_many_chunks(parallelism, db, changefeed):
    fill(db, "dogs", 500)
    db.sql("INSERT INTO dogs SELECT -a.id * 1000 - b.id, a.v FROM dogs a, dogs b WHERE b.id <= 200")
    feed = changefeed(db, f"scan_parallelism = {parallelism}")
    assert_says(feed.catch_up(), f"scanning {db.name}.dogs", "dogs: 100500 rows")
    assert sorted(feed.out.ids()) == [id for (id,) in db.sql("SELECT id FROM dogs ORDER BY id")]


@pytest.mark.servers("mariadb")
def test_scan_rate_is_a_ceiling(db, changefeed):
    fill(db, "dogs", 2000)
    feed = changefeed(db, "scan_rate = 1000")
    start = time.monotonic()
    feed.catch_up()
    assert time.monotonic() - start > 1
    assert len(feed.out.ids()) == 2000


def assert_scan_matches_log(db, changefeed, statements, run):
    """Both must give what SELECT gives; the log's last word on each key is compared directly."""
    streamed = changefeed(db, "ddl", f"cursor = '{db.server.coordinate()}'", tables="*")
    for statement in statements:
        run(statement)
    names = [topic.partition(".")[2] for topic in select_tables(db)]
    keyed = {n: t for n in names if (t := select_table(db, n)).rows and t.rows[0][0] != "[]"}
    if not keyed:
        pytest.skip("no table here has both a key and rows")
    scanned = changefeed(db, tables=", ".join(map(quote_name, keyed)))
    scanned.catch_up()
    streamed.catch_up()
    for name, table in keyed.items():
        rows = keys_and_rows(scanned.out.lines(name))
        assert sorted(rows) == sorted(table.rows), name
        log = streamed.out.lines(name)
        if not any(re.search(r'^{"ddl": ".*(ALTER|RENAME)', line, re.I) for line in log):
            assert set(scanned.out.lines(name)) <= set(log), name


@every_case
def test_the_cases_scan_as_they_stream(case, db, changefeed, set_global):
    set_global(**case.globals)
    assert_scan_matches_log(db, changefeed, case.statements, db.sql)


@pytest.mark.servers("all")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_tables_scan_as_they_stream(seed, db, changefeed):
    workload = Workload(f"scan {seed}", db.server)
    statements = [*workload.set_up(), *workload.transactions(15)]
    run = functools.partial(run_allowing_conflicts, db)
    assert_scan_matches_log(db, changefeed, statements, run)
