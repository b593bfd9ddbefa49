"""Folders, S3 and Azure as sinks under test."""

import contextlib
import datetime
import functools
import json
import random
import threading
import time

from feed.destinations import NAME, Folder, Prefix, lines_of, topic_of
from harness.azurite import Azurite, GuardedAzurite
from harness.http_proxy import HttpProxy, s3_error
from harness.identity import CLIENT_ID, CLIENT_SECRET, ROLE, GuardedS3, Identity
from harness.minio import Minio
from judge.disk import Disk
from judge.evidence import parse_timestamp
from judge.promises import EXACTLY_ONCE, Breach
from judge.sink import SinkUnderTest

_FILE_SIZES = ["32KB", "16MB"]
_LOGIN_SECONDS = 3
_MOST_REQUESTS = 64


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


class _RemoteSink(_StorageSink):
    """Behind a proxy that spoils requests."""

    def _stand_behind(self, proxy):
        self._proxy = self._stack.enter_context(proxy)
        self._proxy.intercept = self._intercept
        self._parameters["port"] = self._proxy.port
        self._spoil = None
        # A request holds one, and a restart all: a store's safety in a crash is not on trial.
        self._places = threading.Semaphore(_MOST_REQUESTS)
        self.outages = [
            functools.partial(self._spoiling, lambda *_: s3_error(507, "XMinioStorageFull")),
            functools.partial(self._spoiling, self._fail_at_random),
            functools.partial(self._spoiling, self._fail_at_random),
        ]

    def poll(self):
        with self._places:
            return super().poll()

    def _intercept(self, request, forward):
        self._proxy.requests.clear()
        spoil = self._spoil
        with self._places:
            return spoil(request, forward) if spoil else forward()

    def _fail_at_random(self, request, forward):
        if self._rng.random() < 0.5:
            return forward()
        if self._rng.random() < 0.5:
            forward()  # It takes effect, but the feed is not told so.
        return self._rng.choice([None, *(s3_error(*error) for error in self._errors(request))])

    @contextlib.contextmanager
    def _spoiling(self, spoil):
        self._spoil = spoil
        yield
        self._spoil = None


class _PrefixOfOwnMinio(Prefix):
    def leftovers(self):
        return self.bucket.minio.uploads_on_disk()


class S3Sink(_RemoteSink):
    def _open(self):
        self._minio = self._stack.enter_context(Minio())
        self._stand_behind(self._front())
        self.outages.insert(0, self._restart)
        return _PrefixOfOwnMinio(self._minio.bucket())

    def _front(self):
        return HttpProxy(self._minio.port)

    def _errors(self, request):
        errors = [(503, "SlowDown"), (500, "InternalError")]
        # To HEAD, or to the GET of an object, a 200 can only mean success.
        if request.method != "HEAD" and (request.method != "GET" or "?" in request.target):
            errors.append((200, "InternalError"))
        return errors

    @contextlib.contextmanager
    def _restart(self):
        with self._spoiling(lambda *_: None):
            yield
            with contextlib.ExitStack() as held:
                for _ in range(_MOST_REQUESTS):
                    held.enter_context(self._places)
                self._minio.kill()
                self._minio.start()


class _PrefixOfBlobs(Prefix):
    def leftovers(self):
        """The blocks of a killed run can only expire."""
        return []


class AzureSink(_RemoteSink):
    # Recovery has nothing to discard.
    crash_points = tuple(
        ["file-staged"] if "file-staged" in points else points
        for points in _StorageSink.crash_points
    )

    def _open(self):
        self._azurite = self._stack.enter_context(Azurite())
        self._stand_behind(self._front())
        self.outages.append(functools.partial(self._spoiling, lambda *_: None))
        return _PrefixOfBlobs(self._azurite.container())

    def _front(self):
        return HttpProxy(self._azurite.port)

    def _errors(self, _request):
        return [(503, "ServerBusy"), (500, "OperationTimedOut")]


class _WithExpiringLogin:
    """A feed renews its login in time, so now and then one is also ended early."""

    @property
    def refusals(self):
        return len(self._proxy.refusals)

    def _lend(self):
        self.identity = self._stack.enter_context(Identity(_LOGIN_SECONDS))
        self._next_end = time.monotonic()
        return self.identity

    def poll(self):
        if time.monotonic() >= self._next_end:
            self._next_end = time.monotonic() + _LOGIN_SECONDS
            self._end_used_login()
        return super().poll()


class ExpiringS3Sink(_WithExpiringLogin, S3Sink):
    """An instance's keys assume a role, and both expire."""

    def _front(self):
        self.environment = self._lend().as_instance()
        keys = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
        self._parameters |= keys | {"AUTH": "implicit", "ASSUME_ROLE": ROLE}
        return GuardedS3(self._minio, self.identity)

    def _end_used_login(self):
        for keys in self._proxy.signers[-1:]:
            keys.expiration = time.time()


class ExpiringAzureSink(_WithExpiringLogin, AzureSink):
    def _front(self):
        self.environment = self._lend().as_nobody()
        client = {"AZURE_CLIENT_ID": CLIENT_ID, "AZURE_CLIENT_SECRET": CLIENT_SECRET}
        self._parameters |= client | {"AZURE_TENANT_ID": "tenant", "AZURE_ACCOUNT_KEY": None}
        return GuardedAzurite(self._azurite, self.identity)

    def _end_used_login(self):
        for token in self._proxy.tokens[-1:]:
            self.identity.tokens[token] = time.time()
