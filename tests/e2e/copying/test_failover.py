"""A copy whose SOURCE lists a primary and its replica."""

import signal

import pytest

from cluster.test_failover import Pair
from copying.move import MARIADB, PAGE, differences, outcome, press_button
from feed.changefeed import add_dogs, assert_says, fill
from harness import PASSWORD, READER

GTIDS = ("--coordinates", "gtid")


@pytest.fixture
def pair(move, fresh_server):
    """Its replica is the first host of the source."""
    servers = Pair(fresh_server)
    move.source = servers.db
    move.source_url = servers.url.replace(f"{READER}:{PASSWORD}@", "root@")
    servers.catch_up()
    return servers


def test_a_running_copy_moves_to_the_replica_and_cuts_over_once_that_is_promoted(move, pair):
    fill(pair.db, "rats", 600)
    for _ in range(3):  # So that the primary's file coordinates are past all of the replica's.
        pair.primary.rotate()
    flags = [*PAGE, "--lock", "read-only", "--with", "scan_chunk_rows=20"]
    running = move.start(*GTIDS, *flags, "--rate", "80").wait_for_stderr("compared")
    assert_says(running, f"reading 127.0.0.1:{pair.primary.port}")
    add_dogs(pair.db, 3)
    move.await_target(running, "SELECT MAX(id) FROM dogs", [(3,)])
    pair.catch_up()
    pair.primary.kill()
    assert move.target.value("SELECT COUNT(*) FROM rats") < 600

    press_button(running).wait_for_stderr(
        "is read-only, so the application may write to another host"
    )
    assert running.stderr.count(f"compared {pair.db.name}.dogs") == 2
    with pair.replica.session(pair.db.name) as session:
        session.sql("DELETE FROM dogs WHERE id = 1; UPDATE rats SET v = 'promoted'")
    pair.promote().close()
    done = press_button(running.wait_for_stderr("ready to cut over", 2)).wait()
    assert outcome(done)["source_coordinate"] == pair.replica.coordinate("gtid")
    assert pair.replica.value("SELECT @@read_only")
    move.source.server = pair.replica
    move.assert_equal(["dogs", "rats"])
    move.target.sql("DELETE FROM rats WHERE id = 7")
    assert differences(move.verify(expect=1)) == [("missing", "rats", [7])]


@pytest.mark.servers(MARIADB)
def test_a_replica_that_lacks_rows_is_refused_and_by_file_any_other_server(move, pair):
    fill(pair.db, "rats", 1)
    pair.catch_up()
    by_gtid = move.follow(*GTIDS, tables=["dogs"])
    replica, primary = (f"127.0.0.1:{server.port}" for server in (pair.replica, pair.primary))
    move.source_url = move.source_url.replace(f"{replica},{primary}", f"{primary},{replica}")
    by_file = move.follow(tables=["rats"])  # It begins on the first host.
    pair.replica.sql("STOP REPLICA")
    add_dogs(pair.db, 3)
    move.await_target(by_gtid, "SELECT MAX(id) FROM dogs", [(3,)])
    lacking = pair.primary.coordinate("gtid")
    pair.primary.kill()
    pair.replica.sql("RESET REPLICA ALL; SET GLOBAL read_only = OFF")
    by_gtid.wait(3).assert_error(f"lacks {lacking}", fix="--rescan")
    by_file.wait(3).assert_error("a different server")

    move.copy(*GTIDS, "--rescan", tables=["dogs"])
    assert move.target.sql("SELECT id FROM dogs") == [(1,), (2,)]


@pytest.mark.servers(MARIADB)
def test_the_host_that_a_killed_cutover_locked_is_the_one_given_back(move, pair):
    refused = move.copy(*GTIDS, "--primary", pair.primary.url(), expect=2)
    refused.assert_error("several hosts", fix="leave out --primary")
    crash = {"TAILRACE_CRASH_AT": "after-lock"}
    move.copy(*GTIDS, "--lock", "read-only", env=crash, expect=-signal.SIGKILL)
    assert pair.primary.value("SELECT @@read_only")
    move.follow(*GTIDS).stop()
    assert not pair.primary.value("SELECT @@read_only")
    assert pair.replica.value("SELECT @@read_only")
