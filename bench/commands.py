"""The programs that are measured, and how to count what each one delivered."""

import enum
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from harness import CACHE, PASSWORD, READER, ROOT
from harness.process import PROGRAM
from source import Source, Workload

DRAIN = Path(os.environ.get("DRAIN") or ROOT / "build/release/bench/drain").resolve()
ENVIRONMENT = {"PATH": os.environ["PATH"], "MYSQL_PWD": PASSWORD}


class Output(enum.Enum):
    DISCARDED = enum.auto()  # stdout is /dev/null.
    SYNCED = enum.auto()  # stdout is a file, and syncing it is part of the time.
    KEPT = enum.auto()  # stdout is a file.
    FEED_FILES = enum.auto()  # The program writes and syncs files of its own.


def count_lines(lines: Iterable[bytes]) -> int:
    return sum(1 for _ in lines)


@dataclass(frozen=True)
class Command:
    label: str
    arguments: list[str]
    output: Output
    expected: int
    count: Callable[[Iterable[bytes]], int] = count_lines
    count_rows: Callable[[], int] | None = None  # For output that is not lines.
    resumes: Path | None = None  # What the scratch folder holds at the start.


def url(source: Source, database: str, tls: bool = False) -> str:
    mode = "REQUIRED" if tls else "DISABLED"
    return str(source.server.url(database, password=None, ssl_mode=mode))


def _login(source: Source) -> list[str]:
    return ["--no-defaults", "--host=127.0.0.1", f"--port={source.server.port}", f"--user={READER}"]


def _span(workload: Workload) -> tuple[str, str, str]:
    file, _, start = workload.since.partition(":")
    last_file, _, end = workload.until.partition(":")
    assert file == last_file, f"{workload.name} takes more than one binlog file at this scale"
    return file, start, end


def drain(source: Source, workload: Workload, tls: bool = False) -> Command:
    return Command(
        "drain, TLS" if tls else "drain",
        [str(DRAIN), str(source.server.port), READER, *_span(workload), "tls" if tls else "plain"],
        Output.KEPT,
        workload.commits,
        lambda lines: sum(map(int, lines)),
    )


def follow(
    source: Source, database: str, table: str = "orders", tls: bool = False, fields: str = "updated"
) -> list[str]:
    return [str(PROGRAM), "tail", url(source, database, tls), table, "--with", fields]


def tail(
    source: Source,
    workload: Workload,
    output: Output = Output.DISCARDED,
    tls: bool = False,
    fields: str = "updated",
) -> Command:
    span = ["--since", workload.since, "--until", workload.until]
    return Command(
        "tail" + (", TLS" if tls else "") + (" > file, synced" if output is Output.SYNCED else ""),
        [*follow(source, workload.name, workload.table, tls, fields), *span],
        output,
        workload.changes,
    )


def tail_with_query(source: Source, workload: Workload, label: str, query: str) -> Command:
    """The query must choose every row, so that the count of its messages is known."""
    fields = "updated,query='" + query.replace("'", "''") + "'"
    return replace(tail(source, workload, fields=fields), label=label)


def mysqlbinlog(source: Source, workload: Workload) -> Command | None:
    """The server's own, since neither reads the other's log. None if it is not installed."""
    if source.server.is_mariadb:
        program, options = shutil.which("mariadb-binlog"), ["--skip-ssl"]
    else:
        program = shutil.which("mysqlbinlog", path=CACHE / "servers/mysql-client/bin")
        options = ["--ssl-mode=DISABLED", "--get-server-public-key"]
    if not program:
        return None
    file, start, end = _span(workload)
    span = [f"--start-position={start}", f"--stop-position={end}", file]
    headings = (b"### INSERT", b"### UPDATE", b"### DELETE")
    return Command(
        "mysqlbinlog -v",
        [program, *_login(source), *options, "--read-from-remote-server", "-v", *span],
        Output.DISCARDED,
        workload.changes,
        lambda lines: sum(line.startswith(headings) for line in lines),
    )


def run_feed(source: Source, workload: Workload, options: str, sink: str = "") -> list[str]:
    sink = sink or (source.scratch / "files").as_uri()
    statement = f"CREATE CHANGEFEED FOR TABLE {workload.table} INTO '{sink}' WITH {options}"
    store = ["--store", str(source.scratch / "tailrace.db")]
    return [str(PROGRAM), "run", url(source, workload.name), statement, *store]


def stream_into_files(source: Source, workload: Workload, start: str = "") -> Command:
    """With the same fields as `tail --with updated`."""
    start = start or f"cursor = '{workload.since}'"
    options = f"updated, topic_in_value, full_table_name, {start}"
    arguments = [*run_feed(source, workload, options), "--until", workload.until]
    return Command("run, streaming", arguments, Output.FEED_FILES, workload.changes)


def scan(source: Source, workload: Workload) -> Command:
    """The default scan, which is merged into the stream."""
    arguments = [*run_feed(source, workload, "initial_scan = 'yes'"), "--until", "now"]
    return Command("run, initial scan", arguments, Output.FEED_FILES, workload.rows)


def scan_only(source: Source, workload: Workload) -> Command:
    arguments = run_feed(source, workload, "initial_scan = 'only'")
    return Command("run, scan only", arguments, Output.FEED_FILES, workload.rows)


def select_all(source: Source, workload: Workload, output: Output = Output.DISCARDED) -> Command:
    options = ["--skip-ssl", "--default-character-set=utf8mb4", "--skip-column-names", "--quick"]
    return Command(
        "mariadb --quick" + (" > file, synced" if output is Output.SYNCED else ""),
        ["mariadb", *_login(source), *options, "-e", "SELECT * FROM orders", workload.name],
        output,
        workload.rows,
    )
