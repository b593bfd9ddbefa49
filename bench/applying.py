"""The MySQL sink beside the server's own replica, on the same stretch of binlog."""

import contextlib
import functools
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Server
from harness.process import PROGRAM
from measure import cpu_seconds
from moving import running_target
from relay import relay
from source import SYSBENCH, BenchError, Source, Workload, running_source

ROUND_TRIP = 0.010

# What each replica is given beyond the server's defaults.
REPLICAS = {
    "mariadb": {
        "replica": "slave_parallel_threads = 0",
        "replica, 4 threads": (
            "slave_parallel_threads = 4, GLOBAL slave_parallel_max_queued = 16777216"
        ),
    },
    "mysql": {
        "replica": "replica_parallel_workers = 4, GLOBAL replica_preserve_commit_order = ON",
        "replica, in any order": (
            "replica_parallel_workers = 4, GLOBAL replica_preserve_commit_order = OFF"
        ),
        "replica, 1 worker": (
            "replica_parallel_workers = 1, GLOBAL replica_preserve_commit_order = OFF"
        ),
    },
}


@dataclass(frozen=True)
class Applied:
    seconds: float
    target_cpu_seconds: float
    own_cpu_seconds: float  # Of tailrace.


class Race:
    """`source` has logged nothing after `workload`, so no replica fetches more than the sink."""

    def __init__(self, source: Source, target: Server, workload: Workload) -> None:
        self._source, self._target, self._workload = source, target, workload
        self._table = f"{workload.name}.{workload.table}"
        self._expected = self._checksum(source.server)
        target.sql(f"SET GLOBAL server_id = 2; CREATE DATABASE {workload.name}")
        start = f"{workload.name}.start"
        create = source.server.sql(f"SHOW CREATE TABLE {self._table}")[0][1]
        target.sql(f"USE {workload.name}; {create}; RENAME TABLE {self._table} TO {start}")
        rows = source.server.sql(f"SELECT * FROM {start}") if workload.name == SYSBENCH else []
        for at in range(0, len(rows), 5000):
            some = rows[at : at + 5000]
            target.sql(f"INSERT INTO {start} VALUES {', '.join(['%s'] * len(some))}", some)

    def time(self, apply: Callable[[], float]) -> Applied:
        """`apply` returns its own CPU seconds."""
        start_table = f"{self._workload.name}.start"
        is_mysql_8_4 = self._target.kind not in ("mariadb", "mysql-8.0")
        self._target.sql(f"""
            DROP DATABASE IF EXISTS tailrace; DROP TABLE IF EXISTS {self._table};
            CREATE TABLE {self._table} LIKE {start_table};
            INSERT INTO {self._table} SELECT * FROM {start_table};
            RESET {"BINARY LOGS AND GTIDS" if is_mysql_8_4 else "MASTER"}""")
        self._source.empty_scratch()
        cpu_before, start = cpu_seconds(self._target.pid), time.perf_counter()
        own_cpu = apply()
        seconds = time.perf_counter() - start
        target_cpu = cpu_seconds(self._target.pid) - cpu_before
        if self._target.sql("SHOW REPLICA STATUS"):
            self._target.sql("STOP REPLICA; RESET REPLICA ALL")
        if self._checksum(self._target) != self._expected:
            raise BenchError(f"the target's {self._table} differs from the source's")
        return Applied(seconds, target_cpu, own_cpu)

    def replicate(self, settings: str) -> float:
        source, target = self._source.server, self._target
        file, offset = self._workload.since.split(":")
        word = "MASTER" if source.is_mariadb else "SOURCE"
        change = "MASTER" if source.is_mariadb else "REPLICATION SOURCE"
        target.sql(f"""
            SET GLOBAL {settings};
            CHANGE {change} TO {word}_HOST = '127.0.0.1', {word}_PORT = {source.port},
                {word}_USER = 'root', {word}_LOG_FILE = '{file}', {word}_LOG_POS = {offset},
                {word}_SSL = 0{", MASTER_USE_GTID = no" if source.is_mariadb else ""};
            START REPLICA""")
        last = source.coordinate("gtid")
        if source.is_mariadb:
            file, offset = self._workload.until.split(":")
            is_done = target.value(f"SELECT MASTER_POS_WAIT('{file}', {offset}, 3600) >= 0")
        else:
            # MySQL's workers tell their position only a few times a second.
            uuid, end = last.partition(":")[0], int(last.rpartition("-")[2])
            wanted = f"{uuid}:{end - self._workload.commits + 1}-{end}"
            is_done = target.value(f"SELECT WAIT_FOR_EXECUTED_GTID_SET('{wanted}', 3600) = 0")
        if not is_done:
            raise BenchError(f"the replica stopped: {target.sql('SHOW REPLICA STATUS')}")
        return 0

    def sink(self, program: Path, port: int) -> float:
        plain = {"user": "root", "password": None, "ssl_mode": "DISABLED"}
        feed = (
            f"CREATE CHANGEFEED FOR {self._table} INTO '{self._target.url(port=port, **plain)}'"
            f" WITH cursor = '{self._workload.since}'"
        )
        command: list[str | Path] = [program, "run", self._source.server.url(**plain), feed]
        done = subprocess.run(
            ["time", "--format=%U %S", *command, "--until", self._workload.until],
            capture_output=True,
            check=False,
            cwd=self._source.scratch,
        )
        if done.returncode != 0:
            raise BenchError(f"the sink failed:\n{done.stderr.decode()}")
        return sum(map(float, done.stderr.split()[-2:]))

    def _checksum(self, server: Server) -> object:
        names = ", ".join(row[0] for row in server.sql(f"SHOW COLUMNS FROM {self._table}"))
        return server.sql(
            f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS('|', {names}))) FROM {self._table}"
        )


@contextlib.contextmanager
def running_race(like: Source, name: str) -> Iterator[tuple[Race, Server]]:
    data = like.server.folder.with_name(f"apply-{name}")
    with running_source(like.server.kind, like.scale, data) as source:
        workload = source.workload(name)
        with running_target(source) as target:
            yield Race(source, target, workload), target


def time_applying(like: Source, name: str, rounds: int) -> dict[str, list[Applied]]:
    """The samples of each replica, then of the sink, near and far. They take turns."""
    with running_race(like, name) as (race, target), relay(target.port, ROUND_TRIP) as far:
        entries: list[tuple[str, Callable[[], float]]] = [
            (label, functools.partial(race.replicate, settings))
            for label, settings in REPLICAS[target.flavor].items()
        ]
        entries.append(("sink", lambda: race.sink(PROGRAM, target.port)))
        entries.append(("sink, 10 ms away", lambda: race.sink(PROGRAM, far)))
        samples: dict[str, list[Applied]] = {label: [] for label, _ in entries}
        for first in range(rounds):
            for turn in range(len(entries)):
                label, apply = entries[(first + turn) % len(entries)]
                samples[label].append(race.time(apply))
    return samples
