"""A failing catalog, and what others do to a table: nothing is lost or repeated."""

import contextlib
import sqlite3

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.types import StringType

from contract.kills import kill_at
from feed.changefeed import assert_says
from harness.catalog import catalog_error
from harness.http_proxy import HttpProxy
from lake.checks import assert_equal, await_equal, data_files, was_read_anew
from lake.conftest import in_a_catalog, in_every_lake
from lake.lakes import FILE_IO

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@pytest.fixture
def feed(db, changefeed, lake):
    """It has made two commits. Its table has no key, so that whatever is repeated shows."""
    db.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (1), (1), (1), (2)")
    feed = changefeed(db, into=lake, tables="t")
    feed.catch_up()
    write(db)
    feed.catch_up()
    return feed


def write(db):
    db.sql("""
        BEGIN;
        INSERT INTO t SELECT MAX(n) + 1 FROM t;
        DELETE FROM t WHERE n = 1 LIMIT 1;
        COMMIT""")


def batches(lake, db):
    history = lake.load(db.name, "t").snapshots()
    written = (each.summary for each in history if each.summary.operation.value != "replace")
    return sorted(int(summary["tailrace.batch"]) for summary in written)


@in_a_catalog
@pytest.mark.parametrize("status", [None, 504, 409], ids=["silence", "504", "409"])
def test_a_commit_whose_answer_is_lost_is_not_repeated(db, feed, lake, catalog_proxy, status):
    catalog_proxy.lose_answer(status and catalog_error(status))
    write(db)
    feed.catch_up()
    assert catalog_proxy.spoiled
    assert_equal(lake, db)
    assert batches(lake, db) == [1, 2, 3]


@in_a_catalog
def test_a_commit_that_comes_after_its_second_try_is_refused(db, feed, lake, catalog_proxy):
    catalog_proxy.hold_commit(catalog_error(504))
    write(db)
    feed.catch_up()
    assert catalog_proxy.deliver() == [409]
    assert_equal(lake, db)
    assert batches(lake, db) == [1, 2, 3]


@in_a_catalog
def test_a_commit_that_lands_after_a_load_without_it_counts(db, feed, lake, catalog_proxy):
    held, statuses = [], []

    def overtake(request, forward):
        if b'"add-snapshot"' not in request.body:
            return forward()
        if not held:
            held.append(forward)
            return catalog_error(504)
        catalog_proxy.heal()
        statuses.append(held[0]().status)
        return forward()

    catalog_proxy.intercept = overtake
    write(db)
    feed.catch_up()
    assert statuses == [200]
    assert_equal(lake, db)
    assert batches(lake, db) == [1, 2, 3]


@in_a_catalog
@pytest.mark.parametrize("status", [None, 503], ids=["silence", "503"])
def test_a_catalog_that_is_down_is_waited_for(db, feed, lake, catalog_proxy, status):
    process = feed.start().wait_for_stderr("streaming from")
    catalog_proxy.refuse(status and catalog_error(status))
    write(db)
    process.wait_for(lambda: process.warnings, "a warning")
    write(db)
    catalog_proxy.heal()
    await_equal(process, lake, db)
    assert not was_read_anew(process.stop())
    assert_equal(lake, db)


def append_rows(lake, table):
    table.append(table.scan().to_arrow())


def delete_rows(lake, table):
    table.delete()


def roll_back(lake, table):
    table.manage_snapshots().rollback_to_snapshot(
        table.current_snapshot().parent_snapshot_id
    ).commit()


def add_column(lake, table):
    with table.update_schema() as update:
        update.add_column("theirs", StringType())


def drop(lake, table):
    lake.drop(*table.name())


def make_anew(lake, table):
    drop(lake, table)
    lake.client.create_table(table.name(), table.schema(), properties=table.properties)


def assert_pauses_until_a_rescan(db, feed, lake, cause):
    def state():
        table = lake.load(db.name, "t")
        return table and table.metadata

    before = state()
    write(db)
    for _ in range(2):
        assert_says(feed.catch_up(expect=3), "the feed is paused", cause, "--rescan")
    assert state() == before
    feed.catch_up("--rescan")
    assert_equal(lake, db)
    write(db)
    assert not was_read_anew(feed.catch_up())
    assert_equal(lake, db)


@in_a_catalog
@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (append_rows, "changed its rows"),
        (delete_rows, "changed its rows"),
        (roll_back, "rolled back"),
        (add_column, "changed its columns"),
        (drop, "dropped"),
        (make_anew, "made anew"),
    ],
)
def test_another_programs_change_pauses_the_feed(db, feed, lake, meddle, cause):
    meddle(lake, lake.load(db.name, "t"))
    assert_pauses_until_a_rescan(db, feed, lake, cause)


@in_a_catalog
def test_a_foreign_write_between_a_load_and_its_commit_pauses_too(db, feed, lake, catalog_proxy):
    def meddle(request, forward):
        if b'"add-snapshot"' in request.body:
            catalog_proxy.heal()
            append_rows(lake, lake.load(db.name, "t"))
        return forward()

    catalog_proxy.intercept = meddle
    write(db)
    assert_says(feed.catch_up(expect=3), "changed its rows")
    feed.catch_up("--rescan")
    assert_equal(lake, db)


@pytest.mark.parametrize("lake", ["folder", "bucket"], indirect=True)
def test_a_table_whose_files_are_all_deleted_pauses_the_feed(db, feed, lake):
    lake.drop(db.name, "t")
    assert_pauses_until_a_rescan(db, feed, lake, "dropped")


@in_every_lake
def test_a_new_feed_takes_over_a_table_only_when_told_to(db, feed, lake, changefeed):
    second = changefeed(db, into=lake, tables="t")
    second.catch_up(expect=1).assert_error("t", fix="reuse_sink")
    second.options.append("reuse_sink")
    second.catch_up()
    assert_equal(lake, db)
    assert_pauses_until_a_rescan(db, feed, lake, "another feed")


def test_a_new_feed_goes_on_from_the_position_of_a_snapshot(db, feed, lake, changefeed):
    position = lake.load(db.name, "t").current_snapshot().summary["tailrace.position"]
    write(db)
    refused = changefeed(db, f"cursor = '{position}'", into=lake, tables="t").catch_up(expect=1)
    refused.assert_error("another feed's output", fix="reuse_sink")
    second = changefeed(db, f"cursor = '{position}'", "reuse_sink", into=lake, tables="t")
    assert not was_read_anew(second.catch_up())
    assert_equal(lake, db)


def test_an_older_copy_of_the_store_repeats_nothing(db, feed, lake, tmp_path):
    with contextlib.closing(sqlite3.connect(feed.store)) as store:
        store.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    write(db)
    feed.catch_up()
    feed.store = tmp_path / "copy.db"
    assert_pauses_until_a_rescan(db, feed, lake, "other batches")


@pytest.mark.parametrize("lost", [".step.stats", ".parquet"])
def test_a_staged_file_that_is_removed_loses_no_row(db, feed, lake, lost):
    before = lake.files(db.name, "t")
    write(db)
    kill_at(feed, "after-checkpoint")
    (staged,) = (uri for uri in lake.files(db.name, "t").keys() - before if uri.endswith(lost))
    lake.load(db.name, "t").io.delete(staged)
    if feed.catch_up(expect=None).returncode == 3:
        feed.catch_up("--rescan")
    assert_equal(lake, db)


def compact(lake, name):
    """pyiceberg has no compaction, so it overwrites the rows and the catalog hears `replace`."""

    def rename(request, forward):
        request.body = request.body.replace(b'"overwrite"', b'"replace"  ')
        return forward()

    with HttpProxy(lake.catalog.port) as proxy:
        proxy.intercept = rename
        client = RestCatalog("tests", uri=f"http://127.0.0.1:{proxy.port}", **FILE_IO)
        table = client.load_table(name)
        rows = table.scan().to_arrow().sort_by([("n", "descending")])
        with table.transaction() as change, change.update_snapshot().overwrite() as rewrite:
            for file in data_files(table):
                rewrite.delete_data_file(file)
            for file in _dataframe_to_data_files(table.metadata, rows, table.io):
                rewrite.append_data_file(file)


@in_a_catalog
def test_another_engines_compaction_and_expiry_are_followed(db, feed, lake, catalog_proxy):
    compact(lake, (db.name, "t"))
    table = lake.load(db.name, "t")
    old = [each.snapshot_id for each in table.snapshots() if each != table.current_snapshot()]
    table.maintenance.expire_snapshots().by_ids(old).commit()

    def compact_first(request, forward):
        """The positions in this commit are then those of files that are gone."""
        if b'"add-snapshot"' in request.body:
            catalog_proxy.heal()
            compact(lake, (db.name, "t"))
        return forward()

    for intercept in (catalog_proxy.intercept, compact_first):
        catalog_proxy.intercept = intercept
        write(db)
        assert not was_read_anew(feed.catch_up())
        assert_equal(lake, db)
