"""Real Kafka clusters on loopback, and the other Java programs of tests/peers.xml."""

import base64
import contextlib
import hashlib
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
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from harness.daemon import Daemon
from harness.installs import CACHE, leave_out
from harness.waiting import free_port, wait_until

TIMEOUT_SECONDS = 60
MARKER_SECONDS = 3
# These programs live for seconds, so starting fast matters more than running fast.
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms128m", "-Xmx512m")


def java(profiles, main, *arguments, options=QUICK_JVM, program="java", classes=()):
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
        ":".join([*(f"{folder}/*" for folder in folders), *map(str, classes)]),
        main,
        *map(str, arguments),
    ]


def plugins_folder():
    """Has the classes of BrokerPlugins.java."""
    source = Path(__file__).with_name("BrokerPlugins.java")
    folder = CACHE / f"broker-plugins-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            made = Path(work) / "classes"
            compiling = java(["kafka-4"], "com.sun.tools.javac.Main", "-d", made, source)
            subprocess.run(compiling, check=True)
            with contextlib.suppress(OSError):  # Another worker may be first.
                made.rename(folder)
    return folder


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
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.class_folder = None
        controller = self.controller = f"127.0.0.1:{free_port()}"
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

    def add_listener(self, protocol, name=None, advertised_port=None):
        """Its port. It listens from the next start, and by default is named after its protocol."""
        port, name = free_port(), name or protocol
        self.properties["listeners"] += f",{name}://127.0.0.1:{port}"
        self.properties["advertised.listeners"] += f",{name}://127.0.0.1:{advertised_port or port}"
        self.properties["listener.security.protocol.map"] += f",{name}:{protocol}"
        return port

    def take_tokens(self, listener, *other_mechanisms, options=""):
        """Unsigned JWTs, unless it has a validator. A login there ends when its token does."""
        prefix = f"listener.name.{listener.lower()}"
        module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
        self.properties |= {
            f"{prefix}.sasl.enabled.mechanisms": ",".join(["OAUTHBEARER", *other_mechanisms]),
            f"{prefix}.oauthbearer.connections.max.reauth.ms": 3_600_000,
            f"{prefix}.oauthbearer.sasl.jaas.config": (
                f'{module} required unsecuredLoginStringClaim_sub="broker" {options};'
            ),
        }

    def start(self):
        self.launch()
        return self.await_start()

    def launch(self):
        file = write_properties(self.folder / "server.properties", self.properties)
        classes = [self.class_folder] if self.class_folder else []
        if not (self.folder / "data").exists():
            arguments = ["format", f"--cluster-id={self.cluster_id}", "--config", file]
            command = java([self.release], "kafka.tools.StorageTool", *arguments, classes=classes)
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"could not format Kafka:\n{done.stdout}{done.stderr}"
        options = self.jvm_options
        self._launch(java([self.release], "kafka.Kafka", file, options=options, classes=classes))

    def await_start(self):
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

    def setting(self, topic, name):
        resource = ConfigResource("topic", topic)
        return self.admin.describe_configs([resource])[resource].result()[name].value

    def alter(self, topic, **config):
        for name, value in dotted(config).items():
            entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            resource = ConfigResource("topic", topic, incremental_configs=[entry])
            self.admin.incremental_alter_configs([resource])[resource].result()
            wait_until(lambda set_to=entry: self.setting(topic, set_to.name) == set_to.value, name)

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


class ThreeKafkas:
    """Three nodes of one cluster. Use it in a `with` block, before which each may be set up."""

    def __init__(self, **server_properties):
        replicated = {
            "offsets.topic.replication.factor": 3,
            "transaction.state.log.replication.factor": 3,
            "transaction.state.log.min.isr": 2,
            "transaction.state.log.num.partitions": 3,
        }
        self.nodes = [Kafka(node_id=n, **replicated | dotted(server_properties)) for n in (1, 2, 3)]
        voters = ",".join(f"{n}@{node.controller}" for n, node in enumerate(self.nodes, 1))
        for node in self.nodes:
            node.properties["controller.quorum.voters"] = voters
            node.cluster_id = self.nodes[0].cluster_id

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            for node in self.nodes:
                stack.callback(node.remove)
            for node in self.nodes:
                node.launch()
            for node in self.nodes:
                node.await_start()
            wait_until(self._is_whole, "all three brokers")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def await_replicas(self):
        """Until another node may stop."""
        wait_until(self._is_whole, "every replica to catch up", timeout=120)

    def _is_whole(self):
        for node in self.nodes:
            listed = node.admin.list_topics(timeout=TIMEOUT_SECONDS)
            partitions = [p for topic in listed.topics.values() for p in topic.partitions.values()]
            if len(listed.brokers) < 3 or any(len(p.isrs) < len(p.replicas) for p in partitions):
                return False
        return True
