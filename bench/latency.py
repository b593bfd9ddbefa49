"""How long a committed row takes to reach the reader of `tail`'s output."""

import json
import os
import select
import subprocess
import time
from dataclasses import dataclass
from statistics import quantiles

import commands
from source import BenchError, Source

RATE = 1000
DATABASE = "latency"
PATIENCE_SECONDS = 30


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
            raise BenchError("tail ended while its latency was being measured")
        self.times += [time.perf_counter()] * block.count(b"\n")
        self.text += block
        return True

    def wait_for_lines(self, count: int) -> None:
        while len(self.times) < count:
            if not self.wait(PATIENCE_SECONDS):
                raise BenchError(f"tail delivered {len(self.times)}, not {count}")


def _percentile(values: list[float], percent: int) -> float:
    return quantiles(values, n=100, method="inclusive")[percent - 1]


def _write_and_watch(source: Source, arrivals: _Arrivals, count: int) -> Latency:
    sent: list[float] = []
    commit_waits: list[float] = []
    with source.server.session(DATABASE) as session:
        # Row 0 is not timed: it waits for tail to start.
        session.sql("CALL add_orders(0, 1)")
        arrivals.wait_for_lines(1)
        start = time.perf_counter()
        for key in range(1, count + 1):
            while arrivals.wait(start + key / RATE - time.perf_counter()):
                pass
            sent.append(time.perf_counter())
            session.sql(f"CALL add_orders({key}, 1)")
            commit_waits.append(time.perf_counter() - sent[-1])
        rate = count / (time.perf_counter() - start)
        arrivals.wait_for_lines(count + 1)

    if [json.loads(line)["key"][0] for line in arrivals.text.splitlines()] != [*range(count + 1)]:
        raise BenchError("tail delivered other rows than were written")
    delays = [arrived - began for began, arrived in zip(sent, arrivals.times[1:], strict=True)]
    return Latency(
        rate, _percentile(delays, 50), _percentile(delays, 99), _percentile(commit_waits, 99)
    )


def measure_latency(source: Source, count: int) -> Latency:
    """Over `count` one-row transactions, each timed from just before its statement is sent."""
    source.create_empty(DATABASE)
    arguments = [*commands.follow(source, DATABASE), "--since", source.server.coordinate()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=commands.ENVIRONMENT) as tail:
        assert tail.stdout
        try:
            return _write_and_watch(source, _Arrivals(tail.stdout.fileno()), count)
        finally:
            tail.kill()
