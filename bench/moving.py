"""`copy` into a second server, against `mysqldump | mysql`, and under a writer at full speed."""

import contextlib
import json
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import CACHE, Server, wait_until
from harness.process import PROGRAM
from measure import Sample
from source import BenchError, Source, Workload, running_source


@dataclass(frozen=True)
class Following:
    load_seconds: float
    catch_up_seconds: float  # From the writer's end until the target has its last row.
    pause_seconds: float


@contextlib.contextmanager
def running_target(source: Source) -> Iterator[Server]:
    """Set up as the source is, with its binlog on."""
    data = source.scratch.with_name("target")
    try:
        with running_source(source.server.kind, source.scale, data) as target:
            yield target.server
    finally:
        shutil.rmtree(data, ignore_errors=True)


def _login(server: Server) -> list[str]:
    return ["--no-defaults", "--host=127.0.0.1", f"--port={server.port}", "--user=root"]


def _copy(source: Source, target: Server, database: str, *flags: str) -> list[str]:
    urls = (
        str(server.url(database, user="root", password=None, ssl_mode="DISABLED"))
        for server in (source.server, target)
    )
    return [str(PROGRAM), "copy", *urls, "orders", "--restart", *flags]


def _dump_and_load(source: Source, target: Server, database: str) -> list[str]:
    """With the server's own programs."""
    if source.server.is_mariadb:
        dump, load = ["mariadb-dump"], ["mariadb"]
        both, own = ["--skip-ssl"], []
    else:
        folder = CACHE / "servers/mysql-client/bin"
        dump, load = [str(folder / "mysqldump")], [str(folder / "mysql")]
        both, own = ["--ssl-mode=DISABLED"], ["--set-gtid-purged=OFF"]
    dump += [*_login(source.server), *both, *own, "--single-transaction", database, "orders"]
    load += [*_login(target), *both, database]
    return ["bash", "-o", "pipefail", "-c", f"{shlex.join(dump)} | {shlex.join(load)}"]


def _empty(target: Server, database: str) -> None:
    target.sql(f"DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}")


def time_copies(
    source: Source, target: Server, workload: Workload, rounds: int, other: Path | None = None
) -> list[list[Sample]]:
    """The samples of the dump, or of an `other` tailrace, and of `copy`. They take turns."""
    name = workload.name
    copy = _copy(source, target, name, "--cutover=auto", "--lock=none")
    commands = [[str(other), *copy[1:]] if other else _dump_and_load(source, target, name), copy]
    source.server.sql(f"CHECKSUM TABLE {name}.orders")  # Warms the cache.
    samples: list[list[Sample]] = [[], []]
    for turn in range(2 * rounds):
        which = (turn + turn // 2) % 2
        _empty(target, name)
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "--format=%U %S %M", *commands[which]], capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
        rows = done.returncode == 0 and target.value(f"SELECT COUNT(*) FROM {name}.orders")
        if rows != workload.rows:
            raise BenchError(f"{commands[which][0]} copied {rows} rows:\n{done.stderr.decode()}")
        user, system, resident_kib = done.stderr.split()[-3:]
        cpu_seconds = float(user) + float(system)
        samples[which].append(Sample(seconds, cpu_seconds, int(resident_kib) * 1024, 0))
    return samples


def measure_following(source: Source, target: Server, inserts: int) -> Following:
    """One load is followed to its end. The cutover comes in the middle of a second."""
    name, log = "followed", source.scratch / "log"
    source.create_empty(name)
    source.empty_scratch()
    _empty(target, name)
    newest = f"SELECT MAX(id) FROM {name}.orders"
    with (
        log.open("w") as errors,
        subprocess.Popen(_copy(source, target, name), stderr=errors) as copy,
    ):
        try:
            wait_until(lambda: "ready to cut over" in log.read_text(), log.read_text)
            start = time.perf_counter()
            source.server.sql(f"CALL {name}.oltp({inserts})")
            loaded = time.perf_counter()
            wait_until(lambda: target.value(newest) == inserts, log.read_text, timeout=600)
            caught_up = time.perf_counter()
        finally:
            copy.terminate()

    source.server.sql(f"TRUNCATE {name}.orders")
    _empty(target, name)
    load = ["mariadb", "--no-defaults", f"--socket={source.server.socket}", "--user=root", name]
    load += ["-e", f"CALL oltp({inserts})"]
    with subprocess.Popen(load, stderr=subprocess.DEVNULL) as writer:
        wait_until(lambda: (source.server.value(newest) or 0) > inserts // 10, "the writer")
        session = source.server.value(
            f"SELECT id FROM information_schema.processlist WHERE db = '{name}' AND user = 'root'"
        )
        lock = shlex.join([*load[:-1], f"KILL {session}"])
        command = _copy(source, target, name, "--cutover=auto", "--lock", lock)
        done = subprocess.run(command, capture_output=True, check=False, timeout=600)
    source.server.sql(f"DROP DATABASE {name}")
    if done.returncode != 0 or writer.returncode == 0 or b"cutover failed" in done.stderr:
        raise BenchError(f"there was no cutover under writes:\n{done.stderr.decode()}")
    pause = json.loads(done.stdout)["writes_stopped_seconds"]
    return Following(loaded - start, caught_up - loaded, pause)
