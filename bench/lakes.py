"""Feeds into Parquet files and Iceberg tables, and how fast a table is to query as it ages."""

import contextlib
import dataclasses
import random
import time
from pathlib import Path
from statistics import median

import pyarrow.parquet

from commands import ENVIRONMENT, Command, Output, run_feed
from harness import Process, Tailrace
from lake.engines import duck, literal
from source import BenchError, Source, Workload, say

SINKS = ("Parquet", "Iceberg")
AGED = "aged"
# Of each commit, at keys all over the table.
UPDATES, INSERTS, DELETES = 80, 10, 10
QUERY = "SELECT status, COUNT(*), SUM(total), MAX(placed_at) FROM {} GROUP BY status"
QUERY_ROUNDS = 9
PATIENCE_SECONDS = 600


def iceberg_uri(folder: Path) -> str:
    return f"iceberg+{folder.as_uri()}"


def in_duckdb(table: Path) -> str:
    return f"iceberg_scan({literal(table)})"


def _feed(source: Source, workload: Workload, sink: str, is_scan: bool) -> Command:
    folder = source.scratch / "lake"

    def rows_in_files() -> int:
        return sum(pyarrow.parquet.read_metadata(f).num_rows for f in folder.rglob("*.parquet"))

    def rows_in_tables() -> int:
        tables = (folder / workload.name).iterdir()
        return sum(duck().sql(f"SELECT COUNT(*) FROM {in_duckdb(t)}").fetchone()[0] for t in tables)

    options = "initial_scan = 'yes'" if is_scan else f"cursor = '{workload.since}'"
    if sink == "Iceberg":
        arguments = run_feed(source, workload, options, iceberg_uri(folder))
        expected, count = workload.rows, rows_in_tables
    else:
        # Each has the fields of the JSON that it is compared with.
        options += ", format = 'parquet'" + ("" if is_scan else ", updated")
        arguments = run_feed(source, workload, options, folder.as_uri())
        expected, count = workload.rows if is_scan else workload.changes, rows_in_files
    return Command(
        f"{'scan' if is_scan else 'stream'} into {sink}",
        [*arguments, "--until", "now" if is_scan else workload.until],
        Output.FEED_FILES,
        expected,
        count_rows=count,
    )


def stream(source: Source, workload: Workload, sink: str) -> Command:
    return _feed(source, workload, sink, is_scan=False)


def scan(source: Source, workload: Workload, sink: str) -> Command:
    return _feed(source, workload, sink, is_scan=True)


def _await_commit(feed: Process, table: Path, coordinate: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while feed.returncode is None and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            version = int((table / "metadata/version-hint.text").read_text())
            if f'"{coordinate}"' in (table / f"metadata/v{version}.metadata.json").read_text():
                return
        time.sleep(0.002)
    raise BenchError(f"the feed did not commit {coordinate}:\n{feed.stderr}")


def _age(source: Source, feed: Process, table: Path, commits: int) -> None:
    """Each transaction waits for the last one's snapshot, so that it gets its own."""
    rng = random.Random(1)
    with source.server.session(AGED) as session:
        ((last_id,),) = session.sql("SELECT MAX(id) FROM orders")

        def some(count: int) -> str:
            return ", ".join(map(str, rng.sample(range(1, last_id), count)))

        for _ in range(commits):
            session.sql(
                f"BEGIN; UPDATE orders SET total = total + 1 WHERE id IN ({some(UPDATES)});"
                f"DELETE FROM orders WHERE id IN ({some(DELETES)});"
                f"CALL add_orders({last_id + 1}, {INSERTS}); COMMIT"
            )
            last_id += INSERTS
            _await_commit(feed, table, source.server.coordinate())


def time_query(source: Source, commits: int) -> tuple[float, float]:
    """DuckDB's seconds on a copy of `bulk` after that many commits, and on a new scan of it."""
    workload = dataclasses.replace(source.workload("bulk"), name=AGED)
    say(f"{source.label}: making {commits:,} commits into Iceberg")
    source.create_empty(AGED)
    with source.server.session(AGED) as session:
        session.sql("SET sql_log_bin = 0; INSERT orders SELECT * FROM bulk.orders")
    source.empty_scratch()
    lakes = [source.scratch / "aged", source.scratch / "fresh"]
    tables = [lake / AGED / "orders" for lake in lakes]
    with contextlib.closing(Tailrace(source.scratch)) as tailrace:

        def start(lake: Path, *flags: str) -> Process:
            options = "min_checkpoint_frequency = '1ms'"
            _, *arguments = run_feed(source, workload, options, iceberg_uri(lake))
            process: Process = tailrace.start(*arguments, *flags, env=ENVIRONMENT)
            return process

        start(lakes[0], "--until", "now").wait(timeout=PATIENCE_SECONDS)
        feed = start(lakes[0])
        _age(source, feed, tables[0], commits)
        feed.stop()
        start(lakes[1], "--until", "now").wait(timeout=PATIENCE_SECONDS)

    selected = sorted(source.server.sql(QUERY.format(f"{AGED}.orders")))
    source.server.sql(f"DROP DATABASE {AGED}")
    seconds: list[list[float]] = [[], []]
    for _ in range(QUERY_ROUNDS):
        for table, samples in zip(tables, seconds, strict=True):
            began = time.perf_counter()
            found = duck().sql(QUERY.format(in_duckdb(table))).fetchall()
            samples.append(time.perf_counter() - began)
            if sorted(found) != selected:
                raise BenchError(f"{table} answers {found}, and the source {selected}")
    return median(seconds[0]), median(seconds[1])
