"""`mirror verify`, on copies that the tests get right and wrong."""

import pytest
from confluent_kafka import TopicPartition

from feed.changefeed import assert_says
from kafka.mirrors import send

pytestmark = pytest.mark.xdist_group("kafka")


@pytest.fixture
def topic(mirror):
    """Ten records on the source."""
    made = mirror.topic(10)
    mirror.commit(made, 10)
    return made


def found(start, originals, copies, **faults):
    return {"from": start, "source_records": originals, "target_records": copies, **faults}


def test_the_start_is_inferred_or_given(mirror, topic):
    assert mirror.counts(expect=1) == {"from": "0:0", "source_records": 10, "missing": 10}
    mirror.copy(topic, range(4, 10))
    assert mirror.counts() == found("0:4", 6, 6)
    assert mirror.counts("--from", "earliest", expect=1) == found("0:0", 10, 6, missing=4)
    assert mirror.counts("--from", f"{topic}:0:6") == found("0:6", 4, 6, foreign=2)
    mirror.run("verify", "--from", f"{topic}:1:6", expect=2).assert_error("not being compared")
    mirror.run("verify", "--from", "then", expect=2).assert_error("--from")


@pytest.mark.parametrize(
    ("copied", "faults", "words"),
    [
        ([0, 1, 2, 5, 6, 7, 8], {"missing": 3}, ["missing is at 3"]),
        ([*range(8), 6, 7, 8, 9], {"repeated": 2}, ["repeated is at 6"]),
        ([0, 1, 4, 2, 3, 5, 6, 7, 8, 9], {"reordered": 2}, []),
    ],
    ids=["missing", "repeated", "reordered"],
)
def test_each_fault_is_counted(mirror, topic, copied, faults, words):
    mirror.copy(topic, copied)
    assert mirror.counts(expect=1) == found("0:0", 10, len(copied), **faults)
    assert_says(mirror.run("verify", expect=1), *words)


def test_a_loss_at_the_hand_over_is_seen_with_no_copy_before_it(mirror, topic):
    mirror.commit(topic, 2)
    mirror.copy(topic, range(4, 10))
    assert mirror.counts(expect=1) == found("0:2", 8, 6, missing=2)


def test_what_the_target_has_deleted_since_the_hand_over_is_no_loss(mirror, topic):
    mirror.commit(topic, 2)
    mirror.copy(topic, range(10))
    for done in mirror.target.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        done.result()
    assert mirror.counts() == found("0:4", 6, 6)


def test_a_loss_at_the_head_of_one_partition_is_seen(mirror):
    topic = mirror.topic(0, 0)
    mirror.target.create_topic(topic, 2)
    for time, partition in enumerate([0, 1, 1], 1):
        for cluster in [mirror.source, *([] if time == 2 else [mirror.target])]:
            send(cluster, topic, [f"v{time}"], partition=partition, timestamp=time)
    assert mirror.counts("--topics", topic, expect=1) == found("0:0 1:0", 3, 2, missing=1)


def test_records_may_change_partition_but_not_their_headers(mirror):
    topic = mirror.topic(4, 4)
    mirror.target.create_topic(topic, 3)
    mirror.copy(topic, [4, 0, 5, 1, 2, 3, 6, 7])
    assert mirror.counts("--topics", topic) == found("0:0 1:0", 8, 8)
    for cluster, header in ((mirror.source, b"1"), (mirror.target, b"2")):
        send(cluster, topic, ["v"], headers={"h": header}, timestamp=1)
    assert mirror.counts("--topics", topic, expect=1) == found(
        "0:0 1:0", 9, 9, missing=1, foreign=1
    )


def test_equal_records_are_told_apart_by_their_time(mirror):
    topic = mirror.topic(0)
    mirror.add(topic, ["same"] * 6)
    mirror.copy(topic, [2, 3, 3, 5])
    flags = ("--topics", topic)
    assert mirror.counts(*flags, expect=1) == found("0:2", 4, 4, missing=1, repeated=1)
    assert mirror.counts(*flags, "--from", 5) == found("0:5", 1, 4, foreign=3)


def test_a_target_may_stamp_its_own_time(mirror, topic):
    mirror.target.create_topic(topic, message_timestamp_type="LogAppendTime")
    mirror.copy(topic, range(3, 10))
    assert mirror.counts() == found("0:3", 7, 7)


def test_markers_do_not_count_and_aborted_records_do_as_for_the_mirror(mirror, tmp_path):
    topic = mirror.topic(1)
    producer = mirror.source.producer(transactional_id=mirror.name)
    producer.init_transactions()
    for value, end in (("no", producer.abort_transaction), ("yes", producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush()
        end()
    mirror.copy(topic, [0, 2])
    (tmp_path / "consumer").write_text("isolation.level=read_committed")
    assert mirror.counts("--topics", topic, expect=1) == found("0:0", 3, 2, missing=1)
    assert mirror.counts("--topics", topic, "--source-config", "consumer") == found("0:0", 2, 2)
