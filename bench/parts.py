"""The parts of the benchmark. Each gives the rows of one table, for one server."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cascades
import commands
import lakes
from applying import time_applying
from commands import Command, Output
from harness.process import PROGRAM
from kafka import MANY_PARTITIONS, measure_avro, measure_kafka
from latency import RATE, measure_latency
from measure import MB, Sample, interleave, run_counted, run_timed
from moving import measure_following, running_target, time_copies
from race import race
from serving import COMMITS_PER_SECOND, measure_crowd, measure_idle, measure_stall
from source import MANY_TABLES, TABLES, Source, Workload, say
from streams import CHANGES_PER_SECOND, CatchUp, measure_fan_out
from tables import measure_tables

Row = list[str]
LATENCY_SECONDS = 10
SERVE_SECONDS = 20
MANY_JOBS = 100
MANY_CLIENTS = 1000
LAKE_COMMITS = 1000
TABLE_COUNTS = (500, 5000)
# What counts as the same peak: allocators and thread timing move it by a few percent.
SAME_MEMORY_RATIO = 1.1
TAIL_LIMITS = {"bulk": 2, "oltp": 1.25, "wide": None, "sysbench": None}
# Every row passes, which costs the most.
FILTER = "customer >= 0 AND status IN ('new', 'paid')"
PROJECTIONS = [
    ("filter, 5 columns", "id, customer, status, total, email", 1.3),
    ("filter, all columns", "*", 1.3),
    (
        "filter, 2 columns and 3 expressions",
        "id, status, total * quantity AS sum, LOWER(email) AS email, "
        "attributes->>'$.channel' AS channel",
        1.3,
    ),
    ("filter, a keyed hash", "id, keyed_hash(email) AS who", None),
]


@dataclass(frozen=True)
class Part:
    title: str
    columns: list[str]
    rows: Callable[[Source, int], Iterator[Row]]


def verdict(figure: float, limit: float, unit: str = "") -> str:
    return f"{limit:g}{unit}: {'met' if figure <= limit else 'MISSED'}"


TIME_COLUMNS = ["workload", "command", "seconds", "range", "CPU seconds", "ratio", "at most"]


def _compare(
    source: Source, workload: Workload, rounds: int, *entries: tuple[Command, float | None]
) -> Iterator[Row]:
    """Each entry is a command and the limit on its ratio to the first."""
    all_samples = interleave(source, [command for command, _ in entries], rounds)
    return _timings(workload, [(command.label, limit) for command, limit in entries], all_samples)


def _timings(
    workload: Workload, entries: list[tuple[str, float | None]], all_samples: list[list[Sample]]
) -> Iterator[Row]:
    baseline = median(sample.seconds for sample in all_samples[0])
    for (label, limit), samples in zip(entries, all_samples, strict=True):
        seconds = [sample.seconds for sample in samples]
        ratio = median(seconds) / baseline
        yield [
            workload.name,
            label,
            f"{median(seconds):.3f}",
            f"{min(seconds):.3f} to {max(seconds):.3f}",
            f"{median(sample.cpu_seconds for sample in samples):.2f}",
            f"{ratio:.2f}",
            verdict(ratio, limit) if limit else "",
        ]


def _tail(source: Source, rounds: int) -> Iterator[Row]:
    for name, limit in TAIL_LIMITS.items():
        workload = source.workload(name)
        drain, tail = commands.drain(source, workload), commands.tail(source, workload)
        yield from _compare(source, workload, rounds, (drain, None), (tail, limit))


def _query(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    queries = (
        (
            commands.tail_with_query(
                source, bulk, label, f"SELECT {items} FROM orders WHERE {FILTER}"
            ),
            limit,
        )
        for label, items, limit in PROJECTIONS
    )
    yield from _compare(source, bulk, rounds, (commands.tail(source, bulk), None), *queries)


def _mysqlbinlog(source: Source, rounds: int) -> Iterator[Row]:
    for workload in map(source.workload, ("bulk", "oltp")):
        if peer := commands.mysqlbinlog(source, workload):
            tail = commands.tail(source, workload)
            yield from _compare(source, workload, rounds, (tail, None), (peer, None))
        else:
            yield [workload.name, "mysqlbinlog is not installed", "", "", "", "", ""]


def _tls(source: Source, rounds: int) -> Iterator[Row]:
    for workload in map(source.workload, ("bulk", "oltp")):
        for reader in (commands.drain, commands.tail):
            plain, encrypted = reader(source, workload), reader(source, workload, tls=True)
            yield from _compare(source, workload, rounds, (plain, None), (encrypted, None))


def _files(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    tail, run = commands.tail(source, bulk, Output.SYNCED), commands.stream_into_files(source, bulk)
    yield from _compare(source, bulk, rounds, (tail, None), (run, 1.5))


def _scan(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    yield from _compare(
        source,
        bulk,
        rounds,
        (commands.select_all(source, bulk), None),
        (commands.select_all(source, bulk, Output.SYNCED), None),
        (commands.scan(source, bulk), 1.5),
        (commands.scan_only(source, bulk), 1.5),
    )


def _kafka(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    all_runs = measure_kafka(source, bulk, rounds)
    # At 80% of the rate, it takes 1.25 times as long.
    entries = [("bare producer", None), ("run, exactly once", 1.25)]
    entries.append((f"run, into {MANY_PARTITIONS} partitions", None))
    rows = _timings(bulk, entries, [[run.sample for run in runs] for runs in all_runs])
    for row, runs in zip(rows, all_runs, strict=True):
        broker = median(run.broker_cpu_seconds for run in runs)
        server = median(run.server_cpu_seconds for run in runs)
        yield [*row, f"{broker:.2f}", f"{server:.2f}"]


def _avro(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    samples = [[run.sample for run in runs] for runs in measure_avro(source, bulk, rounds)]
    yield from _timings(bulk, [("run, in JSON", None), ("run, in Avro", 1.0)], samples)


def _debezium(source: Source, rounds: int) -> Iterator[Row]:
    for lap in race(source, rounds, _latency_commits(source)):
        factor = lap.theirs / lap.ours
        against_aim = f"{lap.aim:g}: {'met' if factor >= lap.aim else 'MISSED'}" if lap.aim else ""
        yield [
            lap.measure,
            lap.unit,
            f"{lap.ours:.3g}",
            f"{lap.theirs:.3g}",
            f"{factor:.1f}",
            against_aim,
        ]


def _latency_commits(source: Source) -> int:
    return max(100, round(RATE * LATENCY_SECONDS * source.scale))


def _latency(source: Source, rounds: int) -> Iterator[Row]:
    say(f"{source.label}: measuring latency")
    runs = [measure_latency(source, _latency_commits(source)) for _ in range(rounds)]
    rate = median(run.rate for run in runs)
    p99_ms = 1000 * median(run.p99 for run in runs)
    yield [
        f"{rate:.0f}",
        f"{1000 * median(run.p50 for run in runs):.2f}",
        f"{p99_ms:.2f}",
        f"{1000 * max(run.p99 for run in runs):.2f}",
        f"{1000 * median(run.commit_p99 for run in runs):.2f}",
        verdict(p99_ms, 5, " ms") if rate >= 0.99 * RATE else "void: the writer fell behind",
    ]


def _peak_mb(source: Source, command: Command) -> float:
    say(f"{source.label}: measuring the memory of {command.label}")
    return run_counted(source, command).resident_bytes / MB


def _transaction(source: Source, _rounds: int) -> Iterator[Row]:
    workload = source.workload("one_transaction")
    peak = _peak_mb(source, commands.tail(source, workload))
    size = [f"{workload.log_bytes / MB:,.0f}", f"{workload.changes:,}"]
    yield [*size, f"{peak:.0f}", verdict(peak, 150, " MB")]


def _memory(source: Source, _rounds: int) -> Iterator[Row]:
    workloads = [source.workload("bulk"), source.workload("bulk_x10")]
    for feed in (commands.stream_into_files, commands.scan):
        small, large = (feed(source, workload) for workload in workloads)
        peak, large_peak = _peak_mb(source, small), _peak_mb(source, large)
        yield [
            small.label,
            f"{small.expected:,}",
            f"{peak:.0f}",
            f"{large_peak:.0f}",
            verdict(max(peak, large_peak), 200, " MB"),
            f"{large_peak / peak:.2f}",
            verdict(large_peak / peak, SAME_MEMORY_RATIO),
        ]


def _lake(source: Source, rounds: int) -> Iterator[Row]:
    def ratio(what: str, seconds: float, base: str, base_seconds: float, limit: float) -> Row:
        factor = seconds / base_seconds
        against = f"{base}, {base_seconds:.3f} s"
        return [what, f"{seconds:.3f} s", against, f"{factor:.2f}", verdict(factor, limit)]

    bulk = source.workload("bulk")
    peaks: dict[str, float] = {}
    for feed, baseline, limits in (
        (lakes.stream, commands.tail(source, bulk), (3, 8)),
        (lakes.scan, commands.scan(source, bulk), (2, 2)),
    ):
        ours = [feed(source, bulk, sink) for sink in lakes.SINKS]
        base, *others = interleave(source, [baseline, *ours], rounds)
        base_seconds = median(sample.seconds for sample in base)
        for command, samples, limit in zip(ours, others, limits, strict=True):
            seconds = median(sample.seconds for sample in samples)
            yield ratio(command.label, seconds, baseline.label, base_seconds, limit)
            peaks[command.label] = max(sample.resident_bytes for sample in samples) / MB

    commits = max(10, round(LAKE_COMMITS * source.scale))
    aged, fresh = lakes.time_query(source, commits)
    yield ratio(f"a query after {commits:,} commits", aged, "on a fresh copy", fresh, 2)

    for name, size in ((MANY_TABLES, f"{TABLES} tables"), ("bulk_x10", "ten times the rows")):
        for feed, sink in itertools.product((lakes.stream, lakes.scan), lakes.SINKS):
            command = feed(source, source.workload(name), sink)
            peaks[f"{command.label}, {size}"] = _peak_mb(source, command)
    for label, peak in peaks.items():
        yield [f"memory: {label}", f"{peak:.0f} MB", "", "", verdict(peak, 250, " MB")]


def _children(source: Source, rounds: int) -> Iterator[Row]:
    for name, children in cascades.WITH_KEYS.items():
        workloads = [source.workload(name)]
        workloads += [cascades.with_early_feed(source, each) for each in children]
        for feed in (commands.scan, cascades.stream):
            plain, *keyed = (cascades.labelled(feed(source, each), each) for each in workloads)
            entries = ((command, 2) for command in keyed)
            yield from _compare(source, workloads[0], rounds, (plain, None), *entries)


def _cascade(source: Source, _rounds: int) -> Iterator[Row]:
    for run in cascades.measure_cascades(source):
        peak = run.sample.resident_bytes / MB
        figures = [f"{run.rows:,}", f"{run.sample.seconds:.2f}", f"{run.index_bytes / MB:.0f}"]
        yield [run.label, *figures, f"{peak:.0f}", verdict(peak, 200, " MB")]


def _serve_commits(source: Source) -> int:
    return max(50, round(COMMITS_PER_SECOND * SERVE_SECONDS * source.scale))


def _jobs(source: Source, _rounds: int) -> Iterator[Row]:
    say(f"{source.label}: running {MANY_JOBS} jobs")
    crowd = measure_crowd(source, MANY_JOBS, _serve_commits(source))
    yield [
        f"{crowd.rows:,}",
        f"{crowd.most_connections}",
        f"{crowd.most_dumps}",
        verdict(crowd.most_dumps, 1),
        f"{crowd.peak_bytes / MB:.0f}",
        verdict(crowd.peak_bytes / MB, 500, " MB"),
    ]


def _stall(source: Source, rounds: int) -> Iterator[Row]:
    say(f"{source.label}: measuring lag beside a stalled job")
    alone, beside = measure_stall(source, _serve_commits(source), rounds)
    ratio = beside / alone
    yield [f"{1000 * alone:.1f}", f"{1000 * beside:.1f}", f"{ratio:.2f}", verdict(ratio, 1.1)]


def _idle(source: Source, _rounds: int) -> Iterator[Row]:
    for jobs in (0, 1, MANY_JOBS):
        say(f"{source.label}: measuring an idle server with {jobs} jobs")
        idle = measure_idle(source, jobs)
        resident, percent = idle.resident_bytes / MB, 100 * idle.cores
        memory = [f"{resident:.0f}", verdict(resident, 30, " MB")]
        yield [f"{jobs}", *memory, f"{percent:.2f}", verdict(percent, 1, "%")]


def _clients(source: Source, _rounds: int) -> Iterator[Row]:
    say(f"{source.label}: streaming to {MANY_CLIENTS} clients")
    changes = max(50, round(CHANGES_PER_SECOND * SERVE_SECONDS * source.scale))
    run = measure_fan_out(source, MANY_CLIENTS, changes)
    p99_ms, peak = 1000 * run.p99, run.peak_bytes / MB
    has_kept_up = run.rate >= 0.99 * CHANGES_PER_SECOND
    yield [
        f"{run.rate:.0f}",
        f"{1000 * run.p50:.0f}",
        f"{p99_ms:.0f}",
        verdict(p99_ms, 100, " ms") if has_kept_up else "void: the writer fell behind",
        f"{peak:.0f}",
        verdict(peak, 300, " MB"),
        f"{run.cores:.2f}",
    ]


def _catch_up(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    formats = ["format=json", "format=sse"]
    samples: list[list[Sample]] = [[], [], []]
    with contextlib.ExitStack() as stack:
        server = CatchUp(source, bulk, stack)
        tail = commands.tail(source, bulk)
        counted = run_counted(source, tail)
        for _ in range(rounds):
            samples[0].append(run_timed(source, tail, counted))
            for its_samples, parameters in zip(samples[1:], formats, strict=True):
                its_samples.append(server.run(parameters, bulk.changes + bulk.updates))
    entries: list[tuple[str, float | None]] = [("tail", None), *((each, 2) for each in formats)]
    return _timings(bulk, entries, samples)


def _copy(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    say(f"{source.label}: timing copies")
    with running_target(source) as target:
        samples = time_copies(source, target, bulk, rounds)
    return _timings(bulk, [("mysqldump into mysql", None), ("copy, verified", 0.8)], samples)


def _apply(source: Source, rounds: int) -> Iterator[Row]:
    """The sink is set against the fastest replica, and the distant sink against the near one."""
    for name in ("bulk", "oltp", "sysbench"):
        say(f"{source.label}: applying {name}")
        runs = time_applying(source, name, rounds)
        *replicas, near, far = (median(run.seconds for run in each) for each in runs.values())
        ratios = [(None, 0)] * len(replicas) + [(near / min(replicas), 1), (far / near, 1.3)]
        for (label, samples), (ratio, limit) in zip(runs.items(), ratios, strict=True):
            seconds = [run.seconds for run in samples]
            yield [
                name,
                label,
                f"{median(seconds):.2f}",
                f"{min(seconds):.2f} to {max(seconds):.2f}",
                f"{median(run.target_cpu_seconds for run in samples):.2f}",
                f"{median(run.own_cpu_seconds for run in samples):.2f}" if ratio else "",
                f"{ratio:.2f}" if ratio else "",
                verdict(ratio, limit) if ratio else "",
            ]


def _cutover(source: Source, _rounds: int) -> Iterator[Row]:
    say(f"{source.label}: following oltp")
    with running_target(source) as target:
        run = measure_following(source, target, max(1000, round(200_000 * source.scale)))
    yield [
        f"{run.load_seconds:.1f}",
        f"{run.catch_up_seconds:.2f}",
        verdict(run.catch_up_seconds, 1, " s"),
        f"{run.pause_seconds:.3f}",
        verdict(run.pause_seconds, 1, " s"),
    ]


def tables_part(few: int, many: int, other: Path | None = None) -> Part:
    programs = [other, PROGRAM] if other else [PROGRAM]

    def rows(source: Source, _rounds: int) -> Iterator[Row]:
        figures = measure_tables(source.server.kind, (few, many), programs)
        for measure in figures[0][0]:
            digits = 2 if measure.endswith("seconds") else 0
            for program, (small, large) in zip(programs, figures, strict=True):
                label = f"{measure}: {program}" if other else measure
                cells = [f"{each[measure]:,.{digits}f}" for each in (small, large)]
                yield [label, *cells, f"{large[measure] / small[measure]:.2f}"]

    return Part("Many tables", ["measure", f"{few:,} tables", f"{many:,} tables", "ratio"], rows)


PARTS = {
    "tail": Part("`tail` against the drain", TIME_COLUMNS, _tail),
    "query": Part("`tail` with a query, against without", TIME_COLUMNS, _query),
    "mysqlbinlog": Part("`mysqlbinlog -v` against `tail`", TIME_COLUMNS, _mysqlbinlog),
    "debezium": Part(
        "Debezium against `tail`",
        ["measure", "unit", "tailrace", "Debezium", "times ours", "at least"],
        _debezium,
    ),
    "tls": Part("The cost of TLS", TIME_COLUMNS, _tls),
    "latency": Part(
        "From commit to output",
        ["commits a second", "p50 ms", "p99 ms", "worst p99 ms", "commit's p99 ms", "p99 at most"],
        _latency,
    ),
    "transaction": Part(
        "Memory of `tail` over one large transaction",
        ["MB of log", "changes", "peak MB", "at most"],
        _transaction,
    ),
    "files": Part("Streaming into files", TIME_COLUMNS, _files),
    "scan": Part("Scanning into files", TIME_COLUMNS, _scan),
    "kafka": Part("Streaming into Kafka", [*TIME_COLUMNS, "broker's CPU", "server's CPU"], _kafka),
    "avro": Part("Avro into Kafka", TIME_COLUMNS, _avro),
    "lake": Part(
        "Parquet and Iceberg", ["measure", "figure", "against", "ratio", "at most"], _lake
    ),
    "children": Part("Tables with a cascading key, against without", TIME_COLUMNS, _children),
    "cascade": Part(
        "Large cascades",
        ["command", "rows", "seconds", "MB of index", "peak MB", "at most"],
        _cascade,
    ),
    "memory": Part(
        "Memory of `run`",
        ["command", "rows", "peak MB", "at ten times the rows", "at most", "ratio", "at most"],
        _memory,
    ),
    "jobs": Part(
        f"`serve` with {MANY_JOBS} jobs",
        ["rows each", "most connections", "most dumps", "at most", "peak MB", "at most"],
        _jobs,
    ),
    "stall": Part(
        "Lag of a job beside a stalled one",
        ["alone, ms", "beside it, ms", "ratio", "at most"],
        _stall,
    ),
    "idle": Part("`serve` when idle", ["jobs", "MB", "at most", "% of a core", "at most"], _idle),
    "clients": Part(
        f"{MANY_CLIENTS:,} clients of an HTTP stream",
        ["changes a second", "p50 ms", "p99 ms", "at most", "peak MB", "at most", "cores"],
        _clients,
    ),
    "copy": Part("`copy` against a dump", TIME_COLUMNS, _copy),
    "apply": Part(
        "The MySQL sink against a replica",
        ["workload", "applier", "seconds", "range", "target's CPU", "our CPU", "ratio", "at most"],
        _apply,
    ),
    "cutover": Part(
        "`copy` under `oltp` at full speed",
        ["seconds of load", "seconds to catch up", "at most", "seconds of cutover", "at most"],
        _cutover,
    ),
    "catch-up": Part("One HTTP client catching up", TIME_COLUMNS, _catch_up),
    "tables": tables_part(*TABLE_COUNTS),
}
