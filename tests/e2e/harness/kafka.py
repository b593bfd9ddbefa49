"""A real one-node Kafka cluster on loopback, and the other Java programs of tests/peers.xml."""

import base64
import contextlib
import operator
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from harness.daemon import Daemon
from harness.installs import CACHE, leave_out
from harness.waiting import free_port, wait_until

TIMEOUT_SECONDS = 60
MARKER_SECONDS = 3
# These programs live for seconds, so starting fast matters more than running fast.
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms128m", "-Xmx512m")


def java(profiles, main, *arguments, options=QUICK_JVM, program="java"):
    """The command that runs `main` with the jars of these profiles of tests/peers.xml."""
    folders = [CACHE / "jars" / profile for profile in profiles]
    for folder in folders:
        if not (folder.exists() and shutil.which(program)):
            leave_out(folder.name)
    return [
        program,
        *options,
        "-XX:-UsePerfData",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        ":".join(f"{folder}/*" for folder in folders),
        main,
        *map(str, arguments),
    ]


class JavaProgram:
    """Use it in a `with` block, whose end stops it as an operator would."""

    def __init__(self, command, log_path):
        self._log_path = log_path
        with open(log_path, "wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=log_path.parent
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.stop()
        finally:
            self.kill()

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    def wait_for(self, condition):
        def met():
            assert self._process.poll() is None, self.log[-6000:]
            assert "Task is being killed" not in self.log, self.log[-6000:]
            return condition()

        return wait_until(met, lambda: f"{self._log_path.name}:\n{self.log[-6000:]}", timeout=120)

    def stop(self):
        self._process.terminate()
        self._process.wait(TIMEOUT_SECONDS)

    def kill(self):
        self._process.kill()
        self._process.wait()


def dotted(settings):
    """Keyword arguments as Kafka spells them: `group_id` is `group.id`. Dotted names stay."""
    return {
        name if "." in name else name.replace("_", "."): value for name, value in settings.items()
    }


def write_properties(path, settings):
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


class Kafka(Daemon):
    """Use it in a `with` block. `properties` and `jvm_options` may be changed between starts."""

    def __init__(self, release="kafka-4", **server_properties):
        self.release = release
        self.jvm_options = list(QUICK_JVM)
        java([release], "kafka.Kafka")  # Leaves the test out before there is anything to remove.
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-kafka-"))
        self.port = free_port()
        self.brokers = f"127.0.0.1:{self.port}"
        controller = f"127.0.0.1:{free_port()}"
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": f"PLAINTEXT://{self.brokers},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.brokers}",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # After a kill, a broker cannot register again until its old session has expired.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
        } | dotted(server_properties)
        self.admin = None

    def add_listener(self, protocol):
        """Its port. It is named after its protocol, and listens from the next start."""
        port = free_port()
        for name in ("listeners", "advertised.listeners"):
            self.properties[name] += f",{protocol}://127.0.0.1:{port}"
        self.properties["listener.security.protocol.map"] += f",{protocol}:{protocol}"
        return port

    def start(self):
        file = write_properties(self.folder / "server.properties", self.properties)
        if not (self.folder / "data").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            arguments = ["format", f"--cluster-id={cluster}", "--config", file]
            command = java([self.release], "kafka.tools.StorageTool", *arguments)
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"could not format Kafka:\n{done.stdout}{done.stderr}"
        command = java([self.release], "kafka.Kafka", file, options=self.jvm_options)
        self._launch(command)
        self.admin = AdminClient(self._client_config({"reconnect.backoff.max.ms": 200}))
        wait_until(self._answers, "Kafka to start", timeout=120)
        return self

    def stop(self):
        self._process.terminate()
        self._process.wait(TIMEOUT_SECONDS)

    def remove(self):
        self.admin = None
        super().remove()

    def topics(self):
        """Each topic's number of partitions."""
        listed = self.admin.list_topics(timeout=TIMEOUT_SECONDS).topics
        return {name: len(topic.partitions) for name, topic in listed.items()}

    @property
    def pid(self):
        return self._process.pid

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()

    def create_topic(self, name, partitions=1, **config):
        settings = {key: str(value) for key, value in dotted(config).items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=settings)])[name].result()
        wait_until(lambda: self.topics().get(name) == partitions, f"topic {name}")
        return name

    def producer(self, **config):
        """It partitions as Java does."""
        return Producer(self._client_config({"partitioner": "murmur2_random"} | dotted(config)))

    def consumer(self, **config):
        """It reads committed records only, and commits nothing by itself. Close it."""
        usual = {
            "group.id": "tests",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            "fetch.wait.max.ms": 20,
        }
        return Consumer(self._client_config(usual | dotted(config)))

    def records(self, *topics, **config):
        """All that a consumer can read now, by partition and offset. No topic has no records."""
        counts = self.topics()
        unfinished = {(topic, p) for topic in topics for p in range(counts.get(topic, 0))}
        if not unfinished:
            return []
        self._await_markers([TopicPartition(*each) for each in unfinished])
        records = []
        consumer = self.consumer(enable_partition_eof=True, **config)
        try:
            consumer.assign([TopicPartition(*each, OFFSET_BEGINNING) for each in unfinished])
            while unfinished:
                record = consumer.poll(TIMEOUT_SECONDS)
                assert record is not None, f"partitions {unfinished} did not end"
                if record.error() is None:
                    records.append(record)
                else:
                    assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
                    unfinished.discard((record.topic(), record.partition()))
        finally:
            consumer.close()
        return sorted(records, key=lambda each: (each.topic(), each.partition(), each.offset()))

    def count(self, topic):
        """Of its records and transaction markers, without reading them."""
        ends = {TopicPartition(topic, p): OffsetSpec.latest() for p in range(self.topics()[topic])}
        return sum(each.result().offset for each in self.admin.list_offsets(ends).values())

    def _await_markers(self, partitions):
        """A commit returns before readers see it. Gives up on a transaction that stays open."""

        def ends(isolation):
            latest = {partition: OffsetSpec.latest() for partition in partitions}
            answers = self.admin.list_offsets(latest, isolation_level=isolation)
            return [answers[partition].result().offset for partition in partitions]

        with contextlib.suppress(TimeoutError, KafkaException):
            written = ends(IsolationLevel.READ_UNCOMMITTED)
            wait_until(
                lambda: all(map(operator.ge, ends(IsolationLevel.READ_COMMITTED), written)),
                timeout=MARKER_SECONDS,
            )

    def _client_config(self, config):
        return {"bootstrap.servers": self.brokers, "log_level": 0, "retry.backoff.ms": 20} | config

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"Kafka did not start:\n{(self.folder / 'log').read_text()}")
        try:
            return self.admin.list_topics(timeout=1).brokers
        except KafkaException:
            return None
