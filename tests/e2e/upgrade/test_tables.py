"""A `copy`, and a feed into MySQL. TAILRACE_SEED=N tries other writes."""

import json

import pymysql
import pytest

from copying.move import ACROSS, ALIKE, Move
from copying.test_time_zones import ROWS as ZONED_ROWS
from copying.test_time_zones import (
    SALES,
    assert_application_sees_the_same,
    assert_indexes_are_sound,
)
from copying.zones import TOKYO, in_zone
from harness import DEFAULT_SETTINGS
from judge.promises import assert_kept
from judge.tables import WatchedTables
from judge.test_copy_trials import ROWS, SEED, _steps, _versions, snapshot_breaches
from judge.writers import Writers

pytestmark = pytest.mark.default_settings

SLOW_RATE = 200
CHECKPOINT_WRITERS = (
    "SELECT id FROM information_schema.processlist WHERE info LIKE 'UPDATE tailrace.checkpoints%'"
)


@pytest.fixture
def move(db, to_kind, shared_server, tailrace):
    target = shared_server(to_kind, DEFAULT_SETTINGS).database()
    yield Move(tailrace, db, target)
    target.drop()
    target.server.sql("DROP DATABASE IF EXISTS tailrace")


class Copy:
    def __init__(self, _tailrace, move):
        self._move = move

    def start(self, rate=None):
        flags = ("--rate", rate) if rate else ()
        return self._move.start(*flags, "--with", "scan_chunk_rows=40")

    def finish(self):
        self._move.copy("--lock", "none")


class Feed:
    def __init__(self, tailrace, move):
        self._tailrace = tailrace
        self._move = move

    def start(self, rate=None):
        options = "scan_chunk_rows = 40" + (f", scan_rate = {rate}" if rate else "")
        statement = f"CREATE CHANGEFEED FOR * INTO '{self._move.target_url}' WITH {options}"
        return self._tailrace.start("run", self._move.source_url, statement)

    def finish(self):
        self._move.feed()


def checkpoint_in(target):
    try:
        rows = target.sql("SELECT checkpoint FROM tailrace.checkpoints WHERE sequence > 0")
    except (pymysql.ProgrammingError, pymysql.OperationalError):  # There is no such table yet.
        return None
    return json.loads(rows[0][0]) if rows else None


def await_rows(process, target, is_scan):
    """Waits until it commits more rows, of a scan or of the stream after that."""

    def progress():
        checkpoint = checkpoint_in(target)
        if not checkpoint or bool(checkpoint["scans"]) != is_scan:
            return None
        return checkpoint["scans"] if is_scan else target.value("SELECT COUNT(*) FROM history")

    seen = set()
    process.wait_for(lambda: seen.add(repr(progress())) or len(seen - {"None"}) > 2, "more rows")


def kill_in_a_commit(process, target):
    """With the commit's rows written, and its checkpoint not yet."""
    with target.server.session() as holder:
        holder.sql("BEGIN; SELECT * FROM tailrace.checkpoints FOR UPDATE")
        process.wait_for(lambda: target.sql(CHECKPOINT_WRITERS), "a commit to wait")
        process.kill()


def snapshot(target):
    """As the judge of `copy` takes them."""
    target.sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    checkpoint = checkpoint_in(target)
    is_whole = not checkpoint["scans"] and not checkpoint["in_transaction"]
    taken = _versions(target), list(_steps(target)) if is_whole else None
    target.sql("COMMIT")
    return taken


@pytest.mark.parametrize(("kind", "to_kind"), ACROSS)
@pytest.mark.parametrize("phase", ["scan", "stream"])
@pytest.mark.parametrize("command", [Copy, Feed])
def test_todays_program_finishes_the_tables(tailrace, released, move, command, phase):
    print("TAILRACE_SEED =", SEED)
    key_count = WatchedTables(move.source, ROWS).key_count
    first, target, is_scan = _versions(move.source), move.target, phase == "scan"
    mover = command(tailrace, move)
    with released():
        process = mover.start(SLOW_RATE if is_scan else None)
    process.wait_for(lambda: checkpoint_in(target), "its start")
    with Writers(move.source, key_count, f"{SEED} {command.__name__} {phase}"):
        await_rows(process, target, is_scan)
        kill_in_a_commit(process, target)
        snapshots = [snapshot(target)]
        assert bool(checkpoint_in(target)["scans"]) == is_scan

        process = mover.start()
        await_rows(process, target, is_scan=False)
        process.stop()
        snapshots.append(snapshot(target))
    assert not process.lines, "verification raised a false alarm"
    mover.finish()
    move.assert_equal()
    assert_kept(snapshot_breaches(first, _steps(move.source), snapshots))


@pytest.mark.parametrize(("kind", "to_kind"), ALIKE)
def test_what_a_release_has_computed_in_utc_is_computed_anew(released, move):
    with in_zone(TOKYO, move.source, move.target):
        move.source.sql(f"{SALES}; INSERT INTO visits {ZONED_ROWS}")
        with released():
            process = move.start()
        process.wait_for_stderr(f"compared {move.source.name}.visits").stop()
        move.source.sql("DELETE FROM visits WHERE id = 3")
        move.copy()
        assert_application_sees_the_same(move)
        assert move.target.sql("SELECT id FROM visits WHERE day = '2024-01-02'") == [(2,)]
        assert_indexes_are_sound(move.target)
