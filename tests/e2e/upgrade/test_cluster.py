"""Jobs of many tables, whose checkpoints a release keeps whole and today's program in parts."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.nodes import Nodes
from contract.checkpoints import everywhere, in_etcd
from contract.kills import in_mid_scan, kill_at
from contract.ledger import MANY, Ledger
from contract.sinks import Files, Kafka, case
from feed.changefeed import QUICK, Changefeed
from harness import wait_until
from serve.jobs import Job

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

WRITE_PERIOD_SECONDS = 0.1


@contextlib.contextmanager
def continuing_writes(ledger):
    """Gives the ids that have been written to the first table. Leave the ledger alone meanwhile."""
    must_end, keys = threading.Event(), []

    def write():
        for table in itertools.cycle(MANY[1:]):
            ledger.update(table, ledger.insert(table))
            keys.append(ledger.insert(MANY[0]))
            if must_end.wait(WRITE_PERIOD_SECONDS):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield keys
        finally:
            must_end.set()
            writer.result()


@pytest.mark.xdist_group("kafka")
def test_a_cluster_is_upgraded_node_by_node(tailrace, released, db, etcd, key_prefix, request):
    """Exactly once, and Unattended."""
    ledger = Ledger(db)
    ledger.create(*MANY)
    db.sql("CREATE TABLE ballast (id INT PRIMARY KEY)")
    nodes = Nodes(tailrace, etcd.url(key_prefix), db.url())
    with released():
        last_old = nodes.add()
    # The newest jobs move first. So this one stays, and the others go to the other two nodes.
    Job(last_old, "ballast", folder="ballast")
    files = Job(last_old, "t*")
    with Kafka.open(request.getfixturevalue) as kafka:
        sinks = (Files(files.out), kafka)
        statement = f"CREATE CHANGEFEED FOR TABLE t* INTO '{kafka.uri()}' WITH {QUICK}"
        jobs = (files.id, last_old.create(statement))
        for sink in sinks:
            ledger.await_all(last_old.process, sink)

        def assert_run_on(*owners):
            """Each job also commits there, so that the next node gets that one's checkpoint."""
            wait_until(lambda: {nodes.owner(job) for job in jobs} == {*owners}, "the jobs to move")
            count = len(keys)
            wait_until(
                lambda: keys[count:] and all(keys[count] in s.rows(MANY[0]) for s in sinks),
                "a new row in both sinks",
            )

        def versions():
            return {in_etcd(etcd, key_prefix, job).version for job in jobs}

        def assert_a_release_can_read_it():
            assert (etcd.value(key_prefix, "format"), versions()) == (b"1", {1})

        with continuing_writes(ledger) as keys:
            with released():
                old = [nodes.add(), nodes.add()]
            assert_run_on(*old)
            new = []
            for node in old:
                node.process.stop()
                new.append(nodes.add())
                nodes.wait_for_loads([1, 1, 1])
                assert_a_release_can_read_it()
            assert_run_on(*new)
            assert_a_release_can_read_it()

            for node in new:
                node.process.stop()
            assert_run_on(last_old)
            new = [nodes.add(), nodes.add()]
            assert_run_on(*new)
            assert_a_release_can_read_it()

            last_old.process.stop()
            assert_run_on(*new)
            # One that joins now can read what the others have written since.
            newest = nodes.add()
            for node in new:
                node.process.stop()
            assert_run_on(newest)

        for sink in sinks:
            ledger.await_all(newest.process, sink)
            ledger.assert_delivered(sink)
    assert (etcd.value(key_prefix, "format"), versions()) == (b"2", {2})
    for job in jobs:
        in_etcd(etcd, key_prefix, job).assert_in_parts()


@pytest.mark.parametrize("adapter", [case(Files), case(Kafka)])
def test_todays_program_finishes_a_run_of_many_tables(tailrace, released, db, adapter, request):
    """Exactly once."""
    ledger = Ledger(db)
    ledger.create(*MANY, rows=3)
    with adapter.open(request.getfixturevalue) as sink:
        feed = Changefeed(tailrace, db.url(), sink, tables="TABLE *")
        with released(), in_mid_scan(feed, MANY[0]):
            kill_at(feed, "after-checkpoint")
        assert {stored.version for stored in everywhere(feed)} == {1}
        feed.catch_up()
        ledger.create("later")
        ledger.churn(MANY[0])
        feed.catch_up()
        ledger.assert_delivered(sink)
        for stored in everywhere(feed):
            stored.assert_in_parts()
