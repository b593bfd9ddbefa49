"""`copy`, and so the MySQL sink, before the judge. TAILRACE_SEED=N tries other faults and writes.

The source's record of its changes is copied too. So after each kill the target itself says which
changes it should hold, and they must be exactly those that it does.
"""

import collections
import contextlib
import json
import os
import random
import signal
import time

import pytest

from copying.move import ACROSS, ALIKE, Move
from harness import Proxy, Server
from judge.promises import COMMITTED_ONLY, EXACTLY_ONCE, NO_SILENT_GAP, Breach, assert_kept
from judge.tables import TABLES, WatchedTables
from judge.trial import default_settings
from judge.writers import Writer, Writers

SEED = os.environ.get("TAILRACE_SEED", "1")
ROWS = 1500
_IMAGES = "SELECT topic, old_key, new_key, new FROM history ORDER BY number"


def _versions(db):
    return {
        (table.name, tuple(json.loads(key))): version
        for table in TABLES
        for key, version in db.sql(f"SELECT {table.image('t')} FROM {table.name} t")
    }


def _steps(db):
    """Each change as (row, version), where a deletion has none."""
    for topic, old_key, new_key, new in db.sql(_IMAGES):
        if old_key and old_key != new_key:
            yield (topic, tuple(json.loads(old_key))), None
        if new_key:
            yield (topic, tuple(json.loads(new_key))), new


def snapshot_breaches(first, steps, snapshots):
    """A snapshot is the target's rows, and its own history's steps if that must explain them."""
    lives = collections.defaultdict(list, {row: [version] for row, version in first.items()})
    for row, version in steps:
        lives[row].append(version)
    reached = collections.Counter()
    for versions, own_steps in snapshots:
        for row, version in versions.items():
            if version not in lives[row]:
                yield Breach(COMMITTED_ONLY, f"{row} was {version}, which was never committed")
            elif lives[row].index(version) < reached[row]:
                yield Breach(EXACTLY_ONCE, f"{row} went back to {version}")
            else:
                reached[row] = lives[row].index(version)
        if own_steps is not None:
            due = {row: version for row, version in (first | dict(own_steps)).items() if version}
            for row, _ in due.items() ^ versions.items():
                yield Breach(NO_SILENT_GAP, f"{row} was {versions.get(row)}, not {due.get(row)}")


class CopyTrial:
    def __init__(self, stack, tailrace, kinds, mode):
        seed = f"{SEED} {kinds} {mode}"
        self.rng = random.Random(seed)
        self.tally = collections.Counter()
        options = ["--innodb-autoinc-lock-mode=2", "--max-binlog-size=4M"]
        servers = [
            stack.enter_context(Server(k, *options, *default_settings(k, mode))) for k in kinds
        ]
        self.proxies = [stack.enter_context(Proxy(server.port)) for server in servers]
        self.move = move = Move(tailrace, *(server.database() for server in servers))
        move.source_url = move.source.url(port=self.proxies[0].port, ssl_mode="DISABLED")
        move.target_url = move.target.url(
            user="root", password=None, port=self.proxies[1].port, ssl_mode="DISABLED"
        )
        key_count = WatchedTables(move.source, ROWS).key_count
        self.first = _versions(move.source)
        self.writers = Writers(move.source, key_count, seed)
        self.sweeper = Writer(move.source, key_count, 0, seed)
        self.snapshots = []
        self.flags = ["--coordinates", mode, "--with", "scan_chunk_rows=40"]
        self.process = None

    def copied(self):
        return _versions(self.move.target)

    def steps(self, db):
        return _steps(db)

    def assert_equal(self):
        self.move.assert_equal()

    def checkpoint(self):
        with contextlib.suppress(Exception):
            return json.loads(self.move.target.value("SELECT checkpoint FROM tailrace.checkpoints"))
        return None

    def start(self, crash_at=""):
        self.process = self.move.start(*self.flags, env={"TAILRACE_CRASH_AT": crash_at})

    def await_progress(self):
        before = self.checkpoint()
        self.process.wait_for(lambda: self.checkpoint() not in (None, before), "progress")

    def look(self):
        self.process.wait(-signal.SIGKILL)
        target = self.move.target
        target.sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        checkpoint = self.checkpoint()
        is_whole = not checkpoint["scans"] and not checkpoint["in_transaction"]
        self.snapshots.append((self.copied(), list(self.steps(target)) if is_whole else None))
        target.sql("COMMIT")
        self.tally["kills"] += 1
        self.tally["kills in the scan" if checkpoint["scans"] else "kills after it"] += 1
        assert not self.process.lines, "verification raised a false alarm"

    def kill(self):
        if self.rng.random() < 0.7:
            self.await_progress()
        time.sleep(self.rng.uniform(0, 0.15))  # So that it strikes at a random instant.
        self.process.kill()
        self.look()
        self.start()

    def crash(self):
        self.process.kill()
        self.look()
        self.start(self.rng.choice(["before-checkpoint", "after-checkpoint", "during-recovery"]))
        self.look()
        self.start()

    def cut(self):
        self.await_progress()
        self.rng.choice(self.proxies).cut()
        self.await_progress()

    def sweep(self):
        with self.writers.paused():
            self.sweeper.attempt(lambda: self.sweeper.sweep(every=2, note_bytes=300))
        self.kill()

    def restart_a_server(self):
        self.await_progress()
        server = self.rng.choice([self.move.source.server, self.move.target.server])
        with self.writers.xa_lock:
            server.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
            server.kill()
            server.start()
        self.await_progress()

    def strike(self, kills, also):
        faults = [self.kill] * kills + [self.crash, self.cut, self.sweep, *also]
        self.rng.shuffle(faults)
        for fault in faults:
            self.tally[fault.__name__] += 1
            fault()
            self.writers.check()


class TenantTrial(CopyTrial):
    """The tenant has the rows whose amount is not negative, so most writes move one in or out."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.flags += ["--where", "history: TRUE; amount >= 0", "--leave", "triggers"]
        target = self.move.target
        for table in TABLES:
            target.sql(table.create_sql)
            keys = (", ".join(table.key_at(n)) for n in range(3 * ROWS, 3 * ROWS + 200))
            rows = ", ".join(f"({key}, 0, -1, 'theirs')" for key in keys)
            target.sql(f"INSERT INTO {table.name} VALUES {rows}")
        self.others = _versions(target)

    def copied(self):
        versions = _versions(self.move.target)
        assert self.others.items() <= versions.items(), "another tenant's row was touched"
        return {row: version for row, version in versions.items() if row not in self.others}

    def steps(self, db):
        return ((row, None if new and " -" in new else new) for row, new in _steps(db))

    def assert_equal(self):
        versions = _versions(self.move.source).items()
        assert self.copied() == {row: version for row, version in versions if " -" not in version}


def judge(tailrace, kinds, mode, kills, restarts, make_trial=CopyTrial):
    print("TAILRACE_SEED =", SEED)
    with contextlib.ExitStack() as stack:
        trial = make_trial(stack, tailrace, kinds, mode)
        slow = [trial.restart_a_server] * restarts
        trial.flags += ["--rate", "400"]
        trial.start()
        trial.await_progress()
        with trial.writers:
            trial.strike(kills // 2, slow)
            del trial.flags[-2:]
            trial.kill()
            trial.process.wait_for(lambda: not trial.checkpoint()["scans"], "the scan's end")
            trial.strike(kills // 2, slow)
            trial.await_progress()
        trial.process.stop()
        trial.move.copy(*trial.flags)
        trial.assert_equal()
        steps = trial.steps(trial.move.source)
        assert_kept(snapshot_breaches(trial.first, steps, trial.snapshots))
    print(dict(sorted(trial.tally.items())))
    return trial.tally


def test_a_few_of_each_fault(tailrace):
    tally = judge(tailrace, ACROSS[1], "gtid", kills=4, restarts=0)
    assert tally["kills in the scan"]


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("kinds", "mode"), list(zip(ALIKE + ACROSS, ["gtid", "file", "file", "gtid"], strict=True))
)
def test_200_kills(tailrace, kinds, mode):
    tally = judge(tailrace, kinds, mode, kills=194, restarts=1)
    assert tally["kills"] >= 200
    assert tally["kills in the scan"] >= 50


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("kinds", "mode"), list(zip(ACROSS, ["gtid", "file"], strict=True)))
def test_a_tenants_move_is_killed(tailrace, kinds, mode):
    tally = judge(tailrace, kinds, mode, kills=20, restarts=0, make_trial=TenantTrial)
    assert tally["kills in the scan"]
    assert tally["kills after it"]


@pytest.mark.parametrize(
    ("snapshots", "promise"),
    [
        ([({"k": "made up"}, None)], COMMITTED_ONLY),
        ([({"k": "new"}, None), ({"k": "old"}, None)], EXACTLY_ONCE),
        ([({"k": "old"}, [("k", "new")])], NO_SILENT_GAP),
        ([({"k": "new"}, [("k", "new"), ("k", None)])], NO_SILENT_GAP),
    ],
)
def test_the_judge_can_fail(snapshots, promise):
    found = snapshot_breaches({"k": "old"}, [("k", "new"), ("k", None)], snapshots)
    assert {breach.promise for breach in found} == {promise}
