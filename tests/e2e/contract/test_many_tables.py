"""Jobs with so many tables that their checkpoints are kept in parts.

Each test looks at the stored form last, so that a failure there says that no row went wrong.
"""

import itertools
import signal

import pytest

from cluster.nodes import Nodes
from contract.checkpoints import everywhere, in_etcd, in_sqlite
from contract.kills import SLOW_SCAN, in_mid_scan, kill_at
from contract.ledger import MANY
from contract.sinks import SINKS, Files, Kafka, MySql, each_sink
from copying.move import Move
from serve.jobs import Job

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

KEEPERS = [kind for kind in SINKS if kind.keeps_checkpoint]
# A part that is no longer needed must be gone after this many.
MOST_COMMITS_TO_ERASE = 100


def assert_in_parts(checkpoints):
    for stored in checkpoints:
        stored.assert_in_parts()


@each_sink([Files, *KEEPERS])
def test_a_job_of_few_tables_keeps_one_record(feed, ledger):
    ledger.create("t", "u")
    feed.catch_up()
    assert {(stored.version, len(stored.parts)) for stored in everywhere(feed)} == {(1, 0)}


@each_sink()
def test_kills_in_mid_scan_among_ddl_lose_and_repeat_nothing(feed, sink, ledger):
    """Exactly once, and Bounded."""
    ledger.create(MANY[0])
    ledger.create(*MANY[1:], rows=3)
    with in_mid_scan(feed, MANY[0]):
        if not sink.pauses_at_drop:
            # One has been scanned, and the other never will be.
            ledger.drop(MANY[0], MANY[-1])
            ledger.history = {row: v for row, v in ledger.history.items() if row[0] != MANY[-1]}
        for number, points in enumerate(sink.crash_points):
            ledger.create(f"new{number}")
            for point in points:
                kill_at(feed, point)
        checkpoints = everywhere(feed)
    feed.catch_up()
    ledger.assert_delivered(sink, after_kills=True)
    assert_in_parts(checkpoints + everywhere(feed))


@each_sink()
def test_kills_in_the_stream_among_ddl_lose_and_repeat_nothing(feed, sink, ledger):
    """Exactly once, and Bounded."""
    ledger.create(*MANY)
    feed.catch_up()
    tables = iter(MANY)
    for number, points in enumerate(sink.crash_points):
        ledger.create(f"new{number}")
        for point in points:
            ledger.churn(table := next(tables))
            if not sink.pauses_at_drop:
                ledger.drop(table)
            ledger.churn(f"new{number}")
            kill_at(feed, point)
    feed.catch_up()
    ledger.assert_delivered(sink, after_kills=True)
    assert_in_parts(everywhere(feed))


@each_sink([MySql])
def test_one_row_commits_of_500_tables_write_little_to_the_target(feed, sink, ledger):
    """Bounded: a commit costs what it changed."""
    ledger.create(*(f"t{number:03}" for number in range(500)))
    feed.start("--until", "now").wait(timeout=240)
    process = feed.start()
    ledger.await_insert(process, "t000", sink)  # What a start writes is not counted.
    before = sink.target.server.binlog_bytes()
    for table in ledger.names[::25]:
        ledger.await_insert(process, table, sink)
    written = sink.target.server.binlog_bytes() - before
    assert written < 200_000


@each_sink(KEEPERS)
def test_with_an_older_store_a_feed_goes_on_from_its_sinks_checkpoint(feed, sink, ledger):
    """Exactly once: the sink has the parts that the store has never seen."""
    ledger.create(*MANY)
    feed.catch_up()
    older = feed.store.read_bytes()
    ledger.create(*(f"new{number}" for number in range(10)))
    ledger.churn(MANY[0])
    feed.catch_up()
    assert not list(feed.store.parent.glob(f"{feed.store.name}-wal"))
    feed.store.write_bytes(older)
    # The second run has only what the first took over into the store.
    for _ in range(2):
        for table in ("new0", MANY[1]):
            ledger.churn(table)
        feed.catch_up()
        ledger.assert_delivered(sink)
    assert_in_parts(everywhere(feed))


@each_sink([MySql])
def test_a_killed_copy_resumes_from_its_target_alone(tailrace, sink, ledger):
    """Exactly once, and No false success."""
    ledger.create(*MANY, rows=3)
    move = Move(tailrace, ledger.db, sink.target)
    process = move.start("--rate", 10)
    process.wait_for(lambda: sink.rows(MANY[0]), "copied rows")
    process.kill()
    for point in ("before-checkpoint", "after-checkpoint"):
        ledger.create(point.partition("-")[0] + "_it")
        move.copy("--rate", 10, env={"TAILRACE_CRASH_AT": point}, expect=-signal.SIGKILL)
    stored = sink.stored(sink.target.value("SELECT job_id FROM tailrace.checkpoints"))
    assert stored.is_scanning
    move.follow().kill()
    ledger.churn(MANY[0])
    assert not list(tailrace.folder.glob("*.db"))
    move.copy()
    move.verify()
    ledger.assert_delivered(sink)
    stored.assert_in_parts()


@each_sink([Files, Kafka])
def test_dropped_tables_are_forgotten(feed, sink, ledger):
    """Bounded."""
    ledger.create(*MANY)
    feed.catch_up()
    before = everywhere(feed)
    process = feed.start()
    for batch in range(5):
        scratch = [f"scratch_of_a_nightly_report_{batch}_{number}" for number in range(30)]
        ledger.create(*scratch)
        ledger.await_insert(process, scratch[-1], sink)
        ledger.drop(*scratch)
    for commits in itertools.count():
        ledger.await_insert(process, MANY[0], sink)
        growth = [now.size / then.size for now, then in zip(everywhere(feed), before, strict=True)]
        if max(growth) <= 3 or commits == MOST_COMMITS_TO_ERASE:
            break
    process.stop()
    ledger.churn(MANY[1])
    feed.catch_up()  # No part that it needs has been erased.
    ledger.assert_delivered(sink)
    assert max(growth) <= 3
    assert_in_parts(everywhere(feed))


def test_a_served_job_is_paused_altered_rescanned_and_resumed(serve, ledger):
    """Exactly once, but for the rows that a rescan was asked for."""
    ledger.create(*MANY, "extra", rows=3)
    serving = serve(ledger.db.url())
    job = Job(serving, "t*", SLOW_SCAN)
    sink = Files(job.out)
    serving.process.wait_for(lambda: sink.rows(MANY[0]), "scanned rows")
    job.do("PAUSE JOB {}")
    job.wait_for_status("paused")
    checkpoints = [in_sqlite(serving.store)]
    assert checkpoints[0].is_scanning
    job.do("ALTER CHANGEFEED {} ADD extra WITH initial_scan UNSET scan_rate")
    checkpoints.append(in_sqlite(serving.store))
    serving.restart(kill=True)
    job.do("RESUME JOB {}")
    ledger.await_all(serving.process, sink)
    ledger.assert_delivered(sink)

    job.do("PAUSE JOB {}")
    job.wait_for_status("paused")
    job.do("ALTER CHANGEFEED {} RESCAN")
    checkpoints.append(in_sqlite(serving.store))
    job.do("RESUME JOB {}")
    ledger.history = {row: values * 2 for row, values in ledger.history.items()}
    serving.process.wait_for(lambda: sink.history() == ledger.history, "every row again")
    ledger.await_insert(serving.process, "extra", sink)
    serving.process.stop()
    ledger.assert_delivered(sink)
    assert_in_parts([*checkpoints, in_sqlite(serving.store)])


def test_a_job_moves_from_a_file_to_etcd_in_mid_scan(tailrace, serve, ledger, etcd, key_prefix):
    """Exactly once."""
    ledger.create(*MANY, rows=3)
    lone = serve(ledger.db.url(), io_dir=tailrace.folder)
    job = Job(lone, "*", SLOW_SCAN)
    sink = Files(job.out)
    lone.process.wait_for(lambda: sink.rows(MANY[0]), "scanned rows")
    job.do("PAUSE JOB {}")
    job.wait_for_status("paused")
    lone.process.stop()
    before = in_sqlite(lone.store)
    assert before.is_scanning

    nodes = Nodes(tailrace, etcd.url(key_prefix), ledger.db.url())
    tailrace.run("move-jobs", lone.store, nodes.store)
    node = job.serving = nodes.add()
    nodes.owner(job.id)
    job.do("ALTER CHANGEFEED {0} UNSET scan_rate; RESUME JOB {0}")
    ledger.await_all(node.process, sink)
    node.restart()
    ledger.churn(MANY[0])
    ledger.await_all(node.process, sink)
    ledger.assert_delivered(sink)
    assert_in_parts([before, in_etcd(etcd, key_prefix, job.id)])
    assert etcd.value(key_prefix, "format") == b"2"
