"""Whatever an operator answers or alters, no table is left wrong in silence."""

import shutil

import pytest

from feed.changefeed import assert_says
from lake.checks import assert_equal

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

TWO_TABLES = """
    CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1);
    CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)"""


def test_a_truncate_does_not_call_off_a_rescan_that_makes_up_for_a_gap(db, changefeed, lake):
    db.sql(TWO_TABLES)
    feed = changefeed(db, into=lake, tables="a, t")
    feed.catch_up()
    db.sql("TRUNCATE t; SET binlog_format = STATEMENT; INSERT INTO t VALUES (2)")
    feed.catch_up("--rescan")
    assert_equal(lake, db)


def test_one_answer_mends_the_tables_that_the_pause_names(db, changefeed, lake):
    db.sql(TWO_TABLES)
    feed = changefeed(db, into=lake, tables="a, t")
    feed.catch_up()
    db.sql("BEGIN; INSERT INTO a VALUES (2); INSERT INTO t VALUES (2); COMMIT")
    feed.catch_up(env={"TAILRACE_CRASH_AT": "after-checkpoint"}, expect=-9)
    shutil.rmtree(lake.path / db.name)
    assert_says(feed.catch_up(expect=3), f"{db.name}.a", f"also changed {db.name}.t")
    assert_says(feed.catch_up("--skip", expect=2), "cannot be skipped")
    feed.catch_up("--rescan")
    assert_equal(lake, db)


def test_deleting_a_skipped_row_takes_no_other_with_it(db, changefeed, lake):
    db.sql("CREATE TABLE t (n INT, day DATE); INSERT INTO t VALUES (1, NULL)")
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    db.sql("INSERT INTO t VALUES (1, '0000-00-00')")
    feed.catch_up(expect=3)
    feed.catch_up("--skip")
    db.sql("DELETE FROM t WHERE day = 0")
    feed.catch_up()
    assert_equal(lake, db)


def test_a_scan_that_fails_cannot_be_skipped(db, changefeed, lake):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, code INT NOT NULL); INSERT INTO t VALUES (1, 1)")
    feed = changefeed(db, "exclude_columns = 't.code'", into=lake, tables="t")
    feed.catch_up()
    db.sql("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (code)")
    feed.catch_up(expect=3)
    assert_says(feed.catch_up("--skip", expect=2), "cannot be skipped", "exclude_tables")
    assert lake.rows(db.name, "t") == [{"id": 1}]


def test_a_name_that_passes_to_another_column_masks_its_old_rows_too(db, changefeed, lake):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(20), b VARCHAR(20))")
    db.sql("INSERT INTO t VALUES (1, 'aaaaaaaa', 'bbbbbbbb')")
    feed = changefeed(db, "mask_columns = 't.a=last4'", into=lake, tables="t")
    feed.catch_up()
    db.sql("ALTER TABLE t CHANGE a b VARCHAR(20), CHANGE b a VARCHAR(20)")
    feed.catch_up()
    assert lake.rows(db.name, "t") == [{"id": 1, "b": "****aaaa", "a": "****bbbb"}]


def test_other_exclusions_rescan_a_quiet_table_and_no_other(db, serve, lake):
    db.sql(TWO_TABLES + "; ALTER TABLE t ADD s INT DEFAULT 2, ADD u INT DEFAULT 3")
    serving = serve(db.url(), io_dir=lake.path.parent)
    job = serving.create(
        f"CREATE CHANGEFEED FOR * INTO '{lake.uri()}' WITH exclude_columns = '*.s'"
    )

    def await_rows(name, rows):
        serving.process.wait_for(
            lambda: lake.load(db.name, name) and lake.rows(db.name, name) == rows, f"{name}'s rows"
        )

    await_rows("t", [{"id": 1, "u": 3}])
    serving.sql(f"PAUSE JOB {job}")
    serving.wait_for_status(job, "paused")
    serving.sql(f"ALTER CHANGEFEED {job} SET exclude_columns = '*.u'; RESUME JOB {job}")
    await_rows("t", [{"id": 1, "s": 2}])
    assert len(lake.load(db.name, "a").snapshots()) == 1


def test_a_lake_that_has_gone_pauses_a_feed_with_nothing_to_write(db, changefeed, lake):
    db.sql(TWO_TABLES)
    feed = changefeed(db, into=lake, tables="a, t")
    feed.catch_up()
    shutil.rmtree(lake.path)
    assert_says(feed.catch_up(expect=3), "dropped", f"{db.name}.a", f"{db.name}.t")
    feed.catch_up("--rescan")
    assert_equal(lake, db)
