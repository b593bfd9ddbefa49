"""A server, and the workloads of orders.sql that it has logged."""

import contextlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import Server

ORDERS_SQL = Path(__file__).with_name("orders.sql")


class BenchError(Exception):
    """A run that failed or did less than the whole job, and so has no figure."""


@dataclass(frozen=True)
class Recipe:
    procedure: str
    batches: int
    batch_rows: int
    is_one_transaction: bool = False


RECIPES = {
    "bulk": Recipe("bulk", 1000, 1000),
    "oltp": Recipe("oltp", 200_000, 1),
    "bulk_x10": Recipe("bulk", 10_000, 1000),
    "one_transaction": Recipe("bulk", 2600, 1000, is_one_transaction=True),
}


@dataclass(frozen=True)
class Workload:
    """A stretch of the binlog, and the table `orders` that it left in the database `name`."""

    name: str
    since: str
    until: str
    log_bytes: int
    commits: int
    changes: int
    updates: int
    rows: int


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


class Source:
    def __init__(self, server: Server, scale: float) -> None:
        self.server = server
        self.scale = scale
        self.label = f"{server.flavor} {server.value('SELECT VERSION()').partition('-')[0]}"
        self.scratch: Path = server.folder / "scratch"

    def workload(self, name: str) -> Workload:
        """Loads it, unless an earlier run has."""
        note = self.server.folder / f"{name}.json"
        if not note.exists():
            say(f"{self.label}: loading {name}")
            note.write_text(json.dumps(asdict(self._load(name))))
        return Workload(**json.loads(note.read_text()))

    def create_empty(self, database: str) -> None:
        self.server.sql(f"DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}")
        login = ["--no-defaults", f"--socket={self.server.socket}", "--user=root"]
        subprocess.run(["mariadb", *login, database], input=ORDERS_SQL.read_bytes(), check=True)

    def empty_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def _load(self, name: str) -> Workload:
        recipe = RECIPES[name]
        inserts = max(1, round(recipe.batches * self.scale))
        updates, deletes = inserts // 2, inserts // 10
        call = f"CALL {recipe.procedure}({inserts})"

        self.create_empty(name)
        self.server.rotate()
        since, bytes_before = self.server.coordinate(), self._log_bytes()
        with self.server.session(name) as session:
            session.sql(f"BEGIN; {call}; COMMIT" if recipe.is_one_transaction else call)
        workload = Workload(
            name=name,
            since=since,
            until=self.server.coordinate(),
            log_bytes=self._log_bytes() - bytes_before,
            commits=1 if recipe.is_one_transaction else inserts + updates + deletes,
            changes=(inserts + updates + deletes) * recipe.batch_rows,
            updates=updates * recipe.batch_rows,
            rows=(inserts - deletes) * recipe.batch_rows,
        )
        self.server.rotate()
        # A clean restart finishes the flushing and purging that would compete with what is timed.
        self.server.sql("SET GLOBAL innodb_fast_shutdown = 0")
        self.server.restart()
        return workload

    def _log_bytes(self) -> int:
        return sum(row[1] for row in self.server.sql("SHOW BINARY LOGS"))


def _tls_options(folder: Path) -> list[str]:
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    if not certificate.exists():
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench"]
        files = ["-keyout", str(key), "-out", str(certificate)]
        subprocess.run(["openssl", *request, *files], capture_output=True, check=True)
    return [f"--ssl-key={key}", f"--ssl-cert={certificate}"]


@contextlib.contextmanager
def running_source(kind: str, scale: float, data: Path) -> Iterator[Source]:
    folder = data / f"{kind}-x{scale:g}"
    folder.mkdir(parents=True, exist_ok=True)
    redo_option = "--innodb-log-file-size" if kind == "mariadb" else "--innodb-redo-log-capacity"
    server = Server(
        kind,
        "--innodb-buffer-pool-size=1G",  # Holds the table of `bulk`, so a scan waits for no disk.
        f"{redo_option}=512M",
        "--innodb-buffer-pool-load-at-startup=OFF",
        "--binlog-expire-logs-seconds=0",
        *_tls_options(folder),
        folder=folder,
    )
    server.start()
    try:
        yield Source(server, scale)
    finally:
        server.stop()
        shutil.rmtree(folder / "scratch", ignore_errors=True)
