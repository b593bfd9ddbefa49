"""The MySQL sink behind random DDL of every spelling, with writes in between.

The feed reads each stretch of the history after its end, so most statements are repeated on the
target long after the source's catalog has moved on. TAILRACE_SEED=N tries another history.
"""

import os
import random

import pytest

from copying.move import MARIADB, MYSQL, Move
from copying.shapes import assert_same_shapes
from harness import DEFAULT_SETTINGS, Server
from schemas.history import History

SEED = int(os.environ.get("TAILRACE_SEED", "1"))


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", [MARIADB, MYSQL])
def test_rows_and_definitions_stay_equal(tailrace, kind):
    print("TAILRACE_SEED =", SEED)
    rng = random.Random(SEED)
    with (
        Server(kind, DEFAULT_SETTINGS) as source,
        Server(kind, DEFAULT_SETTINGS) as target,
        History(source, SEED) as history,
    ):
        moves = [
            Move(tailrace, source.database(name, is_new=False), target.database(name))
            for name in history.databases
        ]
        feed = (
            f"CREATE CHANGEFEED FOR {', '.join(history.patterns)}"
            f" INTO '{target.url(user='root', password=None)}' WITH on_drop = 'apply'"
        )
        history.run_until(4)
        copied_anew = 0
        while history.accepted < 400:
            try:
                run = tailrace.run("run", source.url(), feed, "--until", "now")
                copied_anew += run.stderr.count("copied anew")
                for move in moves:
                    move.assert_equal()
                    assert_same_shapes(move)
            except AssertionError:
                print(*(step.statement.text for step in history.steps[-60:]), sep="\n")
                raise
            history.run_until(history.accepted + rng.choice([1, 5, 20]))
    print("copied anew:", copied_anew)
