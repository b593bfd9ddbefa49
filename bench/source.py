"""A server, and the workloads that it has logged."""

import contextlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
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
    more_columns: int = 0
    foreign_key: str = ""


BY_ID = "(customer) REFERENCES customers (id) ON DELETE CASCADE"
BY_TEXT = "(email) REFERENCES customers (email) ON DELETE CASCADE"

RECIPES = {
    "bulk": Recipe("bulk", 1000, 1000),
    "oltp": Recipe("oltp", 200_000, 1),
    "bulk_x10": Recipe("bulk", 10_000, 1000),
    "one_transaction": Recipe("bulk", 2600, 1000, is_one_transaction=True),
    "wide": Recipe("bulk", 150, 1000, more_columns=188),
    "bulk_deletes": Recipe("bulk", 1000, 1000, foreign_key=BY_ID),
    "bulk_updates": Recipe("bulk", 1000, 1000, foreign_key=f"{BY_ID} ON UPDATE CASCADE"),
    "bulk_text": Recipe("bulk", 1000, 1000, foreign_key=BY_TEXT),
    "oltp_updates": Recipe("oltp", 200_000, 1, foreign_key=f"{BY_ID} ON UPDATE CASCADE"),
}

# Every customer that `orders` can name.
CUSTOMERS = """
    SET sql_log_bin = 0;
    CREATE TABLE customers (id INT PRIMARY KEY, email VARCHAR(120) UNIQUE) CHARSET utf8mb4;
    INSERT INTO customers SELECT k, CONCAT('user', k, '@example.com') FROM (
      SELECT a.n * 1000 + b.n AS k FROM offsets a, offsets b
      UNION ALL SELECT 1000000 + n FROM offsets) AS ids;
    ALTER TABLE orders ADD FOREIGN KEY {key};
    SET sql_log_bin = 1"""

# The kinds of column that widen `orders`, and their values in terms of a number `{k}`.
MORE_COLUMNS = [
    ("INT", "{k} % 1000003"),
    ("VARCHAR(20)", "LEFT(SHA1({k}), 4 + {k} % 16)"),
    ("TINYINT", "{k} % 2"),
    ("DECIMAL(10, 2)", "{k} % 900007 / 100"),
    ("VARCHAR(20)", "IF({k} % 7 < 4, NULL, CONCAT('ref-', {k} % 9973))"),
    ("DATETIME", "'2025-01-01' + INTERVAL {k} % 30000001 SECOND"),
    ("BIGINT", "{k} * 104729"),
    ("DOUBLE", "{k} % 50021 / 7e0"),
    ("DATE", "IF({k} % 3 = 0, NULL, '2020-01-01' + INTERVAL {k} % 2003 DAY)"),
]

MANY_TABLES = "many_tables"
TABLES = 200
TABLE_BATCHES = 5

SYSBENCH = "sysbench"
SYSBENCH_ROWS = 100_000
SYSBENCH_TRANSACTIONS = 100_000


@dataclass(frozen=True)
class Workload:
    """A stretch of the binlog, and the table that it left in the database `name`."""

    name: str
    since: str
    until: str
    log_bytes: int
    commits: int
    changes: int
    updates: int
    rows: int

    @property
    def table(self) -> str:
        return {SYSBENCH: "sbtest1", MANY_TABLES: "orders_*"}.get(self.name, "orders")


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def run_sysbench(server: Server, verb: str, commits: int = 0) -> None:
    login = [f"--mysql-socket={server.socket}", "--mysql-user=root"]
    table = [f"--mysql-db={SYSBENCH}", f"--table-size={SYSBENCH_ROWS}"]
    load = [f"--events={commits}", "--time=0", "--rand-seed=1"]
    arguments = ["sysbench", "oltp_write_only", *login, *table, *load, verb]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"sysbench failed:\n{done.stdout}{done.stderr}")


class Source:
    def __init__(self, server: Server, scale: float) -> None:
        self.server = server
        self.scale = scale
        self.label = f"{server.flavor} {server.value('SELECT VERSION()').partition('-')[0]}"
        self.scratch: Path = server.folder / "scratch"

    def workload(self, name: str, before_writes: Callable[[], None] = lambda: None) -> Workload:
        """Loads it, unless an earlier run has."""
        note = self.server.folder / f"{name}.json"
        if not note.exists():
            say(f"{self.label}: loading {name}")
            note.write_text(json.dumps(asdict(self._load(name, before_writes))))
        return Workload(**json.loads(note.read_text()))

    def create_empty(self, database: str) -> None:
        self.server.sql(f"DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}")
        login = ["--no-defaults", f"--socket={self.server.socket}", "--user=root"]
        subprocess.run(["mariadb", *login, database], input=ORDERS_SQL.read_bytes(), check=True)

    def empty_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def _load(self, name: str, before_writes: Callable[[], None]) -> Workload:
        loaders = {SYSBENCH: self._load_sysbench, MANY_TABLES: self._load_many_tables}
        workload = loaders[name]() if name in loaders else self._load_orders(name, before_writes)
        self.server.rotate()
        # A clean restart finishes the flushing and purging that would compete with what is timed.
        self.server.sql("SET GLOBAL innodb_fast_shutdown = 0")
        self.server.restart()
        return workload

    def _load_orders(self, name: str, before_writes: Callable[[], None]) -> Workload:
        recipe = RECIPES[name]
        inserts = max(1, round(recipe.batches * self.scale))
        updates, deletes = inserts // 2, inserts // 10
        call = f"CALL {recipe.procedure}({inserts})"

        self.create_empty(name)
        with self.server.session(name) as session:
            if recipe.more_columns:
                session.sql(_widening(recipe.more_columns))
            if recipe.foreign_key:
                session.sql(CUSTOMERS.format(key=recipe.foreign_key))
            before_writes()
            logged = self._logged(
                lambda: session.sql(f"BEGIN; {call}; COMMIT" if recipe.is_one_transaction else call)
            )
        return Workload(
            name,
            *logged,
            commits=1 if recipe.is_one_transaction else inserts + updates + deletes,
            changes=(inserts + updates + deletes) * recipe.batch_rows,
            updates=updates * recipe.batch_rows,
            rows=(inserts - deletes) * recipe.batch_rows,
        )

    def _load_many_tables(self) -> Workload:
        """The tables take turns to get 1,000 rows, so that all are busy at once."""
        batches = max(1, round(TABLE_BATCHES * self.scale))
        self.create_empty(MANY_TABLES)
        with self.server.session(MANY_TABLES) as session:
            for table in range(TABLES):
                session.sql(f"CREATE TABLE orders_{table} LIKE orders")

            def write() -> None:
                for batch in range(batches * TABLES):
                    first = batch * 1000 + 1
                    session.sql(
                        f"SET sql_log_bin = 0; DELETE FROM orders; CALL add_orders({first}, 1000);"
                        f"SET sql_log_bin = 1; INSERT orders_{batch % TABLES} SELECT * FROM orders"
                    )

            logged = self._logged(write)
        rows = batches * TABLES * 1000
        return Workload(MANY_TABLES, *logged, batches * TABLES, changes=rows, updates=0, rows=rows)

    def _load_sysbench(self) -> Workload:
        """Each transaction updates two rows, deletes one and inserts it again."""
        commits = max(1, round(SYSBENCH_TRANSACTIONS * self.scale))
        self.server.sql(f"DROP DATABASE IF EXISTS {SYSBENCH}; CREATE DATABASE {SYSBENCH}")
        run_sysbench(self.server, "prepare")
        # The rows differ from run to run, and a target that applies this log must begin with them.
        self.server.sql(f"CREATE TABLE {SYSBENCH}.start LIKE {SYSBENCH}.sbtest1")
        self.server.sql(f"INSERT INTO {SYSBENCH}.start SELECT * FROM {SYSBENCH}.sbtest1")
        logged = self._logged(lambda: run_sysbench(self.server, "run", commits))
        return Workload(
            SYSBENCH, *logged, commits, changes=4 * commits, updates=2 * commits, rows=SYSBENCH_ROWS
        )

    def _logged(self, write: Callable[[], object]) -> tuple[str, str, int]:
        """Where it begins in a new binlog file, where it ends, and its bytes."""
        self.server.rotate()
        since, bytes_before = self.server.coordinate(), self.server.binlog_bytes()
        write()
        return since, self.server.coordinate(), self.server.binlog_bytes() - bytes_before


def _widening(columns: int) -> str:
    additions = []
    for i in range(columns):
        kind, value = MORE_COLUMNS[i % len(MORE_COLUMNS)]
        default = value.format(k=f"(id * {7919 + 2 * i} + {i})")
        additions.append(f"ADD field_{i} {kind} DEFAULT ({default})")
    return f"ALTER TABLE orders {', '.join(additions)}"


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
        "--default-time-zone=+00:00",  # Debezium knows no zone called SYSTEM.
        *_tls_options(folder),
        folder=folder,
    )
    server.start()
    try:
        yield Source(server, scale)
    finally:
        server.stop()
        shutil.rmtree(folder / "scratch", ignore_errors=True)
