"""Nodes share jobs, answer for each other, and take over from each other."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.nodes import Nodes
from feed.changefeed import add_dogs, fill
from harness import wait_until
from harness.etcd import Etcd
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")


def started_job(node, folder="out"):
    job = Job(node, folder=folder)
    job.wait_for_ids([1, 2])
    return job


def test_jobs_even_out_when_nodes_come_and_go(nodes, dogs):
    first = nodes.add()
    jobs = [started_job(first, f"out{number}") for number in range(6)]
    second, third = nodes.add(), nodes.add()
    add_dogs(dogs, 3)
    nodes.wait_for_loads([2, 2, 2])
    listed = third.sql("SHOW NODES")
    assert [(row["node_id"], row["status"]) for row in listed] == [
        (node.id, "live") for node in (first, second, third)
    ]
    assert listed[1]["name"].endswith(f":{second.port}")
    assert [entry["id"] for entry in second.jobs()] == [job.id for job in reversed(jobs)]
    second.process.wait_for(lambda: second.get("/metrics").text.count("_job_info{") == 2)

    first.process.stop()
    assert len(second.sql("SHOW NODES")) == 2
    add_dogs(dogs, 4)
    nodes.wait_for_loads([3, 3])
    for job in jobs:
        job.serving = second
        job.wait_for_ids([1, 2, 3, 4])


def test_any_node_answers_any_statement(nodes, dogs, etcd, key_prefix):
    fill(dogs, "cats", 1)
    owner = nodes.add()
    job = started_job(owner)
    other = job.serving = nodes.add()
    other.wait_for_job(job.id, lambda entry: entry["rows"] == 2 and entry["recent"])
    assert other.get(f"/api/v1/jobs/{job.id}/history").json["samples"]
    assert "is not paused" in job.refusal("ALTER CHANGEFEED {} ADD cats")
    assert "does not exist" in other.refusal("PAUSE JOB 7")

    job.do("PAUSE JOB {} WITH REASON = 'lunch'")
    assert (job.shown["status"], job.shown["running_status"]) == ("paused", "lunch")
    assert [job.shown["coordinate"]] == [entry["position"] for entry in owner.jobs()]
    altered = job.do("ALTER CHANGEFEED {} ADD cats WITH initial_scan SET updated")
    assert "cats" in altered["rows"][0][1]
    job.do("RESUME JOB {}")
    job.wait_for_ids([1], "cats")
    assert "cannot take back" in job.do("ALTER CHANGEFEED {} RESCAN dogs")["notices"][0]
    job.wait_for_ids([1, 2, 1, 2], "dogs")
    with other.stream("CREATE CHANGEFEED FOR dogs") as lines:
        assert next(lines)["row"][:2] == ["dogs", "[1]"]
    assert nodes.owner(job.id) is owner

    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(other.sql, f"SHOW JOB WHEN COMPLETE {job.id}")
        job.do("CANCEL JOB {}")
        assert ended.result()[0]["status"] == "canceled"
    wait_until(
        lambda: not any("/questions/" in k or "/answers/" in k for k in etcd.keys(key_prefix)),
        "the nodes' messages to be erased",
    )


def test_connections_are_the_whole_clusters(nodes, dogs):
    first, second = nodes.add(), nodes.add()
    first.sql(f"CREATE EXTERNAL CONNECTION shop AS '{dogs.url()}'")
    job = Job(second, "dogs", "source = 'shop'")
    job.wait_for_ids([1, 2])
    assert f"job {job.id} uses shop" in first.refusal("DROP EXTERNAL CONNECTION shop")
    first.sql(f"ALTER EXTERNAL CONNECTION shop AS '{dogs.url(timeout='9s')}'")
    second.process.wait_for_stderr("streaming from", 2)
    first.sql(f"CANCEL JOB {job.id}; DROP EXTERNAL CONNECTION shop")
    assert [row["connection_name"] for row in second.sql("SHOW EXTERNAL CONNECTIONS")] == [
        "default"
    ]


def test_a_node_that_froze_past_its_lease_delivers_nothing_twice(tailrace, etcd, key_prefix, dogs):
    nodes = Nodes(tailrace, etcd.url(key_prefix, "lease=2s"), dogs.url())
    job = started_job(frozen := nodes.add())
    successor = job.serving = nodes.add()
    frozen.process.popen.send_signal(signal.SIGSTOP)
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])
    frozen.process.popen.send_signal(signal.SIGCONT)
    frozen.process.wait_for_stderr("it has left this node")
    nodes.wait_for_loads([0, 1])
    add_dogs(dogs, 4)
    job.wait_for_ids([1, 2, 3, 4])
    assert job.shown["status"] == "running"
    assert "error:" not in frozen.process.stderr

    successor.process.kill()
    job.serving = frozen
    add_dogs(dogs, 5)
    job.wait_for_ids([1, 2, 3, 4, 5])
    assert not job.out.leftovers()


def test_without_etcd_feeds_wait_and_streams_go_on(tailrace, dogs):
    with Etcd() as etcd:
        nodes = Nodes(tailrace, etcd.url(), dogs.url())
        job = started_job(node := nodes.add())
        etcd.members[0].kill()
        add_dogs(dogs, 3)
        refusal = node.request("POST", "/api/v1/sql", {"sql": "SHOW JOBS"}).refusal()
        assert "is not available" in refusal
        with node.open("GET", "/?tables=dogs") as stream:
            assert stream.status == 200
        node.process.wait_for(lambda: "_job_error_info{" in node.get("/metrics").text)
        assert job.out.ids() == [1, 2]
        etcd.members[0].start()
        job.wait_for_ids([1, 2, 3])
        assert "has left this node" not in node.process.stderr


def test_a_node_that_stops_hands_over_a_few_jobs_at_a_time(nodes, dogs):
    first = nodes.add()
    jobs = [Job(first, folder=f"out{number}") for number in range(30)]
    second = nodes.add()
    nodes.wait_for_loads([15, 15])
    first.process.stop()
    add_dogs(dogs, 3)
    for job in jobs:
        job.serving = second
        job.wait_for_ids([1, 2, 3])
    steps = re.findall(r"it (is leaving|has left) this node", first.process.stderr)
    assert steps.count("has left") == len(jobs)
    assert "has left" in steps[:10], "all jobs stood still at once"
    assert "has left" in steps[30:40], "all jobs stood still at once"


def test_a_file_job_pauses_on_a_node_that_does_not_share_its_folder(nodes, dogs, tmp_path):
    first = nodes.add(io_dir=tmp_path / "shared")
    job = started_job(first)
    stranger = nodes.add(io_dir=tmp_path / "own")
    first.process.stop()
    add_dogs(dogs, 3)
    paused = stranger.wait_for_status(job.id, "paused")
    assert "--external-io-dir" in paused["error"]
    assert not (tmp_path / "own").exists()

    (tmp_path / "own").symlink_to(tmp_path / "shared")
    job.serving = stranger
    job.do("RESUME JOB {}")
    job.wait_for_ids([1, 2, 3])
