"""Random DDL and writes under default row metadata, judged against the catalog and SELECT.

TAILRACE_SEEDS=100-199 tries other seeds, and TAILRACE_STATEMENTS sets how many DDL statements the
server must accept for each. A failure counts all differences by kind, and shows the shortest of
each kind, or TAILRACE_EXAMPLES of them. To replay a seed of the long test, give it to the others,
with TAILRACE_STATEMENTS=1000.
"""

import os
import tempfile
import warnings

import pytest

from harness import DEFAULT_SETTINGS, Server
from schemas.check_definitions import check_definitions
from schemas.check_rows import FeedCheck, check_tail
from schemas.differences import Differences
from schemas.history import History, ServerCrash

STATEMENTS_BETWEEN_CATCH_UPS = 50

pytestmark = [pytest.mark.servers("all"), pytest.mark.default_settings]


def seeds(default):
    first, _, last = os.environ.get("TAILRACE_SEEDS", default).partition("-")
    return range(int(first), int(last or first) + 1)


def statements(default):
    return int(os.environ.get("TAILRACE_STATEMENTS", default))


def fail_at_any(differences):
    if report := differences.report():
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize("seed", seeds("1"))
def test_definitions_and_rows_agree_with_the_server(seed, server, tailrace, set_global):
    set_global(innodb_file_per_table=0)  # DDL takes half the time.
    differences, count = Differences(), statements(300)
    with History(server, seed) as history:
        feed = FeedCheck(history, differences, tailrace)
        while history.accepted < count:
            history.run_until(min(count, history.accepted + STATEMENTS_BETWEEN_CATCH_UPS))
            feed.catch_up()
        check_definitions(history, differences)
        check_tail(history, differences, tailrace)
    fail_at_any(differences)


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_many_statements(kind, tailrace):
    differences, pending = Differences(), list(seeds("101-125"))
    in_memory = tempfile.mkdtemp(dir="/dev/shm")
    with Server(kind, DEFAULT_SETTINGS, "--innodb-file-per-table=0", folder=in_memory) as server:
        for seed in pending:
            try:
                with History(server, seed) as history:
                    history.run_until(statements(1000))
                    check_definitions(history, differences)
                    check_tail(history, differences, tailrace)
            except ServerCrash as crash:
                # Random DDL finds the servers' own bugs too. Another seed takes this one's place.
                warnings.warn(f"{kind} crashed: {crash}", stacklevel=1)
                pending.append(max(pending) + 1)
    fail_at_any(differences)
