"""Three nodes and three members of etcd as the host of a trial, and what befalls them."""

import contextlib
import itertools
import signal
import time

from cluster.nodes import Nodes
from judge.hosts import Host, statement_for

_NODE_COUNT = 3
_FIRST_GROUP = 40_010
ETCD_GROUPS = range(40_000, 40_003)


class Cluster(Host):
    """The trial's `process` is a node that no fault is holding up."""

    feed_count = 2

    def __init__(self, trial, tailrace, etcd, network=None):
        super().__init__(trial, tailrace)
        self.etcd = etcd
        self.network = network
        self.nodes = Nodes(tailrace, etcd.url(query="lease=3s"), trial.source_url)
        self.job_ids = []
        self._groups = itertools.count(_FIRST_GROUP)

    def start(self, *_, env, **popen_options):
        while len(self.nodes.live) < _NODE_COUNT:
            group = next(self._groups) if self.network and self.network.can_cut else None
            self.nodes.add(env, group=group, **popen_options).group = group
        node = self.nodes.live[-1]
        self.job_ids = self.job_ids or [node.create(statement_for(f)) for f in self._trial.feeds]
        return node.process

    def do(self, statement):
        """Through any node. `{}` stands for the first job's id."""
        node = self._trial.rng.choice(self.nodes.live)
        return node.sql(statement.replace("{}", str(self.job_ids[0])))

    def unset(self, option):
        self.do(f"PAUSE JOB {{}}; ALTER CHANGEFEED {{}} UNSET {option}; RESUME JOB {{}}")

    def catch_up(self, *_):
        now = time.time_ns()
        self._trial.start()
        self._trial.wait_for(lambda: self._trial.is_resolved_past(now), "the jobs to catch up")
        self._stop_nodes()

    def resume(self):
        """No fault of a cluster may stop a job."""

    def check(self):
        jobs = self.do("SHOW JOBS")
        assert [job["status"] for job in jobs] == ["running"] * len(self.job_ids), jobs

    def end(self):
        self.do("CANCEL JOBS (SELECT job_id FROM [SHOW CHANGEFEED JOBS])")
        for job_id in self.job_ids:
            self.do(f"SHOW JOB WHEN COMPLETE {job_id}")
        self._stop_nodes()

    def _stop_nodes(self):
        for node in self.nodes.live:
            node.process.stop()


def _victim(trial):
    """The first job's node, at a random instant of its work."""
    nodes = trial.host.nodes
    owner = nodes.owner(trial.host.job_ids[0])
    trial.process = nodes.other_than(owner).process
    trial.linger(0.3)
    return owner


def _await_progress(trial):
    """Of the first job, past anything that was on its way."""
    host = trial.host
    (node,) = (node for node in host.nodes.live if node.process is trial.process)

    def position():
        text = f"SHOW CHANGEFEED JOB {host.job_ids[0]}"
        reply = node.request("POST", "/api/v1/sql", {"sql": text})
        if reply.status != 200:
            return None
        job = dict(zip(reply.json["columns"], reply.json["rows"][0], strict=True))
        assert job["status"] == "running", job
        return job["running_status"].startswith(("running", "scanning")) and job["coordinate"]

    seen = set()
    trial.wait_for(lambda: seen.add(position()) or len(seen - {None, False}) > 2, "progress")


def kill_node(trial):
    _victim(trial).process.kill()
    _await_progress(trial)
    trial.start()


def stop_node(trial):
    _victim(trial).process.stop()
    trial.start()


@contextlib.contextmanager
def _replaced(trial, node):
    """On leaving, waits for the node to learn that it has been."""
    losses = node.process.stderr.count("has lost its jobs")
    yield
    node.process.wait_for_stderr("has lost its jobs", losses + 1)


def freeze_node(trial):
    node = _victim(trial)
    with _replaced(trial, node):
        node.process.popen.send_signal(signal.SIGSTOP)
        _await_progress(trial)
        node.process.popen.send_signal(signal.SIGCONT)


def cut_node_from_etcd(trial):
    """It still reaches the source and the sink."""
    node, host = _victim(trial), trial.host
    ports = [member.port for member in host.etcd.members]
    with _replaced(trial, node), host.network.cut(node.group, ports):
        _await_progress(trial)


def kill_leader(trial):
    leader = trial.host.etcd.leader()
    leader.kill()
    _await_progress(trial)
    leader.start()


def freeze_leader(trial):
    leader = trial.host.etcd.leader()
    leader.process.send_signal(signal.SIGSTOP)
    _await_progress(trial)
    leader.process.send_signal(signal.SIGCONT)


def cut_leader_from_members(trial):
    """The nodes still reach it."""
    host = trial.host
    leader = host.etcd.leader()
    with host.network.cut(leader.group, [member.peer_port for member in host.etcd.members]):
        trial.wait_for(lambda: host.etcd.leader() is not leader, "another leader")
        _await_progress(trial)


def lose_quorum(trial):
    trial.host.etcd.leader()
    nodes = [node.process for node in trial.host.nodes.live]

    def complaints():
        return sum(node.stderr.count("is not available") for node in nodes)

    before = complaints()
    lost = trial.rng.sample(trial.host.etcd.members, 2)
    for member in lost:
        member.kill()
    trial.wait_for(lambda: complaints() > before + len(nodes), "the nodes to miss etcd")
    for member in lost:
        member.start()
    _await_progress(trial)


def strike(trial, faults):
    for fault in trial.rng.sample(faults, len(faults)):
        print(fault.__name__, "in the scan" if trial.is_scanning else "")
        trial.count(fault.__name__)
        fault(trial)
        _await_progress(trial)
