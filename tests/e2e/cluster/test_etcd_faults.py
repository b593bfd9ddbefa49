"""etcd's answers are lost, its history is gone, its disk is full, or it holds what is too new."""

import base64

import pytest
import zstandard

from cluster.nodes import Nodes
from feed.changefeed import add_dogs, fill
from harness import PASSWORD
from harness.etcd import Etcd
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")

A_WRITE = b"response_put"


@pytest.fixture
def link(proxy_to, etcd):
    return proxy_to(etcd.members[0].port)


@pytest.fixture
def node(tailrace, link, key_prefix, dogs):
    """It reaches etcd through `link`, and keeps its jobs through an outage of that."""
    return Nodes(tailrace, f"etcd://127.0.0.1:{link.port}/{key_prefix}?lease=5m", dogs.url()).add()


def test_a_write_whose_answer_is_lost_is_done_once(node, link, dogs):
    fill(dogs, "cats", 1)
    link.cut_at(A_WRITE)
    job = Job(node)
    job.wait_for_ids([1, 2])
    link.cut_at(A_WRITE)
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])
    for statement in ("PAUSE JOB {}", "ALTER CHANGEFEED {} ADD cats WITH initial_scan"):
        link.cut_at(A_WRITE)
        job.do(statement)
    link.cut_at(A_WRITE)
    job.do("RESUME JOB {}")
    job.wait_for_ids([1], "cats")
    assert (link.faults, len(node.jobs()), job.out.ids("dogs")) == (5, 1, [1, 2, 3])


def test_a_checkpoint_that_seemed_to_fail_is_published_once(node, link, dogs):
    job = Job(node)
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {0}; RESUME JOB {0}")
    node.process.wait_for_stderr("streaming from", 2)
    link.cut_at(A_WRITE, then_refuse=True)
    add_dogs(dogs, 3)
    node.process.wait_for_stderr("is not available")
    assert job.out.ids() == [1, 2]
    link.restore()
    add_dogs(dogs, 4)
    job.wait_for_ids([1, 2, 3, 4])


def test_an_alter_that_seemed_to_fail_is_not_half_undone(node, link, dogs):
    fill(dogs, "cats", 1)
    job = Job(node)
    job.wait_for_ids([1, 2])
    job.do("PAUSE JOB {}")
    link.cut_at(A_WRITE, then_refuse=True)
    assert "is not available" in job.refusal("ALTER CHANGEFEED {} ADD cats WITH initial_scan")
    link.restore()
    job.do("RESUME JOB {}")
    job.wait_for_ids([1], "cats")
    dogs.sql("INSERT INTO cats (id) VALUES (2)")
    job.wait_for_ids([1, 2], "cats")


def test_a_node_catches_up_on_history_that_has_been_compacted(node, link, nodes, etcd):
    link.refuse()
    other = nodes.add()
    job = Job(other)
    job.wait_for_ids([1, 2])
    other.process.stop()
    (member,) = etcd.members
    revision = member.call("maintenance/status")["header"]["revision"]
    assert member.call("kv/compaction", revision=revision, physical=True)
    link.restore()
    node.process.wait_for_stderr("streaming from")
    assert node.job(job.id)["status"] == "running"


def test_feeds_wait_while_etcd_is_out_of_space(tailrace, dogs):
    with Etcd() as etcd:
        job = Job(node := Nodes(tailrace, etcd.url(), dogs.url()).add())
        job.wait_for_ids([1, 2])
        (member,) = etcd.members
        alarm = {"memberID": member.call("maintenance/status")["header"]["member_id"]}
        assert member.call("maintenance/alarm", action="ACTIVATE", alarm="NOSPACE", **alarm)
        add_dogs(dogs, 3)
        node.process.wait_for_stderr("space exceeded")
        assert job.out.ids() == [1, 2]
        assert member.call("maintenance/alarm", action="DEACTIVATE", alarm="NOSPACE", **alarm)
        job.wait_for_ids([1, 2, 3])


def test_a_connection_of_a_later_release_stops_no_other_work(nodes, etcd, key_prefix):
    pair = {
        "key": f"/{key_prefix}/shared/connections/new".encode(),
        "value": zstandard.compress(f"pigeon://me:{PASSWORD}@loft".encode()),
    }
    encoded = {name: base64.b64encode(part).decode() for name, part in pair.items()}
    assert etcd.members[0].call("kv/put", **encoded)
    job = Job(node := nodes.add())
    job.wait_for_ids([1, 2])
    assert "passing over the external connection new" in node.process.stderr
