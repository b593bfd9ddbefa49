"""How long a committed row takes to reach the other end of a reader's output."""

import contextlib
import json
import os
import select
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import quantiles

import commands
from source import BenchError, Source, Workload

RATE = 1000
DATABASE = "latency"
PATIENCE_SECONDS = 30

# Follows `orders` of a database from a coordinate, and gives the pipe that its lines come out of.
Reader = Callable[[Source, str, str], contextlib.AbstractContextManager[int]]


@dataclass(frozen=True)
class Latency:
    rate: float
    p50: float
    p99: float
    commit_p99: float  # The writer's own wait, which the other two include.


class _Arrivals:
    """Notes when each line comes out of a pipe."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self.text = bytearray()
        self.times: list[float] = []

    def wait(self, seconds: float) -> bool:
        """Returns at the first output, or False if there is none in time."""
        if not select.select([self._pipe], [], [], max(0.0, seconds))[0]:
            return False
        block = os.read(self._pipe, 1 << 20)
        if not block:
            raise BenchError("the reader ended while its latency was being measured")
        self.times += [time.perf_counter()] * block.count(b"\n")
        self.text += block
        return True

    def wait_for_lines(self, count: int) -> None:
        while len(self.times) < count:
            if not self.wait(PATIENCE_SECONDS):
                raise BenchError(f"the reader delivered {len(self.times)}, not {count}")


def _percentile(values: list[float], percent: int) -> float:
    return quantiles(values, n=100, method="inclusive")[percent - 1]


def _write_and_watch(source: Source, arrivals: _Arrivals, count: int, warming: int) -> Latency:
    sent: list[float] = []
    commit_waits: list[float] = []
    last = warming + count
    with source.server.session(DATABASE) as session:
        # Row 0 is not timed: it waits for the reader to start.
        session.sql("CALL add_orders(0, 1)")
        arrivals.wait_for_lines(1)
        start = time.perf_counter()
        for key in range(1, last + 1):
            while arrivals.wait(start + key / RATE - time.perf_counter()):
                pass
            sent.append(time.perf_counter())
            session.sql(f"CALL add_orders({key}, 1)")
            commit_waits.append(time.perf_counter() - sent[-1])
        rate = last / (time.perf_counter() - start)
        arrivals.wait_for_lines(last + 1)

    if [json.loads(line)["after"]["id"] for line in arrivals.text.splitlines()] != [
        *range(last + 1)
    ]:
        raise BenchError("the reader delivered other rows than were written")
    delays = [arrived - began for began, arrived in zip(sent, arrivals.times[1:], strict=True)]
    delays, commit_waits = delays[warming:], commit_waits[warming:]
    return Latency(
        rate, _percentile(delays, 50), _percentile(delays, 99), _percentile(commit_waits, 99)
    )


@contextlib.contextmanager
def tail_reader(source: Source, database: str, since: str) -> Iterator[int]:
    arguments = [*commands.follow(source, database), "--since", since]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=commands.ENVIRONMENT) as tail:
        assert tail.stdout
        try:
            yield tail.stdout.fileno()
        finally:
            tail.kill()


def measure_latency(
    source: Source, count: int, reader: Reader = tail_reader, warming: int = 0
) -> Latency:
    """Over `count` one-row transactions, each timed from just before its statement is sent."""
    source.create_empty(DATABASE)
    source.server.rotate()
    with reader(source, DATABASE, source.server.coordinate()) as pipe:
        return _write_and_watch(source, _Arrivals(pipe), count, warming)


def measure_start(source: Source, workload: Workload, reader: Reader) -> float:
    """The seconds until a new process has written its first row."""
    start = time.perf_counter()
    with reader(source, workload.name, workload.since) as pipe:
        _Arrivals(pipe).wait_for_lines(1)
        return time.perf_counter() - start
