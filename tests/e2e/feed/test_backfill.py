"""No stale rows by default: which DDL scans a table again, and what consumers are told."""

import pytest

from feed.changefeed import add_dogs

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers("mariadb")

KEEPS_ROWS = [
    "CREATE INDEX by_name ON dogs (name)",
    "ALTER TABLE dogs COMMENT 'good', ADD toys INT FIRST",
    "ALTER TABLE dogs MODIFY name VARCHAR(200) NOT NULL, MODIFY id BIGINT",
    "ALTER TABLE dogs ALTER name SET DEFAULT 'Rex'",
    "ALTER TABLE dogs DISABLE KEYS",
    "CREATE TABLE IF NOT EXISTS dogs (other INT)",
]
CHANGES_ROWS = [
    "ALTER TABLE dogs ADD age INT NOT NULL",
    "ALTER TABLE dogs RENAME COLUMN name TO nick",
    "SET sql_mode = ''; ALTER TABLE dogs MODIFY nick VARCHAR(2)",
    "SET sql_mode = ''; ALTER TABLE dogs MODIFY toys INT NOT NULL",
    "ALTER TABLE dogs DROP age",
]


def story(feed):
    """What has come since the first scan."""
    return [each.get("scan") or each["key"][0] for each in feed.out.messages()[2:]]


def test_only_ddl_that_changes_messages_scans_again(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("; ".join(KEEPS_ROWS))
    feed.catch_up()
    assert story(feed) == []
    for count, statement in enumerate(CHANGES_ROWS, 1):
        dogs.sql(statement)
        feed.catch_up()
        assert story(feed) == [1, 2] * count, statement
    assert feed.out.rows()[-1] == {"id": 2, "nick": "Ca", "toys": 0}


def test_a_stopped_feed_passes_a_migration_and_a_scratch_table(dogs, changefeed):
    dogs.server.purge()  # So that only the checkpoint knows the table.
    feed = changefeed(dogs, tables="*")
    feed.catch_up()
    dogs.sql("""
        ALTER TABLE dogs ADD nick TEXT FIRST; UPDATE dogs SET nick = name WHERE id = 1;
        ALTER TABLE dogs DROP name;
        CREATE TABLE IF NOT EXISTS scratch (id INT PRIMARY KEY); INSERT INTO scratch VALUES (9);
        DROP TABLE scratch; DROP TABLE IF EXISTS never_was;
        CREATE VIEW young AS SELECT * FROM dogs; RENAME TABLE young TO puppies""")
    process = feed.catch_up()
    assert feed.out.rows("scratch") == [{"id": 9}]
    assert feed.out.rows("dogs")[2:] == [
        {"id": 1, "name": "Petee H", "nick": "Petee H"},
        {"id": 1, "nick": "Petee H"},
        {"id": 2, "nick": None},
    ]
    assert "never_was" not in process.stderr


@one_server
@pytest.mark.parametrize("option", ["initial_scan = 'no'", "envelope = 'maxwell'"])
def test_feeds_that_do_not_backfill_by_default(option, dogs, changefeed):
    feed = changefeed(dogs, option)
    feed.catch_up()
    dogs.sql("ALTER TABLE dogs ADD toys INT DEFAULT 7")
    assert "scanning" not in feed.catch_up().stderr


@one_server
def test_a_new_key_comes_between_markers(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("ALTER TABLE dogs DROP PRIMARY KEY, ADD PRIMARY KEY (name)")
    feed.catch_up()
    assert story(feed) == ["begin", "Carl", "Petee H", "end"]


@one_server
def test_a_rescan_after_a_gap_comes_between_markers(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = 'Carl'; ALTER IGNORE TABLE dogs ADD UNIQUE (name)")
    feed.catch_up(expect=3)
    feed.catch_up("--rescan")
    assert story(feed) == [1, "begin", 1, "end"]


@one_server
def test_so_does_one_of_a_table_that_has_gone_since(dogs, changefeed):
    feed = changefeed(dogs, tables="*")
    feed.catch_up()
    dogs.sql("TRUNCATE dogs; INSERT INTO dogs VALUES (3, 'Rex'); TRUNCATE dogs; DROP TABLE dogs")
    feed.catch_up(expect=3)
    feed.catch_up("--rescan")
    assert story(feed) == [3, "begin", "end"]


@one_server
def test_a_dropped_tables_rows_do_not_pass_for_those_of_its_namesake(dogs, changefeed):
    feed = changefeed(dogs, tables="*")
    feed.catch_up()
    dogs.sql("DROP TABLE dogs")
    feed.catch_up()
    dogs.sql("CREATE TABLE dogs (id INT PRIMARY KEY, name TEXT)")
    add_dogs(dogs, 3)
    feed.catch_up()
    assert story(feed) == ["begin", "end", 3]


@one_server
def test_a_table_that_only_has_a_working_tables_name_is_scanned(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("""
        CREATE TABLE _dogs_new LIKE dogs; INSERT INTO _dogs_new VALUES (7, 'Rex');
        RENAME TABLE dogs TO _dogs_old, _dogs_new TO dogs""")
    feed.catch_up()
    assert story(feed) == ["begin", 7, "end"]


@one_server
def test_a_feed_that_does_not_scan_tells_of_rows_that_a_swap_may_have_lost(dogs, changefeed):
    feed = changefeed(dogs, "initial_scan = 'no'")
    feed.catch_up()
    dogs.sql("""
        CREATE TABLE _dogs_gho LIKE dogs; ALTER TABLE _dogs_gho ADD UNIQUE (name);
        RENAME TABLE dogs TO _dogs_del, _dogs_gho TO dogs""")
    feed.catch_up()
    assert feed.out.messages() == [{"gap": "rename", "topic": "dogs"}]


@one_server
def test_a_later_swap_does_not_excuse_a_drop(dogs, changefeed):
    feed = changefeed(dogs)
    feed.catch_up()
    dogs.sql("""
        CREATE TABLE _dogs_new LIKE dogs; DROP TABLE dogs; CREATE TABLE dogs LIKE _dogs_new;
        RENAME TABLE dogs TO _dogs_old, _dogs_new TO dogs""")
    assert "took the table away" in feed.catch_up(expect=3).stderr
