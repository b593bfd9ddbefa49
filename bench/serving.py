"""`tailrace serve` with many jobs: connections, memory, idle cost, and lag beside a stalled job."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import measure
from harness import READER, Serving, Tailrace, wait_until
from harness.http_proxy import HttpProxy
from harness.minio import Minio
from source import BenchError, Source

DATABASE = "served"
OPTIONS = "initial_scan = 'no', min_checkpoint_frequency = '100ms'"
COMMITS_PER_SECOND = 100
# Of about 260 bytes each in the log: ten seconds of them are more than the shared dump keeps.
LAG_ROWS_PER_COMMIT = 100
POLL_SECONDS = 0.001
PATIENCE_SECONDS = 600
IDLE_SECONDS = 20


@dataclass(frozen=True)
class Crowd:
    rows: int
    most_dumps: int
    most_connections: int
    peak_bytes: int


@dataclass(frozen=True)
class Idle:
    resident_bytes: int
    cores: float


class _Output:
    """Notes when each row of a job becomes visible in its folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: set[Path] = set()
        self.times: list[float] = []

    def count(self) -> int:
        for file in sorted({*self._folder.glob("[!.]*.ndjson")} - self._seen):
            self._seen.add(file)
            self.times += [time.perf_counter()] * file.read_bytes().count(b"\n")
        return len(self.times)

    def wait_for(self, rows: int) -> None:
        deadline = time.perf_counter() + PATIENCE_SECONDS
        while self.count() < rows and time.perf_counter() < deadline:
            time.sleep(POLL_SECONDS)
        if self.count() != rows:
            raise BenchError(f"a job delivered {self.count()} rows, not {rows}")


@contextlib.contextmanager
def running_server(source: Source) -> Iterator[Serving]:
    source.create_empty(DATABASE)
    source.server.rotate()
    source.empty_scratch()
    with contextlib.closing(Tailrace(source.scratch)) as program:
        yield Serving(program, "serve", [source.server.url(DATABASE, ssl_mode="DISABLED")])


def _add_jobs(serving: Serving, count: int, options: str = OPTIONS) -> list[_Output]:
    for number in range(count):
        sink = f"nodelocal://1/{number}?partition_format=flat"
        serving.create(f"CREATE CHANGEFEED FOR orders INTO '{sink}' WITH {options}")
    serving.process.wait_for_stderr("streaming from", count)
    return [_Output(serving.io_dir / str(number)) for number in range(count)]


def status_bytes(serving: Serving, field: str) -> int:
    return measure.status_bytes(serving.process.popen.pid, field)


def cpu_seconds(serving: Serving) -> float:
    return measure.cpu_seconds(serving.process.popen.pid)


def _connections(source: Source, command: str = "%") -> int:
    query = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER=%s AND COMMAND LIKE %s"
    return int(source.server.value(query, [READER, command]))


def write_steadily(
    source: Source,
    first_key: int,
    commits: int,
    rows_each: int,
    meanwhile: Callable[[], object] = lambda: None,
    rate: int = COMMITS_PER_SECOND,
) -> list[float]:
    """Returns when each commit was sent."""
    sent: list[float] = []
    with source.server.session(DATABASE) as session:
        start = time.perf_counter()
        for number in range(commits):
            meanwhile()
            while time.perf_counter() < start + number / rate:
                time.sleep(POLL_SECONDS)
                meanwhile()
            sent.append(time.perf_counter())
            session.sql(f"CALL add_orders({first_key + number * rows_each}, {rows_each})")
    return sent


def measure_crowd(source: Source, jobs: int, commits: int) -> Crowd:
    """Every job gets every row, with the default options of a feed into files."""
    rows_each = 10
    with running_server(source) as serving:
        outputs = _add_jobs(serving, jobs, "initial_scan = 'no'")
        # The server takes a moment to notice that an earlier run's dump has gone.
        wait_until(lambda: _connections(source, "Binlog Dump%") == 1, "one dump")
        counts: dict[int, tuple[int, int]] = {}

        def sample() -> None:
            if (tenth := int(10 * time.perf_counter())) not in counts:
                counts[tenth] = (_connections(source, "Binlog Dump%"), _connections(source))

        write_steadily(source, 1, commits, rows_each, sample)
        for output in outputs:
            output.wait_for(commits * rows_each)
            sample()
        dumps, connections = zip(*counts.values(), strict=True)
        peak = status_bytes(serving, "VmHWM")
        return Crowd(commits * rows_each, max(dumps), max(connections), peak)


def measure_idle(source: Source, jobs: int) -> Idle:
    """Once every job has delivered a row."""
    with running_server(source) as serving:
        outputs = _add_jobs(serving, jobs)
        write_steadily(source, 1, 1, 1)
        for output in outputs:
            output.wait_for(1)
        seconds = IDLE_SECONDS * min(1, 5 * source.scale)
        before = cpu_seconds(serving)
        time.sleep(seconds)
        return Idle(status_bytes(serving, "VmRSS"), (cpu_seconds(serving) - before) / seconds)


@contextlib.contextmanager
def _stalled_job(serving: Serving, minio: Minio) -> Iterator[threading.Event]:
    """Its bucket stops answering. The event is set once a request hangs."""
    is_hanging, may_go = threading.Event(), threading.Event()

    def hang(*_: object) -> None:
        is_hanging.set()
        may_go.wait()

    with HttpProxy(minio.port) as proxy:
        sink = minio.bucket().uri(port=proxy.port)
        job = serving.create(f"CREATE CHANGEFEED FOR orders INTO '{sink}' WITH {OPTIONS}")
        serving.process.wait_for_stderr(f"job {job}: streaming from")
        proxy.intercept = hang
        try:
            yield is_hanging
        finally:
            serving.process.kill()
            may_go.set()


def _median_lag(source: Source, commits: int, minio: Minio | None) -> float:
    with running_server(source) as serving, contextlib.ExitStack() as stack:
        (output,) = _add_jobs(serving, 1)
        is_hanging = stack.enter_context(_stalled_job(serving, minio)) if minio else None
        # The first row is not timed: it is what the other job stalls on.
        write_steadily(source, 0, 1, 1)
        output.wait_for(1)
        if is_hanging and not is_hanging.wait(PATIENCE_SECONDS):
            raise BenchError("the job that should stall never wrote to its sink")
        sent = write_steadily(source, 1, commits, LAG_ROWS_PER_COMMIT, output.count)
        output.wait_for(1 + commits * LAG_ROWS_PER_COMMIT)
        visible = output.times[LAG_ROWS_PER_COMMIT::LAG_ROWS_PER_COMMIT]
        return median(seen - began for began, seen in zip(sent, visible, strict=True))


def measure_stall(source: Source, commits: int, rounds: int) -> tuple[float, float]:
    """A job's median lag in seconds: alone, and beside a stalled one."""
    lags: dict[bool, list[float]] = {False: [], True: []}
    with Minio() as minio:
        for round_number in range(rounds):
            for has_stall in (False, True) if round_number % 2 else (True, False):
                lags[has_stall].append(_median_lag(source, commits, minio if has_stall else None))
    return median(lags[False]), median(lags[True])
