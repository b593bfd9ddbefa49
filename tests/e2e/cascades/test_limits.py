"""Where the log cannot show what a cascade did, the feed heals its output, or pauses."""

import pytest

from cascades.cases import BOTH, CHAIN
from cascades.checks import assert_equal, native, one_server
from feed.changefeed import assert_pauses

pytestmark = pytest.mark.default_settings

BY_CODE = f"""
    SET @a = 1 /*!80400 , restrict_fk_on_non_standard_key = OFF */;
    CREATE TABLE a (id INT PRIMARY KEY, code INT, KEY (code));
    CREATE TABLE b (id INT PRIMARY KEY, code INT, FOREIGN KEY (code) REFERENCES a (code) {BOTH});
    INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b VALUES (1, 1), (2, 2)"""
UNIQUE = BY_CODE.replace("KEY (code));", "UNIQUE (code));")


@pytest.fixture
def scanned(db, changefeed):
    def start(schema, *options, tables="*"):
        db.sql(schema)
        feed = changefeed(db, *options, tables=tables)
        feed.catch_up()
        return feed

    return start


@native
@pytest.mark.parametrize("racer", ["unchecked", "under a twin"])
def test_a_child_that_is_written_behind_a_cascade_comes_back(racer, db, scanned):
    twin = "INSERT INTO a VALUES (0, 1)"
    feed = scanned(UNIQUE if racer == "unchecked" else f"{BY_CODE}; {twin}")
    deleting, writing = db.session(), db.session()
    for session in (deleting, writing):
        session.sql("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    deleting.sql("BEGIN; DELETE FROM a WHERE id = 1")
    writing.sql(f"SET foreign_key_checks = {racer != 'unchecked'}; INSERT INTO b VALUES (3, 1)")
    deleting.sql("COMMIT")
    feed.catch_up()
    assert db.sql("SELECT id FROM b ORDER BY id") == [(2,), (3,)]
    assert_equal(feed, db)


@one_server
def test_a_cursor_in_the_past_pauses_at_a_cascade_until_a_rescan(db, changefeed):
    db.sql(CHAIN)
    feed = changefeed(db, f"cursor = '{db.server.coordinate()}'", tables="*")
    db.sql("DELETE FROM top WHERE id = 1")
    assert_pauses(feed, "not built yet")
    feed.catch_up("--rescan")
    db.sql("UPDATE top SET id = 3")
    feed.catch_up()
    assert_equal(feed, db, "middle", "bottom")


@native
def test_a_parent_without_its_values_is_made_up_for_by_a_scan(db, scanned):
    feed = scanned(UNIQUE, "diff", tables="b")
    db.sql("""
        SET binlog_row_image = 'MINIMAL';
        DELETE FROM a WHERE id = 1; UPDATE a SET code = 3 WHERE id = 2""")
    feed.catch_up()
    assert_equal(feed, db, "b")


@native
@pytest.mark.parametrize("changed", ["top", "middle"])
def test_a_statement_on_an_unwatched_ancestor_pauses(changed, db, scanned):
    feed = scanned(CHAIN, tables="bottom")
    db.sql(f"SET binlog_format = 'STATEMENT'; DELETE FROM {changed} WHERE id = 1")
    assert_pauses(feed, "statement")
    feed.catch_up("--rescan")
    assert_equal(feed, db, "bottom")
    db.sql("SET binlog_format = 'ROW'; DELETE FROM top")
    feed.catch_up()
    assert_equal(feed, db, "bottom")


@native
def test_an_ignored_one_on_a_table_on_the_way_is_made_up_for_by_a_scan(db, scanned):
    feed = scanned(CHAIN, f"ignore_statements_on = '{db.name}.middle'", tables="bottom")
    db.sql("SET binlog_format = 'STATEMENT'; DELETE FROM middle WHERE id = 1")
    feed.catch_up()
    assert_equal(feed, db, "bottom")


@native
def test_a_minimal_image_of_an_unwatched_table_on_the_way(db, scanned):
    feed = scanned(CHAIN, tables="bottom")
    db.sql("""
        SET binlog_row_image = 'MINIMAL'; UPDATE middle SET top = 2 WHERE id = 1;
        SET binlog_row_image = 'FULL'; DELETE FROM top WHERE id = 2""")
    feed.catch_up()
    assert_equal(feed, db, "bottom")


@native
def test_a_virtual_column_over_the_key_is_read_from_the_source(db, scanned):
    feed = scanned(f"{UNIQUE}; ALTER TABLE b ADD twice INT AS (code * 2)", "diff")
    db.sql("UPDATE a SET code = code + 10; DELETE FROM a WHERE id = 1")
    feed.catch_up()
    assert feed.out.rows("b")[-1] == {"id": 2, "code": 12, "twice": 24}
    assert_equal(feed, db)
