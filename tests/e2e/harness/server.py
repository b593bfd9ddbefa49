"""A real MySQL or MariaDB on loopback, and connections to it."""

import itertools
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import pymysql
from pymysql.constants import CLIENT

from harness.daemon import Daemon
from harness.installs import base_options, data_template, flavor_of, server_program
from harness.waiting import free_port, wait_until

READER = "reader"
PASSWORD = "never-print-Zq7x"
# Among a server's options: no setting that shapes the binlog is changed, but for turning it on.
DEFAULT_SETTINGS = "default settings"

_numbers = itertools.count(1)


def quote_name(name):
    return "`" + name.replace("`", "``") + "`"


class Session:
    """One connection as root, with autocommit on."""

    def __init__(self, server, database=None, **connect_options):
        self.connection = pymysql.connect(
            unix_socket=str(server.socket),
            user="root",
            database=database,
            charset="utf8mb4",
            autocommit=True,
            ssl_disabled=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            max_allowed_packet=1 << 30,
            **connect_options,
        )

    def sql(self, statements, parameters=None):
        """Runs statements separated by semicolons, and returns the rows of the last."""
        with self.connection.cursor() as cursor:
            cursor.execute(statements, parameters)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
        return list(rows)

    def value(self, query, parameters=None):
        return self.sql(query, parameters)[0][0]

    def close(self):
        if self.connection.open:
            self.connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Server(Daemon):
    """Logs rows with FULL metadata, and with GTIDs, unless `options` say otherwise.

    Use it in a `with` block, or call start() and remove(). To keep its data from run to run, give
    it an existing `folder` and call start() and stop().
    """

    def __init__(self, kind, *options, folder=None):
        self.kind = kind
        self.flavor = flavor_of(kind)
        self.is_mariadb = self.flavor == "mariadb"
        self.options = list(options)
        self._template = data_template(kind)
        # Not pytest's folder, whose path can be too long for a socket.
        self.folder = Path(folder or tempfile.mkdtemp(prefix=f"tailrace-{kind}-"))
        self.data_folder = self.folder / "data"
        self.binlog_folder = self.folder / "binlog"
        self.socket = self.folder / "socket"
        self.port = free_port()
        self._session = None

    def start(self):
        is_new = not self.data_folder.exists()
        if is_new:
            shutil.copytree(self._template, self.data_folder)
            self.binlog_folder.mkdir()
        self._launch(self._command())
        self._session = wait_until(self._try_to_connect, f"{self.kind} to start", timeout=180)
        if is_new:
            self._create_accounts()
        return self

    def stop(self):
        self._session.close()
        self._process.terminate()
        self._process.wait()

    def kill(self):
        super().kill()
        if self._session:
            self._session.close()

    def restart(self, *more_options):
        self.stop()
        self.options += more_options
        self.start()

    @property
    def pid(self):
        return self._process.pid

    def session(self, database=None, **connect_options):
        return Session(self, database, **connect_options)

    def sql(self, statements, parameters=None):
        return self._session.sql(statements, parameters)

    def value(self, query, parameters=None):
        return self._session.value(query, parameters)

    def database(self, name=None, is_new=True):
        return Database(self, name or f"db{next(_numbers)}", is_new)

    def url(self, database="", *, user=READER, password=PASSWORD, port=None, **parameters):
        """A SOURCE. Underscores in parameter names become hyphens: `ssl_mode="DISABLED"`."""
        login = user + (":" + quote(password, safe="") if password else "")
        path = "/" + quote(database, safe="") if database else ""
        named = {name.replace("_", "-"): value for name, value in parameters.items()}
        query = "?" + urlencode(named, safe="/", quote_via=quote) if named else ""
        return f"mysql://{login}@127.0.0.1:{port or self.port}{path}{query}"

    def coordinate(self, mode="file"):
        """The end of the log, in `file` or `gtid` mode."""
        if mode == "gtid":
            variable = "gtid_binlog_pos" if self.is_mariadb else "gtid_executed"
            return self.value(f"SELECT @@GLOBAL.{variable}").replace("\n", "")
        has_old_words = self.is_mariadb or self.kind == "mysql-8.0"
        status = self.sql("SHOW MASTER STATUS" if has_old_words else "SHOW BINARY LOG STATUS")
        return f"{status[0][0]}:{status[0][1]}"

    def binlogs(self):
        return [self.binlog_folder / row[0] for row in self.sql("SHOW BINARY LOGS")]

    def binlog_bytes(self):
        return sum(row[1] for row in self.sql("SHOW BINARY LOGS"))

    def dump_threads(self):
        """The ids of the connections that are being sent the binlog."""
        return {row[0] for row in self.sql("SHOW PROCESSLIST") if row[4].startswith("Binlog Dump")}

    def rotate(self):
        """Starts a new binlog file, and returns its path."""
        self.sql("FLUSH BINARY LOGS")
        return self.binlogs()[-1]

    def purge(self, newest=None):
        """Removes all binlog files before the newest, which it starts unless it is given."""
        newest = newest or self.rotate()

        # A file stays while a dump has it open, and on MariaDB until InnoDB has flushed.
        def purged():
            self.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
            self.sql("PURGE BINARY LOGS TO %s", [newest.name])
            return self.binlogs() == [newest]

        def state():
            return f"{[path.name for path in self.binlogs()]}, {self.sql('SHOW PROCESSLIST')}"

        wait_until(purged, lambda: f"the binlogs before {newest.name} to go: {state()}")

    def _command(self):
        gtids = [] if self.is_mariadb else ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]
        full_log = ["--binlog-row-metadata=FULL", *gtids]
        return [
            server_program(self.kind),
            *base_options(self.kind),
            f"--datadir={self.data_folder}",
            f"--tmpdir={self.folder}",
            f"--socket={self.socket}",
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--max-allowed-packet=1G",
            "--innodb-flush-log-at-trx-commit=2",
            "--sync-binlog=0",
            "--server-id=1",
            f"--log-bin={self.binlog_folder}/binlog",
            "--binlog-format=ROW",
            *([] if self.is_mariadb else ["--mysqlx=OFF"]),
            *([] if DEFAULT_SETTINGS in self.options else full_log),
            *(option for option in self.options if option != DEFAULT_SETTINGS),
        ]

    def _try_to_connect(self):
        if self._process.poll() is not None:
            log = (self.folder / "log").read_text(errors="replace")
            raise RuntimeError(f"{self.kind} did not start:\n{log[-3000:]}")
        try:
            return self.socket.exists() and self.session()
        except pymysql.OperationalError:
            return None

    def _create_accounts(self):
        self.sql(f"""
            SET sql_log_bin = 0;
            CREATE USER IF NOT EXISTS root@'127.0.0.1';
            GRANT ALL ON *.* TO root@'127.0.0.1';
            CREATE USER {READER}@'%' IDENTIFIED BY '{PASSWORD}';
            GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {READER}@'%';
            SET sql_log_bin = 1""")


class Database:
    """A new database, with a root session in it that survives restarts of the server."""

    def __init__(self, server, name, is_new=True):
        self.server = server
        self.name = name
        if is_new:
            server.sql(f"CREATE DATABASE {quote_name(name)}")
        self._sessions = []
        self._main = None
        self._main_pid = None

    def session(self, **connect_options):
        """Another connection, closed with the database."""
        self._sessions.append(self.server.session(self.name, **connect_options))
        return self._sessions[-1]

    def sql(self, statements, parameters=None):
        if self._main_pid != self.server.pid:
            self._main, self._main_pid = self.session(), self.server.pid
        return self._main.sql(statements, parameters)

    def value(self, query, parameters=None):
        return self.sql(query, parameters)[0][0]

    def url(self, **parameters):
        return self.server.url(self.name, **parameters)

    def drop(self):
        for session in self._sessions:
            session.close()
        # A prepared transaction outlives its session, and its locks would block the drop.
        for format_id, gtrid_length, _, data in self.server.sql("XA RECOVER"):
            xid = data.encode() if isinstance(data, str) else data
            gtrid, bqual = xid[:gtrid_length].hex(), xid[gtrid_length:].hex()
            self.server.sql(f"XA ROLLBACK X'{gtrid}', X'{bqual}', {format_id}")
        self.server.sql(f"DROP DATABASE IF EXISTS {quote_name(self.name)}")
