"""The whole move, with the real MirrorMaker 1 and 2."""

import contextlib
import json
import urllib.error
import urllib.request

import pytest

from harness import PASSWORD, free_port
from harness.kafka import QUICK_JVM, JavaProgram, java, write_properties
from kafka.mirrors import numbered, send, values_of

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("kafka")]

MIRRORED = numbered(2, 7) + numbered(3, 8)
POSITIONS = "org.apache.kafka.clients.consumer.internals.SubscriptionState"


@contextlib.contextmanager
def running(folder, main, *arguments):
    """Gives a function that waits for a condition on its log. Ends it as an operator would."""
    options = [*QUICK_JVM, f"-Dorg.slf4j.simpleLogger.log.{POSITIONS}=info"]
    command = java(["kafka-3"], main, *arguments, options=options)
    with JavaProgram(command, folder / f"{main}.log") as program:
        yield lambda condition: program.wait_for(lambda: condition(program.log))
    assert "configuration is invalid" not in program.log


def mirror_maker_1(mirror):
    folder = mirror.file.parent
    consumer = {"bootstrap.servers": mirror.source.brokers, "group.id": mirror.group}
    producer = {"bootstrap.servers": mirror.target.brokers}
    return running(
        folder,
        "kafka.tools.MirrorMaker",
        *("--consumer.config", write_properties(folder / "consumer.properties", consumer)),
        *("--producer.config", write_properties(folder / "producer.properties", producer)),
        *("--include", mirror.name + "test-topic-.*"),
    )


def mirror_maker_2(mirror):
    return running(mirror.file.parent, "org.apache.kafka.connect.mirror.MirrorMaker", mirror.file)


def has_arrived(mirror, topics, value):
    return lambda _: all(value in values_of(mirror.target, topic) for topic in topics)


@pytest.fixture
def topics(mirror):
    """MirrorMaker 1 has come after the records 1.x, has copied 2.x, and has left before 3.x."""
    both = [mirror.topic(0, name=f"test-topic-{letter}") for letter in "ab"]
    send(mirror.source, both[0], numbered(1, 10))
    with mirror_maker_1(mirror) as wait_for:
        wait_for(lambda log: log.count("Resetting offset for partition") == 2)
        for topic in both:
            send(mirror.source, topic, numbered(2, 7))
        wait_for(has_arrived(mirror, both, "2.6"))
        mirror.run("migrate", expect=1).assert_error("MirrorMaker 1 is running")
    for topic in both:
        send(mirror.source, topic, numbered(3, 8))
    return both


def test_the_move_and_the_way_back_lose_and_repeat_nothing(mirror, topics):
    mirror.run("migrate")
    with mirror_maker_2(mirror) as wait_for:
        wait_for(has_arrived(mirror, topics, "3.7"))
        mirror.run("rollback", expect=1).assert_error("MirrorMaker 2 is running")
    assert [values_of(mirror.target, topic) for topic in topics] == [MIRRORED, MIRRORED]
    assert [row["from"] for row in mirror.rows("verify")] == ["0:10", "0:0"]
    mirror.run("migrate", expect=1).assert_error("has probably run")

    for topic in topics:
        send(mirror.source, topic, numbered(4, 3))
    mirror.run("rollback")
    with mirror_maker_1(mirror) as wait_for:
        wait_for(has_arrived(mirror, topics, "4.2"))
    assert [values_of(mirror.target, topic) for topic in topics] == [MIRRORED + numbered(4, 3)] * 2
    assert [row["target_records"] for row in mirror.rows("verify")] == [18, 18]


def test_without_the_offsets_verify_reports_the_repeats(mirror, topics):
    mirror.run("migrate")
    mirror.target.admin.delete_topics([mirror.offsets_topic])[mirror.offsets_topic].result()
    with mirror_maker_2(mirror) as wait_for:
        wait_for(has_arrived(mirror, topics, "3.7"))
    rows = mirror.rows("verify", expect=1)
    assert [(row["missing"], row["repeated"]) for row in rows] == [(0, 7), (0, 7)]


def test_mirror_maker_2_gets_the_login_and_the_isolation_level(mirror, kafka, tmp_path):
    topic, heartbeats = mirror.topic(3), mirror.topic(1, name="heartbeats")
    mirror.commit(topic, 2)
    mirror.commit(heartbeats, 0)
    producer = mirror.source.producer(transactional_id=mirror.name)
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, "aborted")
    producer.flush()
    producer.abort_transaction()
    mirror.add(topic, ["last"])
    mirror.brokers["--target"] = f"127.0.0.1:{kafka.ports['SASL_SSL']}"
    login = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanisms": "PLAIN",
        "sasl.username": "root",
        "sasl.password": PASSWORD,
        "ssl.ca.location": kafka.authority.path,
    }
    write_properties(tmp_path / "target", login)
    write_properties(tmp_path / "source", {"isolation.level": "read_committed"})
    mirror.run("migrate", "--source-config", "source", "--target-config", "target")
    with mirror_maker_2(mirror) as wait_for:
        wait_for(has_arrived(mirror, [topic], "last"))
        wait_for(has_arrived(mirror, [f"{mirror.alias}.{heartbeats}"], "0.0"))
    assert values_of(mirror.target, topic) == ["0.2", "last"]


def test_mirror_maker_2_on_a_connect_cluster(mirror, tmp_path):
    topic = mirror.topic(5)
    send(mirror.source, topic, ["last"], key="k", headers={"h": b"\xff1"})
    mirror.commit(topic, 3)
    url = f"http://127.0.0.1:{free_port()}"
    worker = {
        "bootstrap.servers": mirror.target.brokers,
        "group.id": mirror.name + "connect",
        "listeners": url,
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "plugin.discovery": "service_load",
    }
    for kind in ("offset", "config", "status"):
        worker[f"{kind}.storage.topic"] = mirror.name + kind
        worker[f"{kind}.storage.replication.factor"] = 1
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(method, path, body=None):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(url + path, body, headers, method=method)
        with contextlib.suppress(urllib.error.URLError), opener.open(request) as response:
            return response.read() or b"done"
        return None

    flags = ("--connector", "mm2", "--connect-url", url, "--offsets-topic", mirror.name + "offset")
    file = write_properties(tmp_path / "worker.properties", worker)
    with running(tmp_path, "org.apache.kafka.connect.cli.ConnectDistributed", file) as wait_for:
        wait_for(lambda _: call("GET", "/connectors"))
        mirror.run("migrate", *flags)
        config = (tmp_path / "mm2.json").read_bytes()
        wait_for(lambda _: call("PUT", "/connectors/mm2/config", config))
        wait_for(has_arrived(mirror, [topic], "last"))
        mirror.run("rollback", *flags, expect=1).assert_error("is running", fix="/stop")
        assert call("PUT", "/connectors/mm2/stop")
        wait_for(lambda _: not json.loads(call("GET", "/connectors/mm2/status"))["tasks"])
        mirror.run("rollback", *flags)
        assert [row["from"] for row in mirror.rows("verify", *flags)] == ["0:3"]
    assert values_of(mirror.target, topic) == ["0.3", "0.4", "last"]
    assert mirror.committed() == {(topic, 0): 6}
