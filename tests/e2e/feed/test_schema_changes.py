"""schema_change_policy, and tables that are swapped for others."""

import pytest

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import NAME


def versions_and_rows(feed):
    versions = [int(NAME.fullmatch(name)["version"], 16) for name in feed.out.names()]
    return sorted(set(versions)), [list(row.values()) for row in feed.out.rows()[2:]]


def add_a_column(dogs, feed):
    feed.catch_up()
    dogs.sql("CREATE INDEX by_name ON dogs (name)")
    add_dogs(dogs, 3)
    dogs.sql("ALTER TABLE dogs ADD COLUMN toys INT DEFAULT 7")
    add_dogs(dogs, 4)


def test_without_backfill_a_new_column_only_starts_a_new_file(dogs, changefeed):
    feed = changefeed(dogs, "schema_change_policy = 'nobackfill'")
    add_a_column(dogs, feed)
    feed.catch_up()
    assert versions_and_rows(feed) == ([1, 2], [[3, "dog 3"], [4, "dog 4", 7]])


def test_by_default_every_row_is_delivered_with_the_new_column(dogs, changefeed):
    feed = changefeed(dogs)
    add_a_column(dogs, feed)
    feed.catch_up()
    versions, (first, *rest) = versions_and_rows(feed)
    assert (versions, first) == ([1, 2], [3, "dog 3"])
    assert sorted(row for row in rest if row != [4, "dog 4", 7]) == [
        [1, "Petee H", 7],
        [2, "Carl", 7],
        [3, "dog 3", 7],
    ]
    assert [4, "dog 4", 7] in rest


def test_stop_delivers_all_before_the_schema_change(dogs, changefeed):
    feed = changefeed(dogs, "schema_change_policy = 'stop'")
    add_a_column(dogs, feed)
    assert_says(feed.catch_up(expect=3), "schema change occurred at")
    assert versions_and_rows(feed) == ([1], [[3, "dog 3"]])


def test_a_feed_follows_the_name_through_a_rename_swap(dogs, changefeed):
    feed = changefeed(dogs, "schema_change_policy = 'nobackfill'", tables="*")
    feed.catch_up()
    dogs.sql("""
        CREATE TABLE _dogs_gho (id INT PRIMARY KEY, name TEXT, toys INT DEFAULT 7);
        INSERT INTO _dogs_gho (id, name) SELECT * FROM dogs;
        RENAME TABLE dogs TO _dogs_del, _dogs_gho TO dogs;
        DELETE FROM _dogs_del; DROP TABLE _dogs_del""")
    add_dogs(dogs, 3)
    feed.catch_up()
    assert versions_and_rows(feed) == ([1, 2], [[3, "dog 3", 7]])
    assert len(feed.out.lines()) == 3


@pytest.mark.servers("mariadb")
def test_a_table_renamed_in_mid_scan_is_scanned_under_its_new_name(db, changefeed):
    fill(db, "dogs", 300)
    feed = changefeed(db, "ddl", "scan_rate = 100", tables="*")
    process = feed.follow(lines=1)
    db.sql("RENAME TABLE dogs TO hounds")
    process.wait_for_stderr(f"scanned {db.name}.hounds: 300 rows").stop()
    assert len([line for line in feed.out.lines("hounds") if '"after"' in line]) == 300


@pytest.mark.servers("mariadb")
def test_ddl_on_another_table_does_not_hold_up_a_scan(db, changefeed):
    fill(db, "dogs", 20_000)
    db.sql("CREATE TABLE staging (id INT PRIMARY KEY)")
    feed = changefeed(db, "on_truncate = 'skip'", tables="*")
    process = feed.start()
    process.wait_for(lambda: db.sql("TRUNCATE staging") or "dogs: 20000 rows" in process.stderr)


@pytest.mark.servers("mariadb")
def test_a_swap_for_an_ordinary_table_is_a_gap(dogs, changefeed):
    dogs.sql("CREATE TABLE fresh LIKE dogs; INSERT INTO fresh VALUES (7, 'Rex')")
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("RENAME TABLE dogs TO stale, fresh TO dogs")
    assert "swapped the table" in feed.catch_up(expect=3).stderr
    feed.catch_up("--rescan")
    assert feed.out.ids() == [1, 2, 7]
