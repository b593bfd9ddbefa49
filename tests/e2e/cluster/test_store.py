"""Reaching etcd, and moving jobs between stores."""

import pytest

from cluster.nodes import Nodes
from feed.changefeed import add_dogs
from harness import PASSWORD
from harness.etcd import Etcd
from serve.jobs import Job
from tail.certificates import Authority

pytestmark = pytest.mark.servers("mariadb")


def test_jobs_move_to_etcd_and_back(tailrace, serve, nodes, dogs, etcd, key_prefix):
    lone = serve(dogs.url(), io_dir=tailrace.folder)
    assert [(row["node_id"], row["status"]) for row in lone.sql("SHOW NODES")] == [(1, "live")]
    lone.sql(f"CREATE EXTERNAL CONNECTION shop AS '{dogs.url()}'")
    job = Job(lone, "dogs", "source = 'shop'")
    job.wait_for_ids([1, 2])
    tailrace.run("move-jobs", lone.store, nodes.store, expect=1).assert_error("in use")
    lone.process.stop()
    assert "moved 1 job from" in tailrace.run("move-jobs", lone.store, nodes.store).stderr
    assert "moved 0 jobs" in tailrace.run("move-jobs", lone.store, nodes.store).stderr

    node = job.serving = nodes.add()
    add_dogs(dogs, 3)
    job.wait_for_ids([1, 2, 3])
    refused = tailrace.run("move-jobs", nodes.store, lone.store, expect=1)
    refused.assert_error(f"a node has job {job.id}", fix="stop all the nodes")
    node.process.stop()
    alias = nodes.store.replace("127.0.0.1", "localhost")
    tailrace.run("move-jobs", nodes.store, alias, expect=2).assert_error("stores are one")
    tailrace.run("move-jobs", nodes.store, lone.store)
    assert not any(str(job.id) in key for key in etcd.keys(key_prefix))

    lone.start()
    job.serving = lone
    add_dogs(dogs, 4)
    job.wait_for_ids([1, 2, 3, 4])


def test_tls_and_a_login_whose_token_is_lost(tailrace, dogs, tmp_path, closed_port):
    authority = Authority(tmp_path, "authority")
    with Etcd(1, "--bcrypt-cost=4", authority=authority) as etcd:
        (member,) = etcd.members
        etcd.require_login(PASSWORD)
        login, trust = f"feeds:{PASSWORD}@", f"ssl-ca={authority.path}"
        for url, cause in [
            (etcd.url(login=login), "is not trusted"),
            (etcd.url(query=trust), "user name is empty"),
            (etcd.url(query=trust, login="feeds:wrong@"), "authentication failed"),
            (etcd.url("elsewhere", trust, login), "permission denied"),
        ]:
            arguments = ("serve", "--listen", "127.0.0.1:0", "--store", url)
            tailrace.run(*arguments, expect=1).assert_error(cause)

        store = etcd.url(query=trust, login=f"{login}127.0.0.1:{closed_port},")
        assert "store: etcds://127" in tailrace.run("serve", "--store", store, "--check").stdout
        nodes = Nodes(tailrace, store, dogs.url())
        job = Job(nodes.add())
        job.wait_for_ids([1, 2])
        member.kill()
        member.start()
        add_dogs(dogs, 3)
        job.wait_for_ids([1, 2, 3])
        job.serving = nodes.add()
        assert job.do("PAUSE JOB {}")["tag"] == "PAUSE JOBS 1"
