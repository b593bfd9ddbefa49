"""Measures tailrace against real servers, and prints Markdown. See docs/performance.md."""

import argparse
import contextlib
import os
import platform
import re
import shlex
import signal
import sys
import tempfile
from pathlib import Path

import pytest

import commands
import lakes
from against import parts_against
from chart import draw_race
from distance import DISTANCE_PARTS
from harness import KINDS, PASSWORD
from measure import MB
from parts import PARTS, TABLE_COUNTS, TAIL_LIMITS, Part, Row, tables_part
from source import BenchError, Source, running_source


def available_parts(arguments: argparse.Namespace) -> dict[str, Part]:
    other = arguments.against and arguments.against.resolve()
    few, many = arguments.tables
    parts = parts_against(other) if other else PARTS | DISTANCE_PARTS
    return parts | {"tables": tables_part(few, many, other)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    add("--server", action="append", choices=KINDS, help="default: mariadb and mysql-8.4")
    add("--rounds", type=int, default=5, help="timed runs of each command; default: 5")
    add("--scale", type=float, default=1, help="of the workloads; the targets are for 1")
    add("--data", type=Path, metavar="DIR", help="keep the loaded servers here, and reuse them")
    add("--chart", type=Path, metavar="SVG", help="draw the results of the part debezium here")
    add("--serve", action="store_true", help="print the commands to profile, and wait for Ctrl-C")
    add(
        "--tables",
        type=int,
        nargs=2,
        default=TABLE_COUNTS,
        metavar=("FEW", "MANY"),
        help="the sizes of the part tables; default: %(default)s",
    )
    add("--against", type=Path, metavar="PROGRAM", help="compare with this other tailrace")
    arguments = parser.parse_args()
    if arguments.against and not arguments.against.is_file():
        parser.error(f"--against: there is no program {arguments.against}")
    if not 0 < arguments.tables[0] < arguments.tables[1]:
        parser.error("--tables takes two numbers above 0, the smaller first")
    parts = available_parts(arguments)
    if unknown := [name for name in arguments.parts if name not in parts]:
        which = "part that takes --against" if arguments.against else "part"
        parser.error(f"no {which} is called {unknown[0]}; there are {', '.join(parts)}")
    if arguments.rounds < 1 or not 0 < arguments.scale <= 2:
        parser.error("--rounds must be at least 1, and --scale above 0 and at most 2")
    arguments.parts = arguments.parts or [*parts]
    if arguments.chart and "debezium" not in arguments.parts:
        parser.error("--chart draws the part debezium, so name that too")
    arguments.server = arguments.server or ["mariadb", "mysql-8.4"]
    return arguments


def describe_machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{cores} cores of {models[0] if models else platform.machine()}, {memory_gib:.0f} GiB"


def print_table(title: str, columns: list[str], rows: list[Row]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(row)} |")


def measure(arguments: argparse.Namespace, data: Path) -> None:
    """One server runs at a time. What was measured is printed even if a later part fails."""
    parts = available_parts(arguments)
    tables: dict[str, list[Row]] = {}
    try:
        for kind in arguments.server:
            with running_source(kind, arguments.scale, data) as source:
                for name in arguments.parts:
                    for row in parts[name].rows(source, arguments.rounds):
                        tables.setdefault(name, []).append([source.label, *row])
    finally:
        print(f"{describe_machine()}. Scale {arguments.scale:g}, {arguments.rounds} rounds.")
        for name, rows in tables.items():
            print_table(parts[name].title, ["server", *parts[name].columns], rows)
    if arguments.chart:
        arguments.chart.write_text(draw_race(tables["debezium"], describe_machine()))


def print_commands(source: Source) -> None:
    workloads = [source.workload(name) for name in TAIL_LIMITS]
    bulk = source.workload("bulk")
    source.empty_scratch()
    for workload in workloads:
        size = f"{workload.changes:,} changes, {workload.log_bytes / MB:.0f} MB"
        print(f"\n# {source.label}, {workload.name}: {size}")
        print(shlex.join(commands.drain(source, workload).arguments))
        print(shlex.join(commands.tail(source, workload).arguments), ">/dev/null")
    print(f"\n# {source.label}, feeds: empty {source.scratch} before each, or it resumes")
    for feed in (commands.stream_into_files, commands.scan, commands.scan_only):
        print(shlex.join(feed(source, bulk).arguments))
    for lake_feed in (lakes.stream, lakes.scan):
        for sink in lakes.SINKS:
            print(shlex.join(lake_feed(source, bulk, sink).arguments))
    print(shlex.join(commands.select_all(source, bulk).arguments), ">/dev/null")


def serve(arguments: argparse.Namespace, data: Path) -> None:
    with contextlib.ExitStack() as stack:
        print(f"export MYSQL_PWD={PASSWORD}  # Of the throwaway servers' read-only user.")
        for kind in arguments.server:
            print_commands(stack.enter_context(running_source(kind, arguments.scale, data)))
        print(f"\n# Ready. Stop with Ctrl-C, or: kill {os.getpid()}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="tailrace-bench-") as temporary:
        data = (arguments.data or Path(temporary)).resolve()
        try:
            (serve if arguments.serve else measure)(arguments, data)
        # The harness skips when a server is not installed.
        except (BenchError, FileNotFoundError, pytest.skip.Exception) as error:
            sys.exit(f"bench: {error}")
        except KeyboardInterrupt:
            sys.exit("bench: interrupted")


if __name__ == "__main__":
    main()
