"""Debezium and tailrace take turns at the same work."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import commands
from commands import Command
from debezium import SCANNING, Debezium, Settings, prepared_debezium, streaming
from latency import RATE, Reader, measure_latency, measure_start, tail_reader
from measure import MB, Sample, require_all, run_counted, run_timed
from source import Source, Workload, say


@dataclass(frozen=True)
class Lap:
    """One figure of each, of which less is better."""

    measure: str
    unit: str
    ours: float
    theirs: float
    aim: float | None = None  # For theirs divided by ours.


def _take_turns(
    source: Source,
    debezium: Debezium,
    workload: Workload,
    ours: Command,
    mode: Settings,
    rounds: int,
) -> tuple[Sample, Sample]:
    """The medians of ours and of theirs, after a first round whose output is counted."""
    say(f"{source.label}: timing Debezium, and {ours.label}")
    counted = run_counted(source, ours)
    output = source.scratch / "stdout"
    debezium.run(workload.name, mode, ours.expected, output)
    require_all(replace(ours, label="Debezium"), [output])
    source.empty_scratch()
    our_runs, their_runs = [], []
    for _ in range(rounds):
        their_runs.append(debezium.run(workload.name, mode, ours.expected, Path(os.devnull)))
        our_runs.append(run_timed(source, ours, counted))
    return _middle(our_runs), _middle(their_runs)


def _middle(samples: list[Sample]) -> Sample:
    """But the most memory of any."""
    return Sample(
        median(sample.seconds for sample in samples),
        median(sample.cpu_seconds for sample in samples),
        max(sample.resident_bytes for sample in samples),
        0,
    )


def _latencies_ms(source: Source, reader: Reader, commits: int) -> tuple[float, float]:
    run = measure_latency(source, commits, reader, warming=2 * commits)
    if run.rate < 0.99 * RATE:
        say(f"{source.label}: the writer managed only {run.rate:.0f} commits a second")
    return 1000 * run.p50, 1000 * run.p99


def race(source: Source, rounds: int, commits: int) -> Iterator[Lap]:
    bulk = source.workload("bulk")
    with prepared_debezium(source) as debezium:
        # Debezium always writes the row as it was before, so we do too.
        tail = commands.tail(source, bulk, fields="updated, diff")
        stream = streaming(source, bulk.since)
        ours, theirs = _take_turns(source, debezium, bulk, tail, stream, rounds)
        yield Lap("Streaming bulk", "s", ours.seconds, theirs.seconds, aim=20)
        yield Lap("CPU time of that", "s", ours.cpu_seconds, theirs.cpu_seconds)
        yield Lap("Peak memory", "MB", ours.resident_bytes / MB, theirs.resident_bytes / MB, aim=10)

        scan = commands.scan_only(source, bulk)
        ours, theirs = _take_turns(source, debezium, bulk, scan, SCANNING, rounds)
        yield Lap("Scanning its table", "s", ours.seconds, theirs.seconds)

        say(f"{source.label}: measuring the latency and the start-up of both")
        readers: list[Reader] = [tail_reader, debezium.reader]
        p50, p99 = zip(*(_latencies_ms(source, each, commits) for each in readers), strict=True)
        yield Lap("Commit to output, p50", "ms", *p50)
        yield Lap("Commit to output, p99", "ms", *p99)

        starts = [[measure_start(source, bulk, each) for each in readers] for _ in range(rounds)]
        yield Lap("Start to first row", "s", *map(median, zip(*starts, strict=True)))
