"""Feeds whose sink or source is far away, through a relay that adds delay.

Each runs through two relays, one of which adds nothing. So the relay's own cost is in both times,
and their difference, divided by the delay, is the number of round trips that the run waited for.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from statistics import median

from commands import Command, Output
from harness.kafka import Kafka
from harness.minio import Bucket, Minio
from harness.process import PROGRAM
from harness.waiting import free_port
from measure import MB, interleave
from parts import Part, Row, verdict
from relay import relay
from source import TABLES, Source

ROUND_TRIP = 0.05
DELAYS = (0, ROUND_TRIP)
SMALL_TABLES = "small_tables"
MOST_ROUND_TRIPS = 320
MOST_SCAN_RATIO = 1.5


def _make_small_tables(source: Source) -> None:
    source.server.sql(f"DROP DATABASE IF EXISTS {SMALL_TABLES}; CREATE DATABASE {SMALL_TABLES}")
    with source.server.session(SMALL_TABLES) as session:
        for table in range(TABLES):
            session.sql(f"CREATE TABLE t{table} (id INT PRIMARY KEY); INSERT t{table} VALUES (1)")


def _new_feed(
    source: Source, database: str, tables: str, into: str, port: int | None = None
) -> list[str]:
    """It scans, and then ends. `into` is what follows INTO, and `port` leads to the source."""
    url = source.server.url(database, password=None, port=port, ssl_mode="DISABLED")
    statement = f"CREATE CHANGEFEED FOR TABLE {tables} INTO {into}"
    store = str(source.scratch / "tailrace.db")
    return [str(PROGRAM), "run", url, statement, "--store", store, "--until", "now"]


def _take_lines(bucket: Bucket) -> int:
    """Empties the bucket for the next run."""
    lines = 0
    for key in bucket.keys("feed/"):
        lines += bucket.read(key).count(b"\n")
        bucket.delete(key)
    return lines


def _time(
    source: Source,
    rounds: int,
    label: str,
    feeds: list[list[str]],
    rows: int,
    count: Callable[[], int] | None = None,
) -> tuple[Row, float, float]:
    """`feeds` has one for each of DELAYS. Also gives the round trips and the ratio."""
    commands = [
        Command(f"{label}, at {delay * 1000:g} ms", feed, Output.FEED_FILES, rows, count_rows=count)
        for delay, feed in zip(DELAYS, feeds, strict=True)
    ]
    samples = interleave(source, commands, rounds)
    near, far = (median(sample.seconds for sample in each) for each in samples)
    trips, ratio = (far - near) / ROUND_TRIP, far / near
    peak = max(sample.resident_bytes for sample in samples[1]) / MB
    cells = [f"{near:.2f}", f"{far:.2f}", f"{trips:.0f}", f"{ratio:.2f}", f"{peak:.0f}"]
    return [label, *cells], trips, ratio


def _into_s3(source: Source, rounds: int) -> Iterator[Row]:
    bulk = source.workload("bulk")
    _make_small_tables(source)
    with Minio() as minio, contextlib.ExitStack() as stack:
        bucket = minio.bucket()
        ports = [stack.enter_context(relay(minio.port, delay)) for delay in DELAYS]
        sinks = [f"'{bucket.uri(port=port)}'" for port in ports]
        count = functools.partial(_take_lines, bucket)

        feeds = [_new_feed(source, SMALL_TABLES, "*", sink) for sink in sinks]
        row, trips, _ = _time(source, rounds, f"{TABLES} one-row tables", feeds, TABLES, count)
        yield [*row, verdict(trips, MOST_ROUND_TRIPS, " round trips")]

        feeds = [_new_feed(source, bulk.name, bulk.table, sink) for sink in sinks]
        row, _, ratio = _time(source, rounds, "a scan of `bulk`", feeds, bulk.rows, count)
        yield [*row, verdict(ratio, MOST_SCAN_RATIO, " times")]


def _from_source(source: Source, rounds: int) -> Iterator[Row]:
    _make_small_tables(source)
    sink = f"'{(source.scratch / 'files').as_uri()}'"
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(relay(source.server.port, delay)) for delay in DELAYS]
        feeds = [_new_feed(source, SMALL_TABLES, "*", sink, port) for port in ports]
        yield _time(source, rounds, f"{TABLES} one-row tables, into files", feeds, TABLES)[0]


def _into_kafka(source: Source, rounds: int) -> Iterator[Row]:
    """The first run makes the topics, and is not timed."""
    _make_small_tables(source)
    broker = Kafka()
    counted = 0

    def count_new_rows() -> int:
        nonlocal counted
        records = broker.records(*(f"t{table}" for table in range(TABLES)))
        before, counted = counted, sum(b'"after"' in record.value() for record in records)
        return counted - before

    with contextlib.ExitStack() as stack:
        feeds = []
        for number, delay in enumerate(DELAYS):
            port = free_port()
            listener = broker.add_listener("PLAINTEXT", f"RELAYED{number}", port)
            stack.enter_context(relay(listener, delay, port))
            into = f"'kafka://127.0.0.1:{port}' WITH resolved, reuse_sink"
            feeds.append(_new_feed(source, SMALL_TABLES, "*", into))
        stack.enter_context(broker)
        label = f"{TABLES} one-row tables, with `resolved`"
        yield _time(source, rounds, label, feeds, TABLES, count_new_rows)[0]


_FAR = f"{ROUND_TRIP * 1000:g} ms"
_COLUMNS = ["a new feed of", "seconds at 0 ms", f"at {_FAR}", "round trips", "ratio", "peak MB"]

DISTANCE_PARTS = {
    "far-s3": Part(f"With S3 {_FAR} away", [*_COLUMNS, "at most"], _into_s3),
    "far-source": Part(f"With the source {_FAR} away", _COLUMNS, _from_source),
    "far-kafka": Part(f"With Kafka {_FAR} away", _COLUMNS, _into_kafka),
}
