"""What jobs cost a cluster, and how long they take to move. docs/cluster.md has the results."""

import argparse
import contextlib
import itertools
import json
import os
import re
import signal
import tempfile
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from statistics import median

from harness import READER, Server, Serving, Tailrace, wait_until
from harness.etcd import Etcd
from harness.kafka import Kafka
from harness.minio import Minio
from harness.receiver import Receiver
from serving import cpu_seconds, status_bytes

COUNT = 100
SECONDS = 10  # What an idle job or a source costs recurs at this period.
TABLE = "CREATE TABLE t (id SERIAL, name TEXT, price DECIMAL(9, 2), at DATETIME)"
STOPS, STARTS = "it is leaving this node", "streaming from"


def etcd_figures(etcd: Etcd) -> dict[str, float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{etcd.members[0].port}/metrics") as response:
        text = response.read().decode()
    names = {
        "etcd writes": "etcd_server_proposals_applied_total",
        "etcd bytes": "etcd_mvcc_db_total_size_in_use_in_bytes",
        "etcd bytes received": "etcd_network_client_grpc_received_bytes_total",
        "etcd cores": "process_cpu_seconds_total",
    }
    return {key: float(re.findall(rf"^{name} (.+)", text, re.M)[0]) for key, name in names.items()}


def report(title: str, node: Serving, etcd: Etcd, server: Server, writes: str = "") -> None:
    """Totals, and then rates for each second."""

    def counters() -> dict[str, float]:
        return etcd_figures(etcd) | {"node cores": cpu_seconds(node)}

    before, began = counters(), time.monotonic()
    while time.monotonic() < began + SECONDS:
        if writes:
            server.sql(writes)
        time.sleep(0.5)
    after, seconds = counters(), time.monotonic() - began
    process = f"/proc/{node.process.popen.pid}"
    figures = {
        "MB": status_bytes(node, "VmRSS") / 1e6,
        "threads": len(os.listdir(f"{process}/task")),
        "descriptors": len(os.listdir(f"{process}/fd")),
        "connections": server.value(
            "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = %s", [READER]
        ),
    } | {key: (after[key] - before[key]) / seconds for key in after}
    print(f"{title}:", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))


def measure_costs(tailrace: Tailrace, server: Server, has_own_sources: bool) -> None:
    """A connection shares nothing with another, so one server can stand for many."""
    db = server.database()
    db.sql(TABLE)
    with Etcd() as etcd:
        node = Serving(tailrace, db.name, [db.url()], store=etcd.url())
        if not has_own_sources:
            report("no job", node, etcd, server)
        for number in range(COUNT):
            options = "min_checkpoint_frequency = '1s'"
            if has_own_sources:
                node.sql(f"CREATE EXTERNAL CONNECTION source{number} AS '{db.url()}'")
                options += f", source = 'source{number}'"
            node.create(f"CREATE CHANGEFEED FOR t INTO 'nodelocal://1/{number}' WITH {options}")
        node.process.wait_for_stderr(STARTS, COUNT)
        title = f"{COUNT} jobs on {COUNT if has_own_sources else 1} sources"
        report(f"{title}, idle", node, etcd, server)
        if not has_own_sources:
            insert = f"INSERT INTO {db.name}.t (name) VALUES ('x')"
            report(f"{title}, a file each second", node, etcd, server, insert)
        node.process.stop()


class Cluster:
    """Three nodes with the default lease. Moves are timed by the nodes' logs."""

    def __init__(self, tailrace: Tailrace, etcd: Etcd, *source: str) -> None:
        self._tailrace = tailrace
        self._arguments = [*source, "--log-format", "json"]
        self._store = etcd.url()
        self._all: list[Serving] = []
        self.nodes: list[Serving] = []  # The live ones, oldest first.
        for _ in range(3):
            self._add()

    def _add(self) -> None:
        self.nodes.append(Serving(self._tailrace, "node", self._arguments, store=self._store))
        self._all.append(self.nodes[-1])

    def _times_of(self, phrase: str, since: float) -> dict[int, float]:
        """When each job has last logged it."""
        lines = (line for node in self._all for line in node.process.stderr.split("\n")[:-1])
        entries = (json.loads(line) for line in lines if phrase in line)
        times = sorted((datetime.fromisoformat(e["time"]).timestamp(), e["job"]) for e in entries)
        return {job: at for at, job in times if at >= since}

    def await_starts(self, count: int, since: float) -> dict[int, float]:
        def starts() -> dict[int, float] | None:
            time.sleep(1)  # Reading the logs takes the cores from the nodes.
            found, stops = self._times_of(STARTS, since), self._times_of(STOPS, since)
            is_over = len(found) >= count and all(found.get(j, 0) > at for j, at in stops.items())
            return found if is_over else None

        found: dict[int, float] = wait_until(starts, f"{count} jobs to start", timeout=120)
        return found

    def _hand_overs(self, count: int, since: float) -> dict[int, float]:
        starts, stops = self.await_starts(count, since), self._times_of(STOPS, since)
        return {job: starts[job] - at for job, at in stops.items()}

    def join(self) -> dict[int, float]:
        """This and what follows return how many seconds each job that moved stood still."""
        total = sum(row["running_jobs"] for row in self.nodes[0].sql("SHOW NODES"))
        count, began = total // (len(self.nodes) + 1), time.time()
        self._add()
        return self._hand_overs(count, began)

    def _take_node_of(self, job_id: int) -> tuple[Serving, int]:
        """Also how many jobs it has."""
        (job,) = self.nodes[0].sql(f"SHOW JOB {job_id}")
        listed = self.nodes[0].sql("SHOW NODES")
        at = [row["node_id"] for row in listed].index(job["coordinator_id"])
        return self.nodes.pop(at), listed[at]["running_jobs"]

    def stop_node_of(self, job_id: int) -> dict[int, float]:
        (node, count), began = self._take_node_of(job_id), time.time()
        node.process.stop()
        return self._hand_overs(count, began)

    def kill_node_of(self, job_id: int, with_leader_of: Etcd | None = None) -> dict[int, float]:
        """The leader goes silent, as on a machine that has lost its power."""
        leader = with_leader_of.leader().process if with_leader_of else None
        (node, count), began = self._take_node_of(job_id), time.time()
        node.process.kill()
        if leader:
            leader.send_signal(signal.SIGSTOP)
        starts = self.await_starts(count, began)
        if leader:
            leader.send_signal(signal.SIGCONT)
        return {job: at - began for job, at in starts.items()}


@contextlib.contextmanager
def steady_writes(server: Server, database: str) -> Iterator[None]:
    is_over = threading.Event()

    def write() -> None:
        with server.session(database) as session:
            while not is_over.wait(0.01):
                session.sql("INSERT INTO t (name) VALUES ('x')")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        is_over.set()
        writer.join()


def print_gaps(title: str, gaps: list[float]) -> None:
    print(f"{title}: {len(gaps)} moves, median {median(gaps):.2f} s, longest {max(gaps):.2f} s")


def measure_moves(tailrace: Tailrace, server: Server) -> None:
    """A job for each sink, under writes."""
    db = server.database()
    db.sql(TABLE)
    with (
        Etcd(3) as etcd,
        Minio() as minio,
        Kafka() as kafka,
        Receiver() as receiver,
        Server("mariadb") as target,
        steady_writes(server, db.name),
    ):
        uris = {
            "files": "nodelocal://1/out",
            "S3": minio.bucket().uri(),
            "Kafka": f"kafka://{kafka.brokers}",
            "MySQL": target.url(db.name, user="root", password=""),
            "webhook": receiver.uri(),
        }
        cluster = Cluster(tailrace, etcd, db.url())
        sinks = {
            cluster.nodes[0].create(f"CREATE CHANGEFEED FOR t INTO '{uri}'"): sink
            for sink, uri in uris.items()
        }
        cluster.await_starts(len(sinks), 0)
        gaps = defaultdict(list)

        def note(event: str, moved: dict[int, float]) -> None:
            for job, seconds in moved.items():
                gaps[f"{event}, {sinks[job]}"].append(seconds)

        for job in [*sinks] * 3:
            note("planned", cluster.stop_node_of(job))
            note("planned", cluster.join())
        for has_leader, job in itertools.product((False, True), sinks):
            event = "a node dies" + " with etcd's leader" * has_leader
            note(event, cluster.kill_node_of(job, etcd if has_leader else None))
            note("planned", cluster.join())
    for title, seconds in sorted(gaps.items()):
        print_gaps(title, seconds)


def measure_crowd(tailrace: Tailrace, server: Server, count: int) -> None:
    """Each job has a source of its own, and a row to commit before each move."""
    db = server.database()
    db.sql(TABLE)
    insert = f"INSERT INTO {db.name}.t (name) VALUES ('x')"
    with Etcd(3) as etcd:
        cluster = Cluster(tailrace, etcd)
        first = cluster.nodes[0]
        for number in range(count):
            first.sql(f"CREATE EXTERNAL CONNECTION s{number} AS '{db.url()}'")
        report(f"{count} sources without jobs, one node of three", first, etcd, server)

        def create(number: int) -> int:
            job_id: int = cluster.nodes[number % 3].create(
                f"CREATE CHANGEFEED FOR {db.name}.t INTO 'nodelocal://1/{number}'"
                f" WITH source = 's{number}'"
            )
            return job_id

        with ThreadPoolExecutor(3) as pool:
            job = max(pool.map(create, range(count)))
        cluster.await_starts(count, 0)
        before, began = etcd_figures(etcd)["etcd bytes received"], time.time()
        listed = len(first.sql("SHOW JOBS"))
        print(f"SHOW JOBS lists {listed} in {time.time() - began:.2f} s,", end=" ")
        print(f"and etcd receives {etcd_figures(etcd)['etcd bytes received'] - before:.0f} bytes")

        moves: dict[str, Callable[[], dict[int, float]]] = {
            "a node dies": lambda: cluster.kill_node_of(job),
            "a node joins": cluster.join,
            "a node stops": lambda: cluster.stop_node_of(job),
        }
        for title, move in moves.items():
            server.sql(insert)
            began = time.time()
            print_gaps(title, list(move().values()))
            print(f"  all in under {time.time() - began:.0f} s")
        title = f"{count} jobs, one node of two"
        report(f"{title}, idle", cluster.nodes[0], etcd, server)
        report(f"{title}, a file each in {SECONDS} s", cluster.nodes[0], etcd, server, insert)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["costs", "moves", "crowd"])
    parser.add_argument("--jobs", type=int, default=1000, help="of the crowd; default: 1000")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("mariadb", "--max-connections=10000") as server,
        contextlib.closing(Tailrace(Path(folder))) as tailrace,
    ):
        if arguments.part == "moves":
            measure_moves(tailrace, server)
        elif arguments.part == "crowd":
            measure_crowd(tailrace, server, arguments.jobs)
        else:
            for has_own_sources in (False, True):
                measure_costs(tailrace, server, has_own_sources)


if __name__ == "__main__":
    main()
