"""A job's index of cascades, as the job goes from node to node."""

import signal

import pytest

from cluster.nodes import Nodes
from cluster.test_fencing import is_frozen
from harness import wait_until
from serve.family import ROWS, ChildJob, index_files, make_family

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@pytest.fixture
def nodes(tailrace, etcd, key_prefix, db):
    make_family(db)
    return Nodes(tailrace, etcd.url(key_prefix, "lease=2s"), db.url())


def assert_did_not_scan(node):
    assert "scanning" not in node.process.stderr and "built anew" not in node.process.stderr


def test_it_goes_along_in_the_shared_folder(nodes, db, tailrace):
    shared = tailrace.folder / ".tailrace-jobs"
    first = nodes.add()
    job = ChildJob(first)
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 1)
    second = job.serving = nodes.add()
    assert second.job(job.id)["cascaded_rows"] == 1 and second.job(job.id)["cascade_index"]["bytes"]
    first.process.kill()
    job.assert_cascade_is_delivered(db, 2)
    assert_did_not_scan(second)

    (tailrace.folder / "link").symlink_to(shared)
    for uri in [
        "nodelocal://1/.tailrace-jobs",
        f"nodelocal://1/link/{job.id}",
        f"file://{index_files(shared)[0].parent}",
        f"iceberg+file://{shared}/lake",
    ]:
        assert "server's own files" in str(
            second.refusal(f"CREATE CHANGEFEED FOR child INTO '{uri}'")
        )

    job.do("CANCEL JOB {}")
    wait_until(lambda: not index_files(shared), "the files to go")


def test_without_a_shared_folder_it_is_built_anew_in_silence(nodes, db, tailrace, prefix):
    folders = [tailrace.folder / name for name in ("one", "two")]
    first = nodes.add(io_dir=folders[0])
    job = ChildJob(first, into=prefix)
    job.wait_for_index()
    second = job.serving = nodes.add(io_dir=folders[1])
    first.process.stop()
    second.process.wait_for_stderr(f"scanned {db.name}.child")
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 1)
    assert len(job.out.lines()) == ROWS + 1

    job.do("CANCEL JOB {}")
    assert index_files(folders[0])
    nodes.add(io_dir=folders[0])
    wait_until(lambda: not any(map(index_files, folders)), "both nodes' files to go")


def test_another_cluster_leaves_it_alone(nodes, db, tailrace, etcd, key_prefix):
    job = ChildJob(nodes.add())
    job.wait_for_index()
    other = Nodes(tailrace, etcd.url(key_prefix + "-other"), db.url())
    node = other.add()
    ChildJob(node, folder="other").wait_for_index()
    node.process.stop()
    [own] = [
        each
        for each in (tailrace.folder / ".tailrace-jobs").iterdir()
        if not (each / str(job.id)).exists()
    ]
    (own / "1").mkdir()
    other.add()
    wait_until(lambda: not (own / "1").exists(), "it to remove what is not of its jobs")
    assert len({file.parent for file in index_files(tailrace.folder)}) == 2


@pytest.mark.parametrize(
    "point", ["before-pump", pytest.param("index-synced", marks=pytest.mark.long)]
)
def test_a_node_that_wakes_spoils_nothing(nodes, db, point):
    first = nodes.add()
    job = ChildJob(first, "diff")
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 1)
    frozen = nodes.add({"TAILRACE_FREEZE_AT": point}).process
    first.process.stop()
    db.sql("DELETE FROM parent WHERE id = 2")
    frozen.wait_for(lambda: is_frozen(frozen), f"the point {point}")

    # The successor merges the small files, and keeps the large one.
    successor = job.serving = nodes.add()
    for parent in range(3, 10):
        job.assert_cascade_is_delivered(db, parent)
    frozen.popen.send_signal(signal.SIGCONT)
    frozen.wait_for_stderr("it has left this node").stop()
    assert point != "before-pump" or "built anew" in frozen.stderr, "it was to miss a file"
    job.do("PAUSE JOB {}")
    job.do("RESUME JOB {}")
    job.assert_cascade_is_delivered(db, 10)
    assert job.deleted() == list(range(1, 11))
    assert_did_not_scan(successor)


def test_it_moves_to_etcd_and_back(nodes, db, tailrace, serve):
    lone = serve(db.url(), io_dir=tailrace.folder)
    job = ChildJob(lone)
    job.wait_for_index()
    lone.process.stop()
    tailrace.run("move-jobs", lone.store, nodes.store, "--external-io-dir", tailrace.folder)
    node = job.serving = nodes.add()
    job.assert_cascade_is_delivered(db, 1)
    node.process.stop()
    tailrace.run("move-jobs", nodes.store, lone.store, "--external-io-dir", tailrace.folder)
    [folder] = {file.parent for file in index_files(tailrace.folder)}
    assert folder.stat().st_mode & 0o077 == 0
    lone.start()
    job.serving = lone
    job.assert_cascade_is_delivered(db, 2)
    assert_did_not_scan(node)
    assert_did_not_scan(lone)
