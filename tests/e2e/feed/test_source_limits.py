"""Feeds on a source that hides, holds back or has lost part of what they need."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from feed.changefeed import DOGS, add_dogs, assert_says
from harness import wait_until


@pytest.mark.servers("mysql-8.4")
@pytest.mark.parametrize("gtid_mode", ["ON", "OFF"])
def test_a_table_that_is_logged_and_not_yet_visible_is_scanned(gtid_mode, fresh_server, changefeed):
    server = fresh_server("--plugin-load-add=semisync_source.so", f"--gtid-mode={gtid_mode}")
    db = server.database()
    before = server.coordinate()
    server.sql("SET GLOBAL rpl_semi_sync_source_timeout = 2500")
    server.sql("SET GLOBAL rpl_semi_sync_source_enabled = ON")
    feed = changefeed(db, tables="*")
    with ThreadPoolExecutor(1) as pool:
        create = pool.submit(db.session().sql, "CREATE TABLE dogs (PRIMARY KEY (id)) SELECT 1 id")
        wait_until(lambda: server.coordinate() != before, "the table to be logged")
        feed.catch_up()
    create.result()
    assert feed.out.ids() == [1]


@pytest.mark.servers("mysql-8.4")
def test_a_scan_says_that_it_waits_for_a_locked_row(fresh_server, changefeed):
    db = fresh_server().database()
    db.sql(DOGS)
    # To the barrier, a transaction that owns its GTID looks like a commit that is not yet visible.
    holder = db.session()
    holder.sql("SET gtid_next = '3e11fa47-71ca-11e1-9e33-c80aa9429562:1'")
    holder.sql("BEGIN; UPDATE dogs SET name = 'held' WHERE id = 2")
    feed = changefeed(db)
    feed.source = db.url(timeout="1s")
    process = feed.start("--until", "now")
    process.wait_for_stderr(f"the scan of {db.name}.dogs is waiting for a row")
    holder.sql("ROLLBACK")
    assert_says(process.wait(), "may not be visible yet")
    assert feed.out.ids() == [1, 2]


def test_an_archive_that_ends_in_a_crash_or_a_cut(fresh_server, changefeed, tmp_path):
    server = fresh_server()
    db = server.database()
    db.sql(DOGS)
    whole, cut = changefeed(db), changefeed(db)
    for feed in (whole, cut):
        feed.catch_up()
    add_dogs(db, 3)
    name, offset = server.coordinate().split(":")
    add_dogs(db, 4)
    server.kill()
    server.start()
    add_dogs(db, 5)
    archive = shutil.copytree(server.binlog_folder, tmp_path / "archive")
    server.purge(server.binlogs()[-1])

    whole.catch_up("--archive", archive)
    assert whole.out.ids() == [1, 2, 3, 4, 5]
    os.truncate(archive / name, int(offset))
    for _ in range(2):
        assert_says(cut.catch_up("--archive", archive, expect=3), f"{name} is cut off")
    assert cut.out.ids() == [1, 2, 3]
