"""`copy` is killed again and again, while an application cascades and migrates.

It must never pause, and definitions and rows must end equal. A table that is copied anew would
hide an earlier fault, so the two sides are also compared along the way. TAILRACE_SEED=N tries
another graph, and other faults.
"""

import collections
import contextlib
import os
import random
import re
import signal
import time

import pytest

from copying.move import ACROSS, ALIKE, MYSQL, Move
from copying.shapes import assert_same_shapes
from harness import DEFAULT_SETTINGS, Server
from judge.application import Application

SEED = os.environ.get("TAILRACE_SEED", "1")
POINTS = ["", "", "", "before-ddl", "after-ddl", "before-checkpoint", "after-checkpoint"]
KILLS_BETWEEN_LOOKS = 10


def assert_alike(move):
    """An online change that fails leaves working tables, which are not the application's."""
    ours, theirs = (
        sorted(name for (name,) in db.sql("SHOW TABLES") if not name.startswith("_"))
        for db in (move.source, move.target)
    )
    assert ours == theirs
    move.assert_equal(ours)
    assert_same_shapes(move, ours)


def judge(tailrace, kinds, kills, kills_in_scans=0):
    print("TAILRACE_SEED =", SEED)
    rng = random.Random(f"{SEED} {kinds}")
    tally = collections.Counter()
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Server(kind, DEFAULT_SETTINGS)) for kind in kinds]
        move = Move(tailrace, *(server.database() for server in servers))
        application = Application(move.source, f"{SEED} {kinds}")
        flags = ["--with", "scan_chunk_rows=15"]

        def count_new_copies(copy):
            tally["copied anew for a cascade"] += copy.stderr.count("as a cascade has")
            tally["copied anew for DDL"] += copy.stderr.count("will be copied anew:")

        def kill(*more):
            point = rng.choice(POINTS)
            copy = move.start(*flags, *more, "--rate", "100", env={"TAILRACE_CRASH_AT": point})
            # Some runs get as far as a scan or a comparison, for which they must have caught up.
            sign = rng.choice(["streaming from", "tailrace: (scann|compared)"])
            copy.wait_for(lambda: re.search(sign, copy.stderr) or copy.returncode, sign, 180)
            time.sleep(rng.uniform(0, 1.2))  # So that it strikes at a random instant.
            copy.kill()
            copy.wait(-signal.SIGKILL)
            assert not copy.lines, f"verification found differences: {copy.lines} {copy}"
            tally["kills"] += 1
            tally["kills in a scan"] += "tailrace: scann" in copy.stderr
            count_new_copies(copy)

        while tally["kills"] < kills or tally["kills in a scan"] < kills_in_scans:
            with application:
                kill(*["--rescan"] * (tally["kills"] % 20 == 10))
                for _ in range(KILLS_BETWEEN_LOOKS - 1):
                    kill()
            look = move.start(*flags)
            look.wait_for(
                lambda look=look: "ready to cut" in look.stderr or look.lines, timeout=180
            )
            count_new_copies(look)
            assert not look.stop().lines, look
            assert_alike(move)
        move.copy(*flags)
        assert_alike(move)
    tally += application.tally
    print(dict(sorted(tally.items())))
    return tally


@pytest.mark.timeout(300)
def test_a_few_kills(tailrace):
    assert judge(tailrace, ALIKE[0], kills=10)["DDL"]


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kinds", [*ALIKE, *ACROSS, (MYSQL, "mysql-9")], ids="-".join)
def test_200_kills(tailrace, kinds):
    tally = judge(tailrace, kinds, kills=200, kills_in_scans=30)
    assert tally["online changes"] >= 3
