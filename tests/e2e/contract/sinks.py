"""An adapter for each kind of sink: its URI, its traits, and how to read back what it holds."""

import contextlib
import itertools
import json
import re
import subprocess

import pytest

from contract.checkpoints import Stored
from feed.destinations import Folder, lines_of, topic_of
from harness import PASSWORD, READER
from harness.receiver import Receiver
from judge.kafka import KafkaSink
from judge.storage import AzureSink, FileSink
from judge.webhook import WebhookSink
from kafka.clusters import Topics


class Sink:
    """A new, empty destination. Subclasses have:

    open(fixture): makes one from the test's fixtures, as a context manager.
    uri(): where it is.
    unreachable(port): a URI that leads nowhere, with PASSWORD if it can hold a secret; and what
        an error must call that place.
    lanes(only): the runs of (table, message) that it keeps in order. `only` names a table, and
        allows it to leave the others out.
    stored(job_id), if it keeps_checkpoint: what it has of that.
    """

    marks = ()
    # Runs of values for TAILRACE_CRASH_AT, each of which leaves what the next needs to strike.
    crash_points = ()
    # Those that some other kind refuses.
    options = ()
    may_repeat = False
    may_merge_changes = False
    has_resolved = True
    keeps_checkpoint = False
    pauses_at_drop = False

    def history(self, only=None):
        """For each table and id, the values of `v` as they came. A delete is None."""
        found = {}
        for table, message in itertools.chain(*self.lanes(only)):
            if "after" in message:
                value = message["after"] and message["after"]["v"]
                found.setdefault((table, *message["key"]), []).append(value)
        return found

    def rows(self, table):
        """The `v` of each id, for a consumer that has applied everything."""
        return self.tables([table])[table]

    def tables(self, names):
        found = {name: {} for name in names}
        for (table, key), values in self.history(names[0] if len(names) == 1 else None).items():
            if table in found and values[-1] is not None:
                found[table][key] = values[-1]
        return found

    def everything(self):
        """All that it was sent, to search in."""
        return json.dumps(self.lanes()).encode()


class Files(Sink):
    crash_points = FileSink.crash_points
    options = ("compression = 'gzip'",)

    def __init__(self, destination):
        self._destination = destination

    @classmethod
    def open(cls, fixture):
        return contextlib.nullcontext(cls(Folder(fixture("tmp_path") / "out")))

    def uri(self):
        return self._destination.uri()

    def unreachable(self, _port):
        obstacle = self._destination.path.with_name("no-folder")
        obstacle.touch()
        return Folder(obstacle / "out").uri(), obstacle

    def lanes(self, only=None):
        names = [name for name in self._destination.names() if only in (None, topic_of(name))]
        files = ((name, lines_of(name, self._destination.read(name))) for name in names)
        return [[(topic_of(name), json.loads(line)) for name, lines in files for line in lines]]


class S3(Files):
    @classmethod
    def open(cls, fixture):
        return contextlib.nullcontext(cls(fixture("prefix")))

    def unreachable(self, port):
        return self._destination.uri(port=port), self._destination.bucket.name


class Azure(S3):
    crash_points = AzureSink.crash_points

    @classmethod
    def open(cls, fixture):
        return contextlib.nullcontext(cls(fixture("blobs")))


class Kafka(Sink):
    marks = (pytest.mark.xdist_group("kafka"),)
    crash_points = KafkaSink.crash_points
    options = ("partition_alg = 'murmur2'",)
    keeps_checkpoint = True

    def __init__(self, topics):
        self._topics = topics

    @classmethod
    def open(cls, fixture):
        return contextlib.nullcontext(cls(Topics(fixture("kafka"), f"{fixture('db').name}-")))

    def uri(self):
        return self._topics.uri()

    def unreachable(self, port):
        login = {"sasl_enabled": "true", "sasl_user": "feeder", "sasl_password": PASSWORD}
        return self._topics.uri(port, **login), port

    def lanes(self, only=None):
        prefix, lanes = self._topics.prefix, {}
        names = [prefix + name for name in ([only] if only else self._topics.names())]
        for record in self._topics.cluster.records(*names):
            message = json.loads(record.value()) | {"key": json.loads(record.key() or "null")}
            lane = lanes.setdefault((record.topic(), record.partition()), [])
            lane.append((record.topic().removeprefix(prefix), message))
        return list(lanes.values())

    def stored(self, job_id):
        records = self._topics.cluster.records("_tailrace_checkpoints")
        compacted = {record.key().decode(): record.value() for record in records}
        parts = [part for key, part in compacted.items() if key.startswith(f"{job_id}/") and part]
        return Stored(compacted[str(job_id)].partition(b"\n")[2], parts)


class Webhook(Sink):
    crash_points = WebhookSink.crash_points
    options = ("compression = 'gzip'", "webhook_client_timeout = '9s'")
    may_repeat = True

    def __init__(self, receiver):
        self._receiver = receiver

    @classmethod
    @contextlib.contextmanager
    def open(cls, _fixture):
        with Receiver() as receiver:
            yield cls(receiver)

    def uri(self):
        return self._receiver.uri(token=PASSWORD)

    def unreachable(self, port):
        return self.uri().replace(f":{self._receiver.port}/", f":{port}/"), port

    def lanes(self, _only=None):
        return [[(each.get("topic"), each) for each in map(json.loads, self._receiver.lines())]]


class MySql(Sink):
    """A server of its own, whose binlog tells what was written to it."""

    crash_points = (
        ["before-checkpoint"],
        ["before-checkpoint", "during-take-over"],
        ["after-checkpoint"],
        ["after-checkpoint", "during-recovery"],
    )
    may_merge_changes = True
    has_resolved = False
    keeps_checkpoint = True
    pauses_at_drop = True

    def __init__(self, target):
        self.target = target
        self._binlog = target.server.rotate()

    @classmethod
    @contextlib.contextmanager
    def open(cls, fixture):
        settings = (fixture("kind"), *fixture("server_options"), "--server-id=2")
        target = fixture("shared_server")(*settings).database()
        yield cls(target)
        target.drop()
        target.server.sql("DROP DATABASE IF EXISTS tailrace")

    def uri(self):
        return self.target.url(user="root", password=None)

    def unreachable(self, port):
        return self.target.url(user=READER, port=port), port

    def lanes(self, _only=None):
        """Without deletes, since an update is one too."""
        command = ["mariadb-binlog", "--no-defaults", "-v", "--base64-output=decode-rows"]
        text = subprocess.check_output([*command, self._binlog]).decode(errors="replace")
        written = re.findall(
            rf"^### (?:INSERT INTO|UPDATE) `{self.target.name}`\.`(\w+)`\n"
            r"(?:### WHERE\n(?:###   .*\n)+)?### SET\n###   @1=(\d+)\n###   @2=(\d+)",
            text,
            re.MULTILINE,
        )
        return [[(table, {"key": [int(k)], "after": {"v": int(v)}}) for table, k, v in written]]

    def tables(self, names):
        there = {name for (name,) in self.target.sql("SHOW TABLES")}
        return {
            name: dict(self.target.sql(f"SELECT id, v FROM {name}")) if name in there else {}
            for name in names
        }

    def everything(self):
        return self._binlog.read_bytes()

    def stored(self, job_id):
        def select(column, table):
            query = f"SELECT {column} FROM tailrace.{table} WHERE job_id = {job_id}"
            return [value for (value,) in self.target.sql(query)]

        has_parts = self.target.sql("SHOW TABLES FROM tailrace LIKE 'checkpoint_parts'")
        parts = select("content", "checkpoint_parts") if has_parts else []
        return Stored(*select("checkpoint", "checkpoints"), parts)


SINKS = (Files, S3, Azure, Kafka, Webhook, MySql)


def case(kind, *more):
    """Parameters for a test, the first of which is for the fixture `sink`."""
    name = "-".join([kind.__name__.lower(), *map("+".join, more)])
    return pytest.param(kind, *more, marks=kind.marks, id=name)


def each_sink(kinds=SINKS):
    return pytest.mark.parametrize("sink", [case(kind) for kind in kinds], indirect=True)
