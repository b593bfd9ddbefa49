"""Real Debezium, in its embedded engine and tuned for speed. Engine.java drives it."""

import contextlib
import json
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import PASSWORD, READER
from harness.kafka import java, write_properties
from measure import Sample, cpu_seconds, status_bytes
from source import BenchError, Source

PROFILES = ["debezium", "debezium-engine"]
PATIENCE_SECONDS = 600
JVM_OPTIONS = ["-XX:+UseG1GC", "-Xms512m", "-Xmx512m"]

Settings = dict[str, object]

TUNING: Settings = {
    "max.batch.size": 2048,
    "max.queue.size": 8192,
    "poll.interval.ms": 1,
    "key.converter.schemas.enable": "false",
    "value.converter.schemas.enable": "false",
    "include.schema.changes": "false",
    "tombstones.on.delete": "false",
    "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
    "schema.history.internal.store.only.captured.tables.ddl": "true",
    "snapshot.locking.mode": "none",
}


def _gtids_before(source: Source, file: str, offset: str) -> str:
    if source.server.is_mariadb:
        return str(source.server.value("SELECT BINLOG_GTID_POS(%s, %s)", [file, offset]))
    # The second event of a file lists them.
    return str(source.server.sql("SHOW BINLOG EVENTS IN %s LIMIT 1, 1", [file])[0][-1])


def streaming(source: Source, since: str) -> Settings:
    """From the start of a binlog file, with the tables as they are defined now."""
    file, _, offset = since.partition(":")
    position = {"file": file, "pos": int(offset), "gtids": _gtids_before(source, file, offset)}
    return {"snapshot.mode": "recovery", "bench.offset": json.dumps(position)}


SCANNING: Settings = {"snapshot.mode": "initial"}


class Debezium:
    """One JVM, which stays warm from run to run. Its stdout is a pipe."""

    def __init__(self, source: Source, folder: Path) -> None:
        self._source = source
        self._folder = folder
        options = [*JVM_OPTIONS, f"-Dorg.slf4j.simpleLogger.logFile={folder / 'log'}"]
        self._command = java(PROFILES, "Engine", options=options)
        jars_at = self._command.index("-cp") + 1
        program = Path(__file__).with_name("Engine.java")
        compiler = ["javac", "-cp", self._command[jars_at], "-d", str(folder), str(program)]
        subprocess.run(compiler, check=True)
        self._command[jars_at] += f":{folder}"
        self._process: subprocess.Popen[bytes] | None = None

    def _start(
        self, database: str, mode: Settings, records: int, output: Path
    ) -> subprocess.Popen[bytes]:
        """Starts a run over the table `orders`, and the JVM if it is not running."""
        server = self._source.server
        connector = "mariadb.MariaDbConnector" if server.is_mariadb else "mysql.MySqlConnector"
        settings = {
            "name": "bench",
            "topic.prefix": "bench",
            "connector.class": f"io.debezium.connector.{connector}",
            "database.hostname": "127.0.0.1",
            "database.port": server.port,
            "database.user": READER,
            "database.password": PASSWORD,
            "database.ssl.mode": "disable" if server.is_mariadb else "disabled",
            "database.server.id": 5400,
            "driver.allowPublicKeyRetrieval": "true",
            "database.include.list": database,
            "table.include.list": f"{database}.orders",
            "offset.storage.file.filename": self._folder / "offsets",
            "bench.records": records,
            "bench.output": output,
        }
        file = write_properties(self._folder / "properties", TUNING | settings | mode)
        pipe = subprocess.PIPE
        self._process = self._process or subprocess.Popen(
            self._command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe
        )
        assert self._process.stdin
        self._process.stdin.write(f"{file}\n".encode())
        return self._process

    def run(self, database: str, mode: Settings, records: int, output: Path) -> Sample:
        """Its time runs from the first batch, and its memory is the JVM's peak so far."""
        process = self._start(database, mode, records, output)
        assert process.stderr
        cpu_before = cpu_seconds(process.pid)
        has_answered = select.select([process.stderr], [], [], PATIENCE_SECONDS)[0]
        report = process.stderr.readline().decode() if has_answered else "no end in time"
        count, _, nanoseconds = report.partition(" ")
        if count != str(records):
            log = (self._folder / "log").read_text()[-3000:]
            raise BenchError(f"Debezium did not deliver {records}: {report}\n{log}")
        spent = cpu_seconds(process.pid) - cpu_before
        return Sample(int(nanoseconds) / 1e9, spent, status_bytes(process.pid, "VmHWM"), 0)

    @contextlib.contextmanager
    def reader(self, source: Source, database: str, since: str) -> Iterator[int]:
        """A latency.Reader. It leaves the JVM stopped."""
        process = self._start(database, streaming(source, since), sys.maxsize, Path("/dev/stdout"))
        assert process.stdout
        try:
            yield process.stdout.fileno()
        finally:
            self.stop()

    def stop(self) -> None:
        """The next run starts a cold JVM."""
        if self._process:
            with self._process:
                self._process.kill()
        self._process = None


@contextlib.contextmanager
def prepared_debezium(source: Source) -> Iterator[Debezium]:
    with tempfile.TemporaryDirectory(prefix="tailrace-debezium-") as folder:
        debezium = Debezium(source, Path(folder))
        try:
            yield debezium
        finally:
            debezium.stop()
