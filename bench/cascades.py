"""What the index of cascades costs, and cascades over very many rows."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from commands import Command, Output, stream_into_files, url
from harness.process import PROGRAM
from lake.engines import duck
from lakes import iceberg_uri, in_duckdb
from measure import Sample, require_all, run_once
from source import Source, Workload, say

# The same rows and changes, in a table that is a child.
WITH_KEYS = {"bulk": ("bulk_deletes", "bulk_updates", "bulk_text"), "oltp": ("oltp_updates",)}
SHOP = "shop"
# Each order has a parcel, so a cascade passes through all of them.
SCHEMA = """
    CREATE TABLE shops (id INT PRIMARY KEY);
    INSERT INTO shops VALUES (1);
    ALTER TABLE orders ADD shop INT DEFAULT 1,
      ADD FOREIGN KEY (shop) REFERENCES shops (id) ON DELETE CASCADE ON UPDATE CASCADE;
    CREATE TABLE parcels (
      id BIGINT UNSIGNED PRIMARY KEY, `order` BIGINT UNSIGNED,
      FOREIGN KEY (`order`) REFERENCES orders (id) ON DELETE CASCADE)"""


@dataclass(frozen=True)
class Run:
    label: str
    rows: int
    index_bytes: int
    sample: Sample


def labelled(command: Command, workload: Workload) -> Command:
    return replace(command, label=f"{command.label}: {workload.name}")


def _early_feed(source: Source, workload: Workload) -> Command:
    command = stream_into_files(source, workload, "initial_scan = 'yes'")
    return replace(command, resumes=source.server.folder / f"{workload.name}-feed")


def with_early_feed(source: Source, name: str) -> Workload:
    """Also keeps a feed that was made while the table was empty, as no cursor has an index."""

    def make_feed() -> None:
        command = _early_feed(source, Workload(name, "", "now", 0, 0, 0, 0, 0))
        assert command.resumes
        source.empty_scratch()
        run_once(source, command, source.scratch / "stdout")
        shutil.rmtree(command.resumes, ignore_errors=True)
        source.scratch.rename(command.resumes)

    return source.workload(name, make_feed)


def stream(source: Source, workload: Workload) -> Command:
    if workload.name in WITH_KEYS:
        return stream_into_files(source, workload)
    return _early_feed(source, workload)


def _load(source: Source, rows: int) -> None:
    say(f"{source.label}: loading {SHOP}")
    source.create_empty(SHOP)
    with source.server.session(SHOP) as session:
        session.sql(f"SET sql_log_bin = 0; {SCHEMA}")
        for first in range(1, rows, 1000):
            session.sql(f"CALL add_orders({first}, 1000)")
        session.sql("INSERT INTO parcels SELECT id, id FROM orders")


def _catch_up(source: Source, label: str, store: Path, sink: str) -> Command:
    statement = f"CREATE CHANGEFEED FOR TABLE orders, parcels INTO '{sink}'"
    flags = ["--store", str(store / "tailrace.db"), "--until", "now"]
    return Command(
        label, [str(PROGRAM), "run", url(source, SHOP), statement, *flags], Output.FEED_FILES, 0
    )


def _rows_of_shop(lake: Path, shop: int) -> int:
    orders = in_duckdb(lake / SHOP / "orders")
    return int(duck().sql(f"SELECT COUNT(*) FROM {orders} WHERE shop = {shop}").fetchone()[0])


def measure_cascades(source: Source) -> Iterator[Run]:
    """Two feeds scan the tables, and then catch up after each statement."""
    rows = 1000 * max(1, round(1000 * source.scale))
    few = 1000 * max(1, rows // 10_000)
    _load(source, rows + few)
    source.empty_scratch()
    files, lake = source.scratch / "files", source.scratch / "lake"
    for label, statement, messages, shop, left in (
        ("the scan", "DO 0", 2 * (rows + few), 1, rows + few),
        ("one-row cascades", f"DELETE FROM orders ORDER BY customer LIMIT {few}", 2 * few, 1, rows),
        ("ON UPDATE CASCADE", "UPDATE shops SET id = 2", rows, 2, rows),
        ("ON DELETE CASCADE", "DELETE FROM shops", 2 * rows, 2, 0),
    ):
        source.server.sql(f"USE {SHOP}; {statement}")
        for folder, sink in ((files, files.as_uri()), (lake, iceberg_uri(lake))):
            store = source.scratch / f"store-{folder.name}"
            store.mkdir(exist_ok=True)
            command = _catch_up(source, f"{label}, into {folder.name}", store, sink)
            earlier = set(files.rglob("*.ndjson"))
            sample = run_once(source, command, source.scratch / "stdout")
            if folder == lake:
                command = replace(command, count_rows=partial(_rows_of_shop, lake, shop))
            written = sorted(set(files.rglob("*.ndjson")) - earlier)
            require_all(replace(command, expected=left if folder == lake else messages), written)
            index_bytes = sum(file.stat().st_size for file in store.rglob("cascades/*"))
            yield Run(command.label, messages, index_bytes, sample)
    source.server.sql(f"DROP DATABASE {SHOP}")
