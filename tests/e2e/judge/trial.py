"""One feed, from its creation to the verdict."""

import collections
import contextlib
import random
import re
import signal
import time
from pathlib import Path

from harness import READER, Proxy, Server
from harness.process import PROGRAM
from judge import promises
from judge.disk import Disk
from judge.evidence import Message
from judge.tables import TABLES, WatchedTables
from judge.writers import Writer, Writers

_OPTIONS = ["updated", "diff", "resolved", "ddl", "scan_markers", "min_checkpoint_frequency='50ms'"]
_SERVER_OPTIONS = [
    "--general-log",
    "--general-log-file=sql",
    "--innodb-autoinc-lock-mode=2",
    "--max-binlog-size=4M",
]


class Trial:
    """Use it in a `with` block, which has a server of its own and writers that have not begun."""

    def __init__(self, tailrace, kind, mode, sink, seed, row_count=2000):
        self.rng = random.Random(seed)
        self.sink = sink
        self.tally = collections.Counter()
        self.messages = []
        self.scan_rate = None
        self.feed = None  # The latest process.
        self._tailrace = tailrace
        self._kind = kind
        self._mode = mode
        self._seed = seed
        self._row_count = row_count
        self._scanned_tables = 0
        self._processes = []
        self._after_until = []
        self._peak_resident_bytes = 0
        self._oldest_snapshot_seconds = 0

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.sink)
            self.disk = stack.enter_context(Disk(self._tailrace.folder / "state"))
            plugins = [] if self._kind == "mariadb" else ["--plugin-load-add=semisync_source.so"]
            self.server = stack.enter_context(Server(self._kind, *_SERVER_OPTIONS, *plugins))
            self.proxy = stack.enter_context(Proxy(self.server.port))
            self.db = self.server.database()
            self.tables = WatchedTables(self.db, self._row_count)
            self.writers = Writers(self.db, self.tables.key_count, self._seed)
            self.own_writer = Writer(self.db, self.tables.key_count, 0, self._seed)
            stack.callback(lambda: self.feed and self.feed.kill())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    @property
    def is_scanning(self):
        return self._scanned_tables < len(TABLES)

    def count(self, event):
        self.tally[event] += 1
        if self.is_scanning:
            self.tally[f"{event} in the scan"] += 1

    def start(self, *flags, crash_at="", **popen_options):
        options = [*_OPTIONS, *self.sink.options, f"coordinates = '{self._mode}'"]
        if self.scan_rate:
            options.append(f"scan_rate = '{self.scan_rate}'")
        statement = (
            f"CREATE CHANGEFEED FOR TABLE {', '.join(table.name for table in TABLES)}"
            f" INTO '{self.sink.uri}' WITH {', '.join(options)}"
        )
        source = self.db.url(port=self.proxy.port, timeout="2s", ssl_mode="DISABLED")
        self.feed = self._tailrace.start(
            *("run", source, statement, "--store", self.disk.path / "store.db", *flags),
            env={"TAILRACE_CRASH_AT": crash_at, "TMPDIR": str(self.disk.path)},
            **popen_options,
        )
        self._processes.append(self.feed)
        return self.feed

    def create_feed(self):
        """Returns once the feed's start is fixed, so that every later change is owed."""
        self.start()
        self.wait_for_delivery()

    def kill(self):
        self.observe()
        self.feed.kill()
        self.await_death()

    def await_death(self):
        self.feed.wait(-signal.SIGKILL)
        self.count("kills")
        self.poll()

    def poll(self):
        new = [Message(*delivery) for delivery in self.sink.poll()]
        self._scanned_tables += sum(message.fields.get("scan") == "end" for message in new)
        self.messages += new
        return new

    def wait_for(self, condition, what):
        """Polls the sink meanwhile, as a consumer would."""

        def met():
            self.poll()
            return condition()

        self.feed.wait_for(met, what, timeout=120)

    def wait_for_delivery(self):
        self.poll()
        count = len(self.messages)
        self.wait_for(lambda: len(self.messages) > count, "a delivery")

    def linger(self, most_seconds, least_seconds=0):
        """Lets a random time pass, so that the next fault strikes at a random instant."""
        time.sleep(self.rng.uniform(least_seconds, most_seconds))

    def observe(self):
        """Notes what a running feed costs."""
        assert self.feed.returncode is None, f"the feed ended by itself: {self.feed}"
        status = Path(f"/proc/{self.feed.popen.pid}/status").read_text()
        for kibibytes in re.findall(r"VmHWM:\s*(\d+)", status):
            self._peak_resident_bytes = max(self._peak_resident_bytes, int(kibibytes) << 10)

    def observe_source(self):
        self.writers.check()
        seconds = self.server.value(
            "SELECT MAX(TIMESTAMPDIFF(SECOND, trx_started, NOW()))"
            " FROM information_schema.innodb_trx JOIN information_schema.processlist"
            f" ON id = trx_mysql_thread_id WHERE user = '{READER}'"
        )
        self._oldest_snapshot_seconds = max(self._oldest_snapshot_seconds, seconds or 0)

    def finish(self, *flags):
        """Once the writers have ended: lets the feed catch up, then idle, then stop."""
        self.feed.kill()
        self.tables.drop_added_columns()
        self.scan_rate = None
        self.start("--until", self.server.coordinate(self._mode), *flags).wait(timeout=120)
        self.poll()
        caught_up, idle_since = len(self.messages), time.time_ns()
        self.start()
        self.wait_for(lambda: self.messages[-1].time.wall > idle_since, "resolved on idle tables")
        self.observe()
        self.feed.stop()
        self.poll()
        self._after_until = [m for m in self.messages[caught_up:] if not m.is_resolved]

    def breaches(self):
        evidence = self.tables.evidence(self.messages)
        self.tally["changes"] = len(evidence.changes)
        self.tally["messages"] = len(self.messages)
        self.tally["peak resident MB"] = self._peak_resident_bytes // 10**6
        yield from promises.delivery_breaches(evidence)
        yield from self.sink.breaches()
        for message in self._after_until:
            yield promises.Breach(promises.NO_SILENT_GAP, f"--until ended before {message}")
        if b"san_init" not in PROGRAM.read_bytes():  # A sanitizer's memory is not the feed's.
            yield from promises.memory_is_bounded(self._peak_resident_bytes)
        general_log = (self.server.data_folder / "sql").read_text(errors="replace")
        yield from promises.source_is_only_read(general_log, self._oldest_snapshot_seconds)
        yield from promises.secrets_stay_in(
            {path.name: path.read_bytes() for path in self.disk.path.iterdir()}
            | {"the output": "".join(p.stdout + p.stderr for p in self._processes).encode()}
            | {"the sink": "".join(message.line for message in self.messages).encode()}
        )
