"""The sink's index, compaction and expiry."""

import random
import shutil

import pytest

from feed.changefeed import fill
from lake.checks import (
    assert_equal,
    assert_no_stray_files,
    await_equal,
    data_files,
    was_read_anew,
)
from lake.conftest import in_every_lake

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


def _each_file(change):
    def damage(folder):
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert files
        for path in files:
            # In place, since a running feed may have it open.
            with open(path, "r+b") as file:
                contents = change(file.read())
                file.seek(0)
                file.write(contents)
                file.truncate()

    return damage


def _flip_bits(contents):
    rng, flipped = random.Random(1), bytearray(contents)
    for _ in range(8 if flipped else 0):
        flipped[rng.randrange(len(flipped) // 4, len(flipped) * 3 // 4)] ^= 1
    return flipped


DAMAGES = [
    shutil.rmtree,
    _each_file(_flip_bits),
    _each_file(lambda contents: contents[: len(contents) // 2]),
    _each_file(lambda contents: bytes(len(contents))),
]


@pytest.fixture
def tables(db):
    fill(db, "t", 400)
    db.sql("CREATE TABLE heap SELECT id % 200 AS id, 'twin' AS v FROM t")
    return db


def change_some(db, turn):
    for table in ("t", "heap"):
        db.sql(f"""
            UPDATE {table} SET v = {turn} WHERE id % 2 = {turn % 2} LIMIT 150;
            DELETE FROM {table} WHERE id = {turn + 1} LIMIT 1""")


@pytest.mark.parametrize("is_running", [False, True])
def test_a_lost_or_damaged_index_is_rebuilt_from_the_lake(tables, changefeed, lake, is_running):
    feed = changefeed(tables, into=lake, tables="*")
    feed.catch_up()
    for turn, damage in enumerate(DAMAGES):
        process = feed.start()
        change_some(tables, 2 * turn)
        await_equal(process, lake, tables)
        if not is_running:
            process.stop()
        damage(feed.cache)
        change_some(tables, 2 * turn + 1)
        if is_running:
            await_equal(process, lake, tables)
            process.stop()
        assert not was_read_anew(process)
        assert not was_read_anew(feed.catch_up())
        assert_equal(lake, tables)


def test_an_older_copy_of_the_index_does_no_harm(tables, changefeed, lake, tmp_path):
    feed = changefeed(tables, into=lake, tables="*")
    feed.catch_up()
    shutil.copytree(feed.cache, tmp_path / "copy")
    change_some(tables, 0)
    feed.catch_up()
    shutil.rmtree(feed.cache)
    (tmp_path / "copy").rename(feed.cache)
    change_some(tables, 2)
    feed.catch_up()
    assert_equal(lake, tables)


def commit_many_times(db, lake, feed, count):
    def batch():
        table = lake.load(db.name, "t")
        snapshot = table and table.current_snapshot()
        return snapshot and int(snapshot.summary["tailrace.batch"])

    process = feed.start()
    first = process.wait_for(batch, "the scan")
    for turn in range(1, count + 1):
        db.sql(f"REPLACE INTO t VALUES ({turn * 7 % 50}, {turn}), ({1000 + turn}, 'new')")
        process.wait_for(lambda turn=turn: batch() == first + turn, "a commit")
    process.stop()


@in_every_lake
def test_files_and_snapshots_stay_few(db, changefeed, lake):
    fill(db, "t", 50)
    commit_many_times(db, lake, changefeed(db, "keep_snapshots = 3", into=lake, tables="t"), 20)
    assert_equal(lake, db)
    table = lake.load(db.name, "t")
    assert len(table.snapshots()) == 3
    assert len(data_files(table)) <= 4
    assert len(lake.files(db.name, "t")) < 40
    assert_no_stray_files(lake, db)


def test_without_upkeep_all_stays(db, changefeed, lake):
    fill(db, "t", 50)
    feed = changefeed(db, "upkeep = 'off'", "keep_snapshots = 3", into=lake, tables="t")
    commit_many_times(db, lake, feed, 6)
    assert_equal(lake, db)
    table = lake.load(db.name, "t")
    assert len(table.snapshots()) == len(data_files(table)) == 7
    assert len(table.scan(snapshot_id=table.snapshots()[0].snapshot_id).to_arrow()) == 50
    assert_no_stray_files(lake, db)


def test_a_file_with_many_deleted_rows_is_rewritten(db, changefeed, lake):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")
    db.sql("INSERT INTO t SELECT seq, SHA2(seq, 512) FROM seq_1_to_6000")
    feed = changefeed(db, into=lake, tables="t")
    feed.options = []  # So the scan makes one file.
    feed.catch_up()
    for statement in ("DELETE FROM t WHERE id % 2", "DELETE FROM t WHERE id = 3000"):
        db.sql(statement)
        feed.catch_up()
    assert_equal(lake, db)
    assert [file.record_count for file in data_files(lake.load(db.name, "t"))] == [3000]


@pytest.mark.parametrize("lake", ["catalog"], indirect=True)
def test_expiry_spares_a_tagged_snapshot(db, changefeed, lake):
    fill(db, "t", 50)
    feed = changefeed(db, "keep_snapshots = 2", into=lake, tables="t")
    feed.catch_up()
    table, rows = lake.load(db.name, "t"), lake.rows(db.name, "t")
    tagged = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(tagged, "audit").commit()
    commit_many_times(db, lake, feed, 8)
    assert_equal(lake, db)
    assert lake.rows(db.name, "t", snapshot_id=tagged) == rows
