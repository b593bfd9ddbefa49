"""At a distance, a new feed of many small tables costs what it asks the source for each."""

import collections
import json
import re

import pytest

from feed.changefeed import Changefeed
from feed.destinations import Folder
from harness.sql_proxy import SqlProxy

pytestmark = pytest.mark.default_settings

MOST_FOR_A_TABLE = 2
MOST_FOR_A_START = 100


@pytest.mark.parametrize("count", [110, pytest.param(2000, marks=pytest.mark.long)])
def test_a_scan_asks_little_for_each_table(tailrace, db, count):
    for number in range(count):
        db.sql(f"""
            CREATE TABLE t{number} (id INT PRIMARY KEY, v TEXT);
            INSERT INTO t{number} VALUES (1, 'row of {number}')""")
    out = Folder(tailrace.folder / "out")
    with SqlProxy(db.server.port) as proxy:
        feed = Changefeed(tailrace, db.url(port=proxy.port, ssl_mode="DISABLED"), out, tables="*")
        feed.options = []
        feed.start("--until", "now").wait(0, timeout=600)

    assert sorted(re.findall(r"row of (\d+)", str(out.lines())), key=int) == [
        str(number) for number in range(count)
    ]
    shapes = collections.Counter(re.sub(r"\d+", "N", query)[:90] for query in proxy.queries)
    print(f"{len(proxy.queries)} round trips")
    assert len(proxy.queries) <= MOST_FOR_A_START + count * MOST_FOR_A_TABLE, shapes.most_common(9)


def test_tables_that_need_more_questions_come_out_right_among_the_others(tailrace, db):
    db.sql("""
        CREATE TABLE a (id INT PRIMARY KEY, v JSON);
        CREATE TABLE b (id INT PRIMARY KEY, unseen INT DEFAULT 7 INVISIBLE, v JSON);
        CREATE TABLE c (id INT PRIMARY KEY, v ENUM('?', '🐕'));
        CREATE TABLE `d;DROP TABLE a` (id INT PRIMARY KEY, `v;` TEXT);
        CREATE TABLE e (id INT PRIMARY KEY, v TEXT)""")
    values = {"a": "[1]", "b": "[1]", "c": "🐕", "`d;DROP TABLE a`": "x;y", "e": "[1]"}
    feed = Changefeed(tailrace, db.url(), Folder(tailrace.folder / "out"), tables="*")
    for number in (1, 2):  # From the scan, and then from the log.
        for table, value in values.items():
            db.sql(f"INSERT INTO {table} VALUES ({number}, %s)", [value])
        feed.catch_up()
        rows = [json.loads(line)["after"] for line in feed.out.lines()]
        expected = [{"v": [1]}, {"unseen": 7, "v": [1]}, {"v": "🐕"}, {"v;": "x;y"}, {"v": "[1]"}]
        assert all(row | {"id": number} in rows for row in expected)
        assert len(rows) == number * len(expected)
