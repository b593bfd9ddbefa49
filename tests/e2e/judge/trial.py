"""One feed, from its creation to the verdict."""

import collections
import contextlib
import random
import re
import signal
import time
from pathlib import Path

from harness import DEFAULT_SETTINGS, READER, Proxy, Server
from harness.process import PROGRAM
from judge import promises
from judge.disk import Disk
from judge.feed import Feed
from judge.hosts import Run
from judge.storage import FileSink
from judge.tables import EVERY_ROW, WatchedTables
from judge.writers import Writer, Writers

_SERVER_OPTIONS = [
    "--general-log",
    "--general-log-file=sql",
    "--innodb-autoinc-lock-mode=2",
    "--max-binlog-size=4M",
]


def default_settings(kind, mode):
    """A server's options: its own row metadata, and on MySQL GTIDs only if the feed needs them."""
    needs_gtids = mode == "gtid" and kind != "mariadb"
    return [DEFAULT_SETTINGS, *["--gtid-mode=ON", "--enforce-gtid-consistency=ON"] * needs_gtids]


class Trial:
    """Use it in a `with` block, which has a server of its own and writers that have not begun."""

    def __init__(
        self, tailrace, kind, mode, sink, seed, row_count=2000, host=Run, server_options=()
    ):
        self.rng = random.Random(seed)
        self.sink = sink
        self.tally = collections.Counter()
        self.mode = mode
        # Faults of the sink, and statements, are for the first.
        self.feeds = [Feed(sink, mode)]
        for number in range(1, host.feed_count):
            (folder := tailrace.folder / f"feed{number}").mkdir()
            self.feeds.append(Feed(FileSink(folder, f"{seed} {number}"), mode))
        self.messages = self.feeds[0].messages
        self.process = None  # The latest.
        self._predicate = EVERY_ROW
        self._host_type = host
        self._tailrace = tailrace
        self.kind = kind
        self._server_options = [*_SERVER_OPTIONS, *server_options]
        self._seed = seed
        self._row_count = row_count
        self._processes = []
        self._after_catching_up = []
        self._peak_resident_bytes = 0
        self._oldest_snapshot_seconds = 0

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            for feed in self.feeds:
                stack.enter_context(feed.sink)
            self.disk = stack.enter_context(Disk(self._tailrace.folder / "state"))
            plugins = [] if self.kind == "mariadb" else ["--plugin-load-add=semisync_source.so"]
            self.server = stack.enter_context(Server(self.kind, *self._server_options, *plugins))
            self.proxy = stack.enter_context(Proxy(self.server.port))
            self.db = self.server.database()
            self.source_url = self.db.url(port=self.proxy.port, timeout="2s", ssl_mode="DISABLED")
            self.host = self._host_type(self, self._tailrace)
            self._create_tables()
            stack.callback(lambda: self.process and self.process.kill())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def _create_tables(self):
        self.tables = WatchedTables(self.db, self._row_count, self._predicate)
        self.writers = Writers(self.db, self.tables.key_count, self._seed)
        self.own_writer = Writer(self.db, self.tables.key_count, 0, self._seed)

    def choose_rows(self, predicate):
        """Before the `with` block. `predicate` is as WatchedTables takes it."""
        self._predicate = predicate
        for feed in self.feeds:
            feed.options["where"] = predicate.format("").replace("'", "''")

    @property
    def is_scanning(self):
        return bool(self.feeds[0].unscanned)

    def count(self, event):
        self.tally[event] += 1
        if self.is_scanning:
            self.tally[f"{event} in the scan"] += 1

    def start(self, *flags, crash_at="", **popen_options):
        env = {
            "TAILRACE_CRASH_AT": crash_at,
            "TMPDIR": str(self.disk.path),
            **self.sink.environment,
        }
        self.process = self.host.start(*flags, env=env, **popen_options)
        self._processes.append(self.process)
        return self.process

    def create_feed(self):
        """Returns once the feed's start is fixed, so that every later change is owed."""
        self.start()
        self.wait_for_delivery()

    def kill(self):
        self.observe()
        self.process.kill()
        self.await_death()

    def await_death(self):
        self.process.wait(-signal.SIGKILL)
        self.count("kills")
        self.poll()

    def poll(self):
        for feed in self.feeds:
            feed.poll()

    def is_resolved_past(self, wall):
        return all(feed.is_resolved_past(wall) for feed in self.feeds)

    def wait_for(self, condition, what):
        """Polls the sink meanwhile, as a consumer would."""

        def met():
            self.poll()
            return condition()

        self.process.wait_for(met, what, timeout=120)

    def wait_for_delivery(self):
        # What an earlier process delivered may reach a consumer late.
        self.process.wait_for_stderr("streaming from")
        self.poll()
        count = len(self.messages)
        self.wait_for(lambda: len(self.messages) > count, "a delivery")

    def linger(self, most_seconds, least_seconds=0):
        """Lets a random time pass, so that the next fault strikes at a random instant."""
        time.sleep(self.rng.uniform(least_seconds, most_seconds))

    def observe(self):
        """Notes what a running feed costs."""
        assert self.process.returncode is None, f"the feed ended by itself: {self.process}"
        status = Path(f"/proc/{self.process.popen.pid}/status").read_text()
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
        self.process.kill()
        self.tables.drop_added_columns()
        self.host.catch_up(*flags)
        self.sink.settle()
        self.poll()
        caught_up, idle_since = [len(feed.messages) for feed in self.feeds], time.time_ns()
        self.start()
        self.wait_for(lambda: self.is_resolved_past(idle_since), "resolved on idle tables")
        self.observe()
        self.host.end()
        self.sink.settle()
        self.poll()
        for feed, count in zip(self.feeds, caught_up, strict=True):
            self._after_catching_up += [m for m in feed.messages[count:] if not m.is_resolved]

    def _delivery_breaches(self):
        for feed in self.feeds:
            evidence = self.tables.evidence(feed)
            self.tally["changes"] = len(evidence.changes)
            self.tally["messages"] += len(feed.messages)
            self.tally["scans"] += sum(m.fields.get("scan") == "begin" for m in feed.messages)
            for promise, what in (*promises.delivery_breaches(evidence), *feed.sink.breaches()):
                yield promises.Breach(promise, f"feed {self.feeds.index(feed)}: {what}")
        for message in self._after_catching_up:
            yield promises.Breach(promises.NO_SILENT_GAP, f"it seemed caught up before {message}")

    def breaches(self):
        yield from self._delivery_breaches()
        self.tally["peak resident MB"] = self._peak_resident_bytes // 10**6
        if b"san_init" not in PROGRAM.read_bytes():  # A sanitizer's memory is not the feed's.
            yield from promises.memory_is_bounded(self._peak_resident_bytes)
        general_log = (self.server.data_folder / "sql").read_text(errors="replace")
        yield from promises.source_is_only_read(general_log, self._oldest_snapshot_seconds)
        yield from promises.secrets_stay_in(
            {path.name: path.read_bytes() for path in self.disk.path.rglob("*") if path.is_file()}
            | {"the output": "".join(p.stdout + p.stderr for p in self._processes).encode()}
            | {"the sink": "".join(m.line for f in self.feeds for m in f.messages).encode()}
        )
