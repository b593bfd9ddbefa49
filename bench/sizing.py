"""What a job, a source and a checkpoint cost a node and etcd. docs/cluster.md has the results."""

import contextlib
import os
import re
import signal
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from harness import READER, Server, Serving, Tailrace
from harness.etcd import Etcd
from serving import cpu_seconds, status_bytes

COUNT = 50
SECONDS = 20
CROWD = 300


def etcd_figures(etcd: Etcd) -> dict[str, float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{etcd.members[0].port}/metrics") as response:
        text = response.read().decode()
    names = {
        "etcd writes": "etcd_server_proposals_applied_total",
        "etcd bytes": "etcd_mvcc_db_total_size_in_use_in_bytes",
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


def measure(tailrace: Tailrace, server: Server, has_own_sources: bool) -> None:
    """A connection shares nothing with another, so one server can stand for many."""
    db = server.database()
    db.sql("CREATE TABLE t (id SERIAL, name TEXT, price DECIMAL(9, 2), at DATETIME)")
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
        node.process.wait_for_stderr("streaming from", COUNT)
        title = f"{COUNT} jobs on {COUNT if has_own_sources else 1} sources"
        report(f"{title}, idle", node, etcd, server)
        if not has_own_sources:
            insert = f"INSERT INTO {db.name}.t (name) VALUES ('x')"
            report(f"{title}, a file each second", node, etcd, server, insert)
        node.process.stop()


def measure_crowd(tailrace: Tailrace, server: Server) -> None:
    db = server.database()
    db.sql("CREATE TABLE t (id SERIAL)")
    with Etcd(3) as etcd:
        nodes = [Serving(tailrace, "crowd", [db.url()], store=etcd.url()) for _ in range(3)]
        for number in range(CROWD):
            nodes[number % 3].create(f"CREATE CHANGEFEED FOR t INTO 'nodelocal://1/{number}'")

        def starts() -> int:
            return sum(node.process.stderr.count("streaming from") for node in nodes)

        began = time.monotonic()
        listed = len(nodes[0].sql("SHOW JOBS"))
        print(f"SHOW JOBS lists {listed} in {time.monotonic() - began:.2f} s")
        for end in (signal.SIGKILL, signal.SIGTERM):
            moving = nodes[0].sql("SHOW NODES")[-1]["running_jobs"]
            ended = nodes.pop().process
            due, began = starts() + moving, time.monotonic()
            ended.popen.send_signal(end)
            while starts() < due:
                time.sleep(0.1)
            print(f"{moving} jobs run again {time.monotonic() - began:.1f} s after {end.name}")
            ended.wait(None)
        report(f"{CROWD} jobs on one node and source, idle", nodes[0], etcd, server)
        nodes[0].process.stop()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("mariadb", "--max-connections=1000") as server,
        contextlib.closing(Tailrace(Path(folder))) as tailrace,
    ):
        if sys.argv[1:] == ["crowd"]:
            measure_crowd(tailrace, server)
            return
        for has_own_sources in (False, True):
            measure(tailrace, server, has_own_sources)


if __name__ == "__main__":
    main()
