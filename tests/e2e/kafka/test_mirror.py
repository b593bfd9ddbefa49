"""`mirror migrate` and `rollback`, with offsets that the tests set in the mirrors' place."""

import contextlib
import stat

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from feed.changefeed import assert_says
from harness import PASSWORD, wait_until
from kafka.mirrors import Mirror, send

pytestmark = pytest.mark.xdist_group("kafka")


@contextlib.contextmanager
def member_of(cluster, group, topic):
    with contextlib.closing(cluster.consumer(group_id=group)) as consumer:
        consumer.subscribe([topic])
        wait_until(lambda: consumer.poll(0.05) or consumer.assignment(), "the group to form")
        yield


def test_offsets_are_written_as_connect_looks_for_them_and_only_once(mirror, kafka):
    mirror.alias, mirror.offsets_topic = "primary", "mm2-offsets.primary.internal"
    mirror.name = "test-topic-"
    a, b = mirror.topic(20), mirror.topic(3, 0, name="b")
    mirror.commit(a, 17)
    mirror.commit(b, 0)

    plan = mirror.rows("migrate", "--dry-run")
    assert plan[0] == {
        "topic": a, "partition": 0, "log_start": 0, "log_end": 20, "committed": 17,
        "mm2_offset": 16, "offsets_partition": 9, "action": "write",
    }  # fmt: skip
    assert [(row["mm2_offset"], row["action"]) for row in plan[1:]] == [
        (-1, "write"),
        (None, "empty"),
    ]
    assert mirror.offsets_topic not in kafka.topics()
    assert not mirror.file.exists()

    assert mirror.rows("migrate") == plan
    written = mirror.file.read_text()
    again = mirror.run("migrate")
    assert again.stdout.count("unchanged") == 2
    assert not again.warnings
    assert mirror.file.read_text() == written
    assert [(r.partition(), r.key(), r.value()) for r in kafka.records(mirror.offsets_topic)] == [
        (9, mirror.key(a), b'{"offset":16}'),
        (18, mirror.key(b), b'{"offset":-1}'),
    ]
    assert kafka.topics()[mirror.offsets_topic] == 25
    resource = ConfigResource("topic", mirror.offsets_topic)
    config = kafka.admin.describe_configs([resource])[resource].result()
    assert config["cleanup.policy"].value == "compact"

    expected = {
        "primary->backup.topics": f"{a},{b}",
        "replication.policy.class": "org.apache.kafka.connect.mirror.IdentityReplicationPolicy",
        "sync.topic.configs.enabled": "false",
        "sync.topic.acls.enabled": "false",
        "replication.factor": "1",
    }
    assert expected.items() <= mirror.settings().items()


def test_neither_mirror_may_be_running(mirror):
    topic = mirror.topic(1)
    mirror.commit(topic, 1)
    with member_of(mirror.source, mirror.group, topic):
        mirror.run("migrate", expect=1).assert_error("MirrorMaker 1 is running", fix="SIGTERM")
    with member_of(mirror.target, mirror.alias + "-mm2", mirror.target.create_topic(topic)):
        mirror.run("migrate", expect=1).assert_error("MirrorMaker 2 is running")
        mirror.run("rollback", expect=1).assert_error("MirrorMaker 2 is running")
    assert mirror.stored() == []


def test_a_killed_mirrors_overlap_and_keys_that_will_move_are_reported(mirror):
    topic = mirror.topic(9)
    mirror.target.create_topic(topic, 2)
    mirror.copy(topic, range(7))
    mirror.commit(topic, 4)
    assert_says(mirror.run("migrate", "--dry-run"), "at least 3 records", "keys will move")


def test_other_offsets_are_kept_until_told_and_the_real_partition_count_is_used(mirror):
    topic = mirror.topic(9)
    mirror.commit(topic, 4)
    mirror.target.create_topic(mirror.offsets_topic, 7, cleanup_policy="compact")
    mirror.store(topic, 7)
    mirror.run("migrate", expect=1).assert_error("has probably run", topic, fix="--overwrite")
    mirror.run("migrate", "--overwrite")
    old, new = mirror.target.records(mirror.offsets_topic)
    assert (new.partition(), new.value()) == (old.partition(), b'{"offset":3}')


def test_an_offset_in_the_wrong_partition_and_an_uncompacted_topic_are_refused(mirror):
    topic = mirror.topic(9)
    mirror.commit(topic, 4)
    mirror.target.create_topic(mirror.offsets_topic, 2)
    mirror.run("migrate", expect=1).assert_error("cleanup.policy=delete", fix="compact")
    for partition in (0, 1):
        place = {"key": mirror.key(topic), "partition": partition}
        send(mirror.target, mirror.offsets_topic, ['{"offset":3}'], **place)
    mirror.run("migrate", expect=1).assert_error("at any restart", fix="delete the topic")


@pytest.mark.parametrize(("choice", "offset"), [("earliest", -1), ("latest", 4)])
def test_records_without_an_offset_need_a_choice_which_then_holds(mirror, choice, offset):
    topic = mirror.topic(2, 5, 0)
    mirror.commit(topic, 2)
    refusal = mirror.run("migrate", expect=1).assert_error(f"{topic}-1", fix="--missing")
    assert f"{topic}-2" not in refusal.stderr
    for _ in range(2):
        rows = mirror.rows("migrate", "--missing", choice)
        assert [row["mm2_offset"] for row in rows] == [1, offset, None]
        mirror.add(topic, ["later"], partition=1)
    assert len(mirror.stored()) == 2


def test_offsets_outside_the_log_are_refused(mirror):
    topic = mirror.topic(9)
    mirror.commit(topic, 2_999_999_999)
    mirror.run("migrate", expect=1).assert_error("is 2999999999", "from 0 to 9", "made anew")
    mirror.commit(topic, 2)
    for done in mirror.source.admin.delete_records([TopicPartition(topic, 0, 5)]).values():
        done.result()
    mirror.run("migrate", expect=1).assert_error("from 5 to 9", "deleted before")
    assert mirror.stored() == []


def test_topics_are_the_groups_or_those_that_match(mirror):
    names = ("a.1", "a.22", "b", "c-internal", "heartbeats")
    a1, a22, b, internal, heartbeats = (mirror.topic(1, name=name) for name in names)
    mirror.run("migrate", expect=1).assert_error("has no offsets", fix="--topics")
    for topic in (a1, a22, b, internal, heartbeats):
        mirror.commit(topic, 1)
    mirror.run("migrate", expect=1).assert_error(internal, "would not copy", fix="--topics")
    mirror.run("migrate", "--topics", "a.1", expect=1).assert_error("matches no topic")
    mirror.run("migrate", "--topics", "(", expect=2).assert_error("regular expression")
    pattern = rf"{mirror.name}a\.\d{{1,2}}, {heartbeats}"
    done = mirror.run("migrate", "--topics", pattern, "--format", "json")
    assert [row["topic"] for row in done.messages] == [a1, a22, heartbeats]
    assert_says(done, f"also mirrors {b}", f"copy it to {mirror.alias}.{heartbeats}")
    assert mirror.settings()[f"{mirror.alias}->backup.topics"] == pattern.replace("\\", "\\\\")


def test_mistaken_arguments_write_nothing(mirror):
    mirror.commit(mirror.topic(1), 1)
    mirror.run("migrate", "--replication-factor", 3, expect=2).assert_error("1 brokers")
    mirror.run("migrate", "--connector", "mm2", expect=2).assert_error("--connect-url")
    mirror.run("rollback", expect=1).assert_error("holds no offsets", fix="--alias")
    mirror.brokers["--target"] = mirror.source.brokers
    mirror.run("migrate", expect=2).assert_error("the same cluster")
    assert not mirror.file.exists()


def test_rollback_gives_every_partition_its_next_record(mirror):
    topic = mirror.topic(9, 0)
    mirror.commit(topic, 4)
    mirror.run("migrate")
    mirror.store(topic, 6)
    mirror.copy(topic, range(8))
    assert_says(mirror.run("rollback", "--dry-run"), "at least 1 records")
    assert mirror.committed() == {(topic, 0): 4}
    mirror.run("rollback")
    assert mirror.committed() == {(topic, 0): 7, (topic, 1): 0}
    assert {row["action"] for row in mirror.rows("rollback")} == {"unchanged"}

    mirror.commit(topic, 9)
    mirror.run("rollback", expect=1).assert_error("MirrorMaker 1 ran last", fix="--overwrite")


def test_a_client_file_logs_in_and_is_passed_on(tailrace, kafka, old_kafka, name, tmp_path):
    mirror = Mirror(tailrace, kafka, old_kafka, name)
    topic = mirror.topic(3)
    mirror.commit(topic, 2)
    mirror.brokers["--target"] = f"127.0.0.1:{old_kafka.ports['SASL_SSL']}"
    file = tmp_path / "target.properties"
    text = f"""
        # The target
        security.protocol = SASL_SSL
        sasl.mechanism: SCRAM-SHA-512
        sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
            username="root" \\
            password="{PASSWORD}";
        ssl.truststore.type=PEM
        ssl.truststore.location={old_kafka.authority.path}
        batch.size=100000"""
    for wrong, instead, cause in [
        (PASSWORD, PASSWORD + "x", "uthentication"),
        ("=PEM", "=JKS", "only Java reads"),
        ("SCRAM-SHA-512", "GSSAPI", "sasl.mechanism"),
    ]:
        file.write_text(text.replace(wrong, instead))
        mirror.run("migrate", "--target-config", file, expect=1).assert_error(cause)
    file.write_text(text)
    mirror.run("migrate", "--target-config", file)
    assert mirror.stored() == [(mirror.key(topic), b'{"offset":1}')]
    assert mirror.settings()["backup.sasl.jaas.config"].endswith(f'password="{PASSWORD}";')
    assert stat.S_IMODE(mirror.file.stat().st_mode) == 0o600


@pytest.mark.parametrize("style", ["java", "kcat"])
def test_a_client_file_may_have_a_certificate(mirror, kafka, tmp_path, style):
    mirror.commit(mirror.topic(1), 1)
    mirror.brokers["--target"] = f"127.0.0.1:{kafka.ports['SSL']}"
    files = (kafka.authority.path, *kafka.authority.issue("client"))
    if style == "java":
        names = ("truststore.certificates", "keystore.certificate.chain", "keystore.key")
        values = [" \\\n  ".join(file.read_text().splitlines()) for file in files]
    else:
        names, values = ("ca.location", "certificate.location", "key.location"), files
    lines = [f"ssl.{name}={value}" for name, value in zip(names, values, strict=True)]
    (tmp_path / "client").write_text("\n".join(["security.protocol=ssl", *lines]))
    (row,) = mirror.rows("migrate", "--target-config", "client", "--dry-run")
    assert row["action"] == "write"


def test_the_documented_acls_are_enough_on_a_kafka_4_source(tailrace, kafka, old_kafka, name):
    mirror = Mirror(tailrace, kafka, old_kafka, name)
    topic = mirror.topic(3)
    mirror.commit(topic, 2)
    mirror.brokers["--source"] = f"127.0.0.1:{kafka.ports['SASL_PLAINTEXT']}"
    (tailrace.folder / "client").write_text(
        "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\n"
        f"sasl.username=mover\nsasl.password={PASSWORD}"
    )
    kafka.allow("mover", "TOPIC", name, "READ")
    mirror.run("migrate", "--source-config", "client", expect=1).assert_error("uthoriz", fix="ACLs")
    kafka.allow("mover", "GROUP", name, "READ")
    with member_of(kafka, mirror.group, topic):
        mirror.run("migrate", "--source-config", "client", expect=1).assert_error("is running")
    mirror.run("migrate", "--source-config", "client")
    mirror.store(topic, 2)
    mirror.run("rollback", "--source-config", "client")
    assert mirror.committed() == {(topic, 0): 3}
