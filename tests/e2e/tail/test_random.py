"""Random tables and transactions, judged against SELECT.

TAILRACE_SEEDS=100-199 tries other seeds; a test's name holds the one that replays it.
"""

import functools
import os

import pytest

from random_sql import Workload, run_allowing_conflicts
from tail.judging import DEFAULT_METADATA, judge_afterwards, judge_live

_first, _, _last = os.environ.get("TAILRACE_SEEDS", "1-6").partition("-")
SEEDS = range(int(_first), int(_last or _first) + 1)

pytestmark = [pytest.mark.servers("all"), pytest.mark.parametrize("seed", SEEDS)]


def statements(seed, server):
    workload = Workload(seed, server)
    return [*workload.set_up(), *workload.transactions(40)]


def test_with_full_metadata(seed, db, tailrace):
    run = functools.partial(run_allowing_conflicts, db)
    judge_afterwards(tailrace, db, statements(f"full {seed}", db.server), run)


def test_with_default_metadata(seed, db, tailrace, set_global):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor])
    run = functools.partial(run_allowing_conflicts, db)
    judge = judge_live if seed % 2 else judge_afterwards
    judge(tailrace, db, statements(f"default {seed}", db.server), run)
