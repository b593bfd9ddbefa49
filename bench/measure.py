"""Runs commands for time and memory, and checks that each run did the whole job."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from commands import ENVIRONMENT, Command, Output
from source import BenchError, Source, say

MB = 1_000_000
# Runs of one command differ a little in what they print besides rows, such as a connection's id.
WRITTEN_BYTES_SLACK = 100


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    resident_bytes: int
    written_bytes: int


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def status_bytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s*(\d+) kB", status, re.MULTILINE)[0]) * 1024


def written_bytes(pid: int) -> int:
    """By a process and the children that it has waited for: to /dev/null too, but not by `send`."""
    return int(re.findall(r"^wchar: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)[0])


def _lines(files: Sequence[Path]) -> Iterator[bytes]:
    for file in files:
        with file.open("rb") as lines:
            yield from lines


def run_once(source: Source, command: Command, stdout: Path) -> Sample:
    # A child of ours would report Python's own peak as the least of its. GNU time is small.
    usage = source.scratch / "usage"
    wrapped = ["time", "--format=%U %S %M", f"--output={usage}", *command.arguments]
    with stdout.open("wb") as out:
        os.sync()
        written_before, start = written_bytes(os.getpid()), time.perf_counter()
        done = subprocess.run(
            wrapped, stdout=out, stderr=subprocess.PIPE, env=ENVIRONMENT, check=False
        )
        if command.output is Output.SYNCED:
            os.fsync(out.fileno())
        seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise BenchError(f"{command.label} failed:\n{done.stderr.decode(errors='replace')}")
    written = written_bytes(os.getpid()) - written_before - len(done.stderr)
    user, system, resident_kib = usage.read_text().split()
    return Sample(seconds, float(user) + float(system), int(resident_kib) * 1024, written)


def require_all(command: Command, files: Sequence[Path]) -> None:
    count = command.count_rows() if command.count_rows else command.count(_lines(files))
    if count != command.expected:
        raise BenchError(f"{command.label} delivered {count}, not {command.expected}")


def run_counted(source: Source, command: Command) -> Sample:
    """Keeps the output, even of a command that is timed without, and counts it."""
    source.empty_scratch()
    if command.resumes:
        shutil.copytree(command.resumes, source.scratch, dirs_exist_ok=True)
    stdout = source.scratch / "stdout"
    sample = run_once(source, command, stdout)
    in_files = command.output is Output.FEED_FILES
    files = sorted(source.scratch.rglob("*.ndjson")) if in_files else [stdout]
    require_all(command, files)
    return sample


def run_timed(source: Source, command: Command, counted: Sample) -> Sample:
    if command.output is not Output.DISCARDED:
        return run_counted(source, command)
    source.empty_scratch()
    sample = run_once(source, command, Path(os.devnull))
    if sample.written_bytes < counted.written_bytes - WRITTEN_BYTES_SLACK:
        raise BenchError(
            f"{command.label} wrote {sample.written_bytes} bytes, "
            f"and {counted.written_bytes} when its rows were counted"
        )
    return sample


def interleave(source: Source, commands: Sequence[Command], rounds: int) -> list[list[Sample]]:
    """The samples of each command. A first round warms the caches, and is not among them."""
    say(f"{source.label}: timing {'; '.join(command.label for command in commands)}")
    counted = [run_counted(source, command) for command in commands]
    samples: list[list[Sample]] = [[] for _ in commands]
    for round_number in range(rounds):
        # Each round starts with another command, so that none always goes first.
        for turn in range(len(commands)):
            i = (round_number + turn) % len(commands)
            samples[i].append(run_timed(source, commands[i], counted[i]))
    return samples
