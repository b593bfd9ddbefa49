"""A node freezes at a chosen step, is succeeded, and wakes."""

import signal
from pathlib import Path

import pytest

from cluster.nodes import Nodes
from feed.changefeed import QUICK, add_dogs
from feed.destinations import Folder
from harness.kafka import Kafka
from kafka.clusters import Topics

pytestmark = pytest.mark.servers("mariadb")


def points(*always, long=()):
    rare = [pytest.param(point, marks=pytest.mark.long) for point in long]
    return pytest.mark.parametrize("point", [*always, *rare])


def is_frozen(process):
    return "\nState:\tT" in Path(f"/proc/{process.popen.pid}/status").read_text()


@pytest.fixture
def freeze_and_wake(tailrace, etcd, key_prefix, dogs, point):
    """freeze_and_wake(uri, ids): `ids()` gives the keys that the sink shows."""
    nodes = Nodes(tailrace, etcd.url(key_prefix, "lease=2s"), dogs.url())

    def run(uri, ids):
        def deliver(node, last):
            node.process.wait_for(lambda: last in ids(), f"the row {last}")
            assert ids() == list(range(1, last + 1))

        first = nodes.add()
        job_id = first.create(f"CREATE CHANGEFEED FOR dogs INTO '{uri}' WITH {QUICK}")
        deliver(first, 2)
        frozen = nodes.add({"TAILRACE_FREEZE_AT": point}).process
        first.process.stop()
        add_dogs(dogs, 3)
        frozen.wait_for(lambda: is_frozen(frozen), f"the point {point}")

        successor = nodes.add()
        add_dogs(dogs, 4)
        deliver(successor, 4)
        frozen.popen.send_signal(signal.SIGCONT)
        add_dogs(dogs, 5)
        frozen.wait_for_stderr("it has left this node")
        add_dogs(dogs, 6)
        deliver(successor, 6)
        assert successor.job(job_id)["status"] == "running"

    return run


STORAGE = ["file-recorded", "file-staged", "after-first-publish", "after-publish"]


@points("before-checkpoint", "after-checkpoint", long=STORAGE)
def test_files(freeze_and_wake, tailrace):
    out = Folder(tailrace.folder / "out")
    freeze_and_wake(out.uri(), out.ids)


@points("after-checkpoint", long=["before-checkpoint", *STORAGE])
def test_s3(freeze_and_wake, prefix):
    freeze_and_wake(prefix.uri(), prefix.ids)


@pytest.fixture(scope="module")
def kafka():
    with Kafka() as running:
        yield running


@pytest.mark.xdist_group("fenced kafka")
@points(long=["before-take-over", "during-recovery", "before-checkpoint", "after-checkpoint"])
def test_kafka(freeze_and_wake, kafka, point):
    out = Topics(kafka, f"{point}-")
    freeze_and_wake(out.uri(), out.ids)


@points(
    "before-take-over",
    "during-take-over",
    long=["during-recovery", "before-checkpoint", "after-checkpoint"],
)
def test_mysql(freeze_and_wake, tailrace, server):
    """The target's own log shows a row that is written twice."""
    target = server.database()
    tail = tailrace.follow(target.url(), "*")
    try:
        freeze_and_wake(
            target.url(user="root", password=None), lambda: [m["key"][0] for m in tail.messages]
        )
    finally:
        tailrace.close()
        target.drop()
        server.sql("DROP DATABASE IF EXISTS tailrace")
