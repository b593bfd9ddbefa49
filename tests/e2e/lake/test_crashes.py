"""Kills at each step of a commit, and runs that stand still there while another goes on."""

import shutil
import signal
from pathlib import Path

import pytest

from contract.kills import kill_at
from feed.changefeed import fill
from lake.checks import assert_equal, assert_no_stray_files, was_read_anew
from lake.lakes import CatalogLake

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

POINTS = [
    "file-staged",
    "before-checkpoint",
    "after-checkpoint",
    "before-commit",
    "before-hint",
    "after-first-publish",
    "after-publish",
]


def points_of(lake):
    return [p for p in POINTS if p != "before-hint" or not isinstance(lake, CatalogLake)]


def in_a_folder_unless_long(test):
    others = [pytest.param(place, marks=pytest.mark.long) for place in ("bucket", "catalog")]
    return pytest.mark.parametrize("lake", ["folder", *others], indirect=True)(test)


@pytest.fixture
def feed(db, changefeed, lake):
    """A batch that is repeated shows in `heap`, whose rows are only ever counted."""
    fill(db, "t", 40)
    db.sql("CREATE TABLE heap (n INT); INSERT INTO heap VALUES (1), (1), (1)")
    return changefeed(db, "keep_snapshots = 3", into=lake, tables="*")


def write(db):
    db.sql("""
        BEGIN;
        INSERT INTO t SELECT MAX(id) + 1, 'new' FROM t;
        UPDATE t SET v = MD5(v) ORDER BY id LIMIT 3;
        DELETE FROM t ORDER BY id LIMIT 1;
        INSERT INTO heap SELECT MAX(n) + 1 FROM heap;
        INSERT INTO heap VALUES (1), (1);
        DELETE FROM heap WHERE n = 1 LIMIT 1;
        COMMIT""")


def assert_goes_on(db, feed, lake):
    assert not was_read_anew(feed.catch_up())
    assert_equal(lake, db)


@in_a_folder_unless_long
def test_a_kill_at_each_step_of_a_batch(db, feed, lake):
    feed.catch_up()
    for point in points_of(lake):
        write(db)
        kill_at(feed, point)
        assert_goes_on(db, feed, lake)
        assert_no_stray_files(lake, db)


@in_a_folder_unless_long
def test_kills_in_a_row_in_a_rescan_and_without_the_index(db, feed, lake):
    feed.catch_up()
    for point in points_of(lake):
        write(db)
        kill_at(feed, point, "--rescan")
        shutil.rmtree(feed.cache, ignore_errors=True)
    feed.catch_up()
    assert_equal(lake, db)
    write(db)
    assert_goes_on(db, feed, lake)
    assert_no_stray_files(lake, db)


@pytest.mark.long
@pytest.mark.parametrize("point", POINTS)
def test_a_kill_in_the_first_commit(db, feed, lake, point):
    kill_at(feed, point)
    write(db)
    feed.catch_up()
    assert_equal(lake, db)
    assert_no_stray_files(lake, db)


def until_it_compacts(db, feed, start):
    """`start()` runs the feed, and is true if that has reached a compaction."""
    feed.catch_up()
    for _ in range(8):
        write(db)
        if result := start():
            return result
    raise AssertionError("it never compacted")


@in_a_folder_unless_long
def test_a_kill_in_a_compaction(db, feed, lake):
    crash = {"TAILRACE_CRASH_AT": "during-compaction"}
    until_it_compacts(db, feed, lambda: feed.catch_up(env=crash, expect=None).returncode == -9)
    assert_goes_on(db, feed, lake)
    write(db)
    assert_goes_on(db, feed, lake)
    assert_no_stray_files(lake, db)


def frozen_at(feed, point):
    """The process, or None if it has caught up without getting there."""
    process = feed.start("--until", "now", env={"TAILRACE_FREEZE_AT": point})

    def is_over():
        if process.returncode is not None:
            return True
        return ") T " in Path(f"/proc/{process.popen.pid}/stat").read_text()

    process.wait_for(is_over, point)
    return process if process.returncode is None else None


@in_a_folder_unless_long
@pytest.mark.parametrize(
    "point",
    [
        "before-commit",
        *(
            pytest.param(point, marks=pytest.mark.long)
            for point in [*POINTS, "during-compaction"]
            if point != "before-commit"
        ),
    ],
)
def test_an_old_run_that_wakes_changes_nothing(db, feed, lake, point, tmp_path):
    """As after a failover, another run goes on from the store. It has a copy, as one is locked."""
    if point in POINTS and point not in points_of(lake):
        pytest.skip("a catalog has no hint")
    old = until_it_compacts(db, feed, lambda: frozen_at(feed, point))
    for path in tmp_path.glob(f"{feed.store.name}*"):
        if path.is_file():
            shutil.copy(path, tmp_path / f"next-{path.name}")
    feed.store = tmp_path / f"next-{feed.store.name}"
    # Enough for the metadata file that the old run would write to have come and gone.
    for _ in range(14):
        write(db)
        feed.catch_up()
    before = {name: lake.load(db.name, name).snapshots() for name in ("t", "heap")}

    old.popen.send_signal(signal.SIGCONT)
    old.wait(expect=None)
    assert {name: lake.load(db.name, name).snapshots() for name in before} == before
    assert_equal(lake, db)
    write(db)
    assert_goes_on(db, feed, lake)
