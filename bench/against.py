"""The parts that can time another build of tailrace, in turns with the one that is measured."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import commands
from commands import Command
from kafka import measure_kafka_against
from measure import MB, Sample, interleave
from moving import running_target, time_copies
from parts import TAIL_LIMITS, Part, Row
from source import Source, Workload, say

COLUMNS = ["workload", "command", "seconds", "ratio", "of each round", "CPU seconds", "ratio", "MB"]


def _row(workload: Workload, label: str, samples: list[list[Sample]]) -> Row:
    """A cell has the other program's figure and then ours. A ratio is ours to the other's."""
    seconds = [median(sample.seconds for sample in each) for each in samples]
    cpu = [median(sample.cpu_seconds for sample in each) for each in samples]
    peaks = [median(sample.resident_bytes for sample in each) / MB for each in samples]
    ratios = [ours.seconds / theirs.seconds for theirs, ours in zip(*samples, strict=True)]
    return [
        workload.name,
        label,
        f"{seconds[0]:.3f}, {seconds[1]:.3f}",
        f"{seconds[1] / seconds[0]:.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{cpu[0]:.2f}, {cpu[1]:.2f}",
        f"{cpu[1] / cpu[0]:.2f}" if cpu[0] else "",
        f"{peaks[0]:.0f}, {peaks[1]:.0f}",
    ]


def parts_against(other: Path) -> dict[str, Part]:
    def compare(source: Source, workload: Workload, rounds: int, ours: Command) -> Row:
        theirs = dataclasses.replace(
            ours, label=f"the same of {other}", arguments=[str(other), *ours.arguments[1:]]
        )
        return _row(workload, ours.label, interleave(source, [ours, theirs], rounds)[::-1])

    def tail(source: Source, rounds: int) -> Iterator[Row]:
        for workload in map(source.workload, TAIL_LIMITS):
            yield compare(source, workload, rounds, commands.tail(source, workload))

    def files(source: Source, rounds: int) -> Iterator[Row]:
        for workload in map(source.workload, ("bulk", "oltp")):
            yield compare(source, workload, rounds, commands.stream_into_files(source, workload))

    def scan(source: Source, rounds: int) -> Iterator[Row]:
        bulk = source.workload("bulk")
        yield compare(source, bulk, rounds, commands.scan(source, bulk))

    def kafka(source: Source, rounds: int) -> Iterator[Row]:
        bulk = source.workload("bulk")
        yield _row(bulk, "run, exactly once", measure_kafka_against(source, bulk, rounds, other))

    def copy(source: Source, rounds: int) -> Iterator[Row]:
        bulk = source.workload("bulk")
        say(f"{source.label}: timing copies")
        with running_target(source) as target:
            samples = time_copies(source, target, bulk, rounds, other)
        yield _row(bulk, "copy, verified", samples)

    return {
        rows.__name__: Part(f"`{rows.__name__}`: {other}, then ours", COLUMNS, rows)
        for rows in (tail, files, scan, kafka, copy)
    }
