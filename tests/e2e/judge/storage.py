"""Folders and S3 as sinks under test."""

import contextlib
import datetime
import functools
import json
import random
import threading

from feed.destinations import NAME, Folder, Prefix, lines_of, topic_of
from harness.http_proxy import HttpProxy, s3_error
from harness.minio import Minio
from judge.disk import Disk
from judge.evidence import parse_timestamp
from judge.promises import EXACTLY_ONCE, Breach
from judge.sink import SinkUnderTest

_FILE_SIZES = ["32KB", "16MB"]


class FileConsumer:
    """Takes files in name order and never looks back, as the order of names allows."""

    def __init__(self, destination):
        self._destination = destination
        self._taken = {}
        self._last_taken = ""

    def poll(self):
        # A listing is no snapshot, so only the next one is sure to be whole up to its last name.
        ahead = self._destination.names(self._last_taken)
        names = ahead and self._destination.names(self._last_taken)
        lines = []
        for name in (name for name in names if name <= ahead[-1]):
            self._taken[name] = self._destination.read(name)
            self._last_taken = name
            lines += [(topic_of(name), line) for line in lines_of(name, self._taken[name])]
        return lines

    def breaches(self):
        files = self._destination.files()
        for name in files.keys() - self._taken.keys():
            yield Breach(EXACTLY_ONCE, f"{name} appeared after a later name")
        for name, contents in self._taken.items():
            if files.get(name) != contents:
                yield Breach(EXACTLY_ONCE, f"{name} changed or went after it was read")
        for name in self._destination.leftovers():
            yield Breach(EXACTLY_ONCE, f"{name} was left unfinished")
        yield from _names_fit_contents(files)


def _sortable(timestamp):
    seconds, nanoseconds = divmod(timestamp.wall, 10**9)
    time = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
    return f"{time:%Y%m%d%H%M%S}{nanoseconds:09}{timestamp.logical:010}"


def _names_fit_contents(files):
    columns_by_version = {}
    last_version = {}
    for name, contents in files.items():
        parts = NAME.fullmatch(name)
        messages = [json.loads(line) for line in lines_of(name, contents)]
        first = _sortable(parse_timestamp(messages[0].get("updated") or messages[0]["resolved"]))
        topic = parts["topic"]
        if first < parts["time"] or (not topic and first != parts["time"]):
            yield Breach(EXACTLY_ONCE, f"the time in {name} does not fit its first line's, {first}")
        if not topic:
            continue
        version = int(parts["version"], 16)
        if version < last_version.get(topic, 0):
            yield Breach(EXACTLY_ONCE, f"{name} follows a later schema version")
        last_version[topic] = version
        for columns in {tuple(message["after"]) for message in messages if message.get("after")}:
            if columns_by_version.setdefault((topic, version), columns) != columns:
                yield Breach(EXACTLY_ONCE, f"{name} has other columns than its schema version")


class _StorageSink(SinkUnderTest):
    crash_points = (
        ["file-recorded"],
        ["file-staged", "during-recovery"],
        ["before-checkpoint"],
        ["after-checkpoint", "during-recovery"],
        ["after-first-publish"],
        ["after-publish"],
    )

    def __init__(self, folder, seed):
        self._folder = folder
        self._rng = random.Random(f"sink {seed}")
        self._stack = contextlib.ExitStack()
        self._parameters = {
            "file_size": self._rng.choice(_FILE_SIZES),
            "partition_format": self._rng.choice(["daily", "hourly", "flat"]),
        }
        self.options = [f"compression = '{self._rng.choice(['none', 'none', 'gzip', 'zstd'])}'"]
        self.destination = None

    def __enter__(self):
        self.destination = self._open()
        self._consumer = FileConsumer(self.destination)
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    @property
    def uri(self):
        return self.destination.uri(**self._parameters)

    def retune(self):
        (self._parameters["file_size"],) = set(_FILE_SIZES) - {self._parameters["file_size"]}

    def poll(self):
        return self._consumer.poll()

    def breaches(self):
        return self._consumer.breaches()


class FileSink(_StorageSink):
    def _open(self):
        disk = self._stack.enter_context(Disk(self._folder / "sink"))
        self.outages = [disk.full] if disk.can_fill else []
        return Folder(disk.path / "feed")


class _PrefixOfOwnMinio(Prefix):
    def leftovers(self):
        return self.bucket.minio.uploads_on_disk()


class S3Sink(_StorageSink):
    def _open(self):
        self._minio = self._stack.enter_context(Minio())
        self._proxy = self._stack.enter_context(HttpProxy(self._minio.port))
        self._proxy.intercept = self._intercept
        self._parameters["port"] = self._proxy.port
        self._spoil = None
        # Held for each request: MinIO's own safety in a crash is not on trial.
        self._minio_is_up = threading.RLock()
        self.outages = [
            self._restart,
            functools.partial(self._spoiling, lambda *_: s3_error(507, "XMinioStorageFull")),
            functools.partial(self._spoiling, self._fail_at_random),
            functools.partial(self._spoiling, self._fail_at_random),
        ]
        return _PrefixOfOwnMinio(self._minio.bucket())

    def poll(self):
        with self._minio_is_up:
            return super().poll()

    def _intercept(self, request, forward):
        self._proxy.requests.clear()
        spoil = self._spoil
        with self._minio_is_up:
            return spoil(request, forward) if spoil else forward()

    def _fail_at_random(self, request, forward):
        if self._rng.random() < 0.5:
            return forward()
        if self._rng.random() < 0.5:
            forward()  # It takes effect, but the feed is not told so.
        errors = [(503, "SlowDown"), (500, "InternalError")]
        # To HEAD, or to the GET of an object, a 200 can only mean success.
        if request.method != "HEAD" and (request.method != "GET" or "?" in request.target):
            errors.append((200, "InternalError"))
        return self._rng.choice([None, *(s3_error(*error) for error in errors)])

    @contextlib.contextmanager
    def _spoiling(self, spoil):
        self._spoil = spoil
        yield
        self._spoil = None

    @contextlib.contextmanager
    def _restart(self):
        with self._spoiling(lambda *_: None):
            yield
            with self._minio_is_up:
                self._minio.kill()
                self._minio.start()
