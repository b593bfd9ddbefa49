"""What a feed's commits, its scan and a `copy` cost as the number of tables grows."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import DEFAULT_SETTINGS, Process, Server, Serving, Tailrace
from harness.etcd import Etcd
from harness.kafka import Kafka
from harness.receiver import Receiver
from measure import written_bytes
from source import BenchError, say

DATABASE = "many"
INSERTS = 20
PATIENCE_SECONDS = 3600

Figures = dict[str, float]


@dataclass(frozen=True)
class _Servers:
    source: Server
    target: Server
    broker: Kafka
    etcd: Etcd


def _table(number: int) -> str:
    return f"{DATABASE}.t{number:05}"


class _Trial:
    """One program on `count` tables. It leaves the source as it found it, and the target empty."""

    def __init__(self, servers: _Servers, tailrace: Tailrace, count: int) -> None:
        self._servers = servers
        self._tailrace = tailrace
        self._count = count
        self._source_url = servers.source.url(DATABASE)
        self._target_url = servers.target.url(DATABASE, user="root", password=None)

    def measure(self) -> Figures:
        figures = self._copy() | self._mysql() | self._kafka() | self._webhook()
        self._servers.target.sql(f"DROP DATABASE {DATABASE}; DROP DATABASE tailrace")
        return figures

    def _copy(self) -> Figures:
        """It creates the target's tables, which are then emptied for the next feed."""
        target = self._servers.target
        target.sql(f"CREATE DATABASE {DATABASE}")
        start = time.perf_counter()
        flags = ("--cutover=auto", "--lock=none", "--leave=triggers,events")
        self._finish("copy", self._source_url, self._target_url, "*", *flags)
        seconds = time.perf_counter() - start
        for table in map(_table, range(self._count)):
            if target.value(f"DELETE FROM {table}; SELECT ROW_COUNT()") != 1:
                raise BenchError(f"copy did not deliver the one row of {table}")
        target.sql("DROP DATABASE tailrace")
        return {"`copy` to its cutover, seconds": seconds}

    def _mysql(self) -> Figures:
        target = self._servers.target
        process = self._follow("mysql", self._target_url)
        total = self._bytes_of_inserts(
            process,
            lambda table, key: target.sql(f"SELECT 1 FROM {table} WHERE id = {key}"),
            target.binlog_bytes,
        )
        return {
            "MySQL target's binlog, bytes a commit": total / INSERTS,
            f"The same for {INSERTS} inserts, bytes": total,
        }

    def _kafka(self) -> Figures:
        """Into one topic, since thousands would only measure the broker."""
        broker = self._servers.broker
        topic = broker.create_topic(self._tailrace.folder.name)
        process = self._follow("kafka", f"kafka://{broker.brokers}?topic_name={topic}")
        logs = "data/_tailrace_checkpoints-0/*.log"
        total = self._bytes_of_inserts(
            process,
            lambda _, key: broker.records(topic)[-1].key() == f"[{key}]".encode(),
            lambda: sum(log.stat().st_size for log in broker.folder.glob(logs)),
        )
        return {"Kafka's checkpoint topic, bytes a commit": total / INSERTS}

    def _webhook(self) -> Figures:
        """One job of `serve`, which scans with its store in a file and is then moved to etcd."""
        etcd = self._servers.etcd
        with Receiver() as receiver:
            serving = Serving(self._tailrace, "serve", [self._source_url])
            pid = serving.process.popen.pid
            before, start = written_bytes(pid), time.perf_counter()
            job = serving.create(f"CREATE CHANGEFEED FOR TABLE * INTO '{receiver.uri()}'")
            last = _table(self._count - 1).split(".")[1].encode()
            # Reading every request at each look would hold up the receiver.
            serving.process.wait_for(
                lambda: any(last in each.body for each in receiver.taken[-4:]),
                "the scan",
                PATIENCE_SECONDS,
            )
            seconds, scan_bytes = time.perf_counter() - start, written_bytes(pid) - before

            def is_saved(*_: object) -> object:
                return serving.job(job)["position"] == self._servers.source.coordinate()

            in_file = self._bytes_of_inserts(serving.process, is_saved, lambda: written_bytes(pid))
            store = etcd.url(self._tailrace.folder.name)
            self._finish("move-jobs", serving.store, store)
            serving = Serving(self._tailrace, "node", [self._source_url], store=store)
            member = etcd.leader().process.pid
            in_etcd = self._bytes_of_inserts(
                serving.process, is_saved, lambda: written_bytes(member)
            )
        return {
            "Scan into a webhook, seconds": seconds,
            "Scan into a webhook, bytes written": scan_bytes,
            "SQLite, bytes written a commit": in_file / INSERTS,
            "etcd, bytes written a commit": in_etcd / INSERTS,
        }

    def _finish(self, *arguments: object) -> None:
        done = self._tailrace.run(*arguments, expect=None, timeout=PATIENCE_SECONDS)
        if done.returncode != 0:
            raise BenchError(f"{arguments[0]} failed:\n{done.stderr}")

    def _follow(self, name: str, sink: str) -> Process:
        """A feed whose scan is done."""
        statement = f"CREATE CHANGEFEED FOR TABLE * INTO '{sink}'"
        command = ("run", self._source_url, statement, "--store", f"{name}.db")
        self._finish(*command, "--until", "now")
        process: Process = self._tailrace.start(*command)
        return process

    def _bytes_of_inserts(
        self, process: Process, is_committed: Callable[[str, int], object], count: Callable[[], int]
    ) -> int:
        """Each insert is awaited. A first one lets the start end, and is not counted."""
        source = self._servers.source
        tables = [_table(n * self._count // (INSERTS + 1)) for n in range(INSERTS + 1)]

        def insert(table: str, key: int) -> int:
            source.sql(f"INSERT INTO {table} VALUES ({key}, 'new', NOW())")
            process.wait_for(lambda: is_committed(table, key), "a commit", PATIENCE_SECONDS)
            return count()

        counts = [insert(table, key) for key, table in enumerate(tables, start=2)]
        process.stop()
        source.sql("; ".join(f"DELETE FROM {table} WHERE id > 1" for table in tables))
        return counts[-1] - counts[0]


def measure_tables(
    kind: str, sizes: Sequence[int], programs: Sequence[Path]
) -> list[list[Figures]]:
    """For each program, at each of the rising sizes. A size adds to the tables of the last."""
    figures: list[list[Figures]] = [[] for _ in programs]
    with (
        Server(kind, DEFAULT_SETTINGS) as source,
        Server(kind, DEFAULT_SETTINGS, "--server-id=2") as target,
        Kafka() as broker,
        Etcd() as etcd,
    ):
        source.sql(f"CREATE DATABASE {DATABASE}")
        for made, size in zip([0, *sizes], sizes, strict=False):
            say(f"{kind}: creating tables, up to {size:,}")
            for table in map(_table, range(made, size)):
                source.sql(
                    f"CREATE TABLE {table} (id INT PRIMARY KEY, name VARCHAR(40), at DATETIME);"
                    f"INSERT INTO {table} VALUES (1, 'first', NOW())"
                )
            for program, its_figures in zip(programs, figures, strict=True):
                say(f"{kind}: measuring {program} on {size:,} tables")
                with (
                    tempfile.TemporaryDirectory(prefix="tailrace-tables-") as folder,
                    contextlib.closing(Tailrace(Path(folder))) as tailrace,
                ):
                    tailrace.program = program
                    servers = _Servers(source, target, broker, etcd)
                    its_figures.append(_Trial(servers, tailrace, size).measure())
    return figures
