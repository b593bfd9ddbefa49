"""A cluster before the judge. TAILRACE_SEED=N tries other instants and writes."""

import contextlib
import functools

import pytest

from harness import Server
from harness.etcd import Etcd
from harness.network import Network
from judge import cluster
from judge.tables import TABLES
from judge.test_trials import SEED, SINKS, judge
from judge.trial import Trial, default_settings

FAULTS = [
    *(cluster.kill_node, cluster.stop_node, cluster.freeze_node),
    *(cluster.kill_leader, cluster.freeze_leader, cluster.lose_quorum),
]
PARTITIONS = [cluster.cut_node_from_etcd, cluster.cut_leader_from_members]

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]


@contextlib.contextmanager
def clustered(tailrace, sink, kind, mode):
    """Gives a trial that has not been entered, and the faults that can be dealt here."""
    seed = f"{SEED} cluster {sink} {kind}"
    print("TAILRACE_SEED =", SEED)
    with Network() as network, contextlib.ExitStack() as stack:
        etcd = Etcd(3)
        for member, group in zip(etcd.members, cluster.ETCD_GROUPS, strict=True):
            member.group = group if network.can_cut else None
        stack.enter_context(etcd)
        host = functools.partial(cluster.Cluster, etcd=etcd, network=network)
        host.feed_count = cluster.Cluster.feed_count
        into, options = SINKS[sink](tailrace.folder, seed), default_settings(kind, mode)
        trial = Trial(tailrace, kind, mode, into, seed, host=host, server_options=options)
        yield trial, FAULTS + PARTITIONS * network.can_cut


@pytest.mark.parametrize(
    ("sink", "kind", "mode"),
    [
        ("file", "mariadb", "gtid"),
        ("s3", "mysql-8.4", "file"),
        ("kafka", "mariadb", "file"),
        ("webhook", "mariadb", "gtid"),
    ],
)
def test_each_fault_of_a_cluster(tailrace, sink, kind, mode):
    with clustered(tailrace, sink, kind, mode) as (trial, faults):
        judge(
            trial,
            functools.partial(cluster.strike, faults=[cluster.freeze_node]),
            functools.partial(cluster.strike, faults=faults),
        )


def test_each_fault_of_a_cluster_that_writes_to_mysql(tailrace):
    """The tables, and the source's own record of their changes, must come out equal."""
    with (
        clustered(tailrace, "file", "mariadb", "gtid") as (trial, faults),
        trial,
        Server("mariadb") as target,
    ):
        trial.create_feed()
        names = [*(table.name for table in TABLES), "history"]
        into = target.url(trial.db.name, user="root", password="")
        ((job_id,),) = (
            row.values()
            for row in trial.host.do(
                f"CREATE CHANGEFEED FOR {', '.join(names)} INTO '{into}'"
                " WITH min_checkpoint_frequency = '50ms'"
            )
        )
        trial.host.job_ids.insert(0, job_id)
        with trial.writers:
            cluster.strike(trial, faults)
        queries = [f"CHECKSUM TABLE {trial.db.name}.{name}" for name in names]
        trial.wait_for(
            lambda: all(target.sql(query) == trial.server.sql(query) for query in queries),
            "equal tables",
        )
        trial.host.check()
