"""Making and looking up a feed's topics, and the one for its checkpoints."""

import json
import signal

import pytest

from feed.changefeed import Changefeed, add_dogs, assert_says
from feed.destinations import Folder
from harness import wait_until
from harness.kafka import ThreeKafkas
from kafka.clusters import GuardedKafka, Topics, writer_uri
from kafka.mirrors import Mirror

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]


def test_a_topic_is_made_where_the_broker_makes_none_by_itself(tailrace, dogs, old_kafka, name):
    dogs.sql("CREATE TABLE empty (id INT PRIMARY KEY)")
    out = Topics(old_kafka, name)
    Changefeed(tailrace, dogs.url(), out, tables="TABLE dogs, empty").catch_up()
    assert out.ids() == [1, 2]
    assert out.names() == ["dogs"]


def test_a_user_who_may_not_make_topics_needs_them_made(tailrace, dogs, old_kafka, name):
    out = Topics(old_kafka, name)
    feed = Changefeed(tailrace, dogs.url(), out, ["delivery = 'at_least_once'"])
    feed.uri = writer_uri(out, "WRITE")
    feed.catch_up(expect=3).assert_error(f"create the topic {name}dogs", "uthoriz", fix="yourself")
    out.create()
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_a_rows_topic_is_made_too_and_a_want_of_it_is_no_dead_letter(
    tailrace, dogs, old_kafka, name, tmp_path
):
    out, letters = Topics(old_kafka, name), Folder(tmp_path / "dead")
    options = [f"delivery = 'at_least_once', topic_column = 'id', dead_letters = '{letters.uri()}'"]
    feed = Changefeed(tailrace, dogs.url(), out, options)
    feed.catch_up()
    assert out.names() == ["1", "2"]
    add_dogs(dogs, 3)
    feed.uri = writer_uri(out, "WRITE")
    assert_says(feed.catch_up(expect=3), f"create the topic {name}3", "--skip")
    feed.uri = out.uri()
    feed.catch_up()
    assert (out.names(), letters.names()) == (["1", "2", "3"], [])


def test_a_policys_reason_is_quoted(feed, out):
    feed.uri = out.uri(checkpoint_topic=out.prefix + "banned")
    feed.catch_up(expect=1).assert_error("this plan has no more topics", fix="compact")


def test_the_checkpoint_topic_does_without_sizes_that_are_refused(feed, out, kafka):
    feed.uri = out.uri(checkpoint_topic=out.prefix + "capped")
    feed.catch_up()
    assert out.ids() == [1, 2]
    assert kafka.setting(out.prefix + "capped", "cleanup.policy") == "compact"


def test_a_checkpoint_topic_that_forgets_is_refused(feed, out, kafka):
    topic = out.create("log", cleanup_policy="compact,delete")
    feed.uri = out.uri(checkpoint_topic=topic)
    feed.catch_up(expect=1).assert_error(topic, "cleanup.policy=compact,delete", fix="compact")
    assert out.ids() == []
    kafka.alter(topic, cleanup_policy="compact")
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_a_checkpoint_topic_that_cannot_be_checked_gets_a_warning(feed, out, kafka):
    kafka.allow("writer", "TRANSACTIONAL_ID", "tailrace-", "WRITE")
    feed.uri = writer_uri(out, "WRITE", "READ", "CREATE", checkpoint_topic=out.prefix + "log")
    assert_says(feed.catch_up(), "cannot check that the topic", "DescribeConfigs")
    assert out.ids() == [1, 2]


def test_a_checkpoint_too_large_for_its_topic_pauses_until_it_fits(feed, out, kafka):
    topic = out.create("log", cleanup_policy="compact", max_message_bytes=100)
    feed.uri = out.uri(checkpoint_topic=topic)
    feed.catch_up(expect=3).assert_error(topic, "a checkpoint of", fix="max.message.bytes")
    kafka.alter(topic, max_message_bytes=100_000)
    feed.catch_up()
    assert out.ids() == [1, 2]


def test_a_commit_that_the_store_missed_is_found_after_the_topic_is_renamed(feed, dogs, out):
    feed.catch_up()
    renamed = out.uri(checkpoint_topic=out.prefix + "log")
    for number, uri in ((3, renamed), (4, feed.uri)):
        add_dogs(dogs, number)
        feed.catch_up(env={"TAILRACE_CRASH_AT": "after-checkpoint"}, expect=-signal.SIGKILL)
        feed.uri = uri
        feed.catch_up()
    assert out.ids() == [1, 2, 3, 4]


def assert_takes_few_round_trips(tailrace, db, out, count, delay):
    db.sql("; ".join(f"CREATE TABLE t{n} (id INT PRIMARY KEY)" for n in range(count)))
    db.sql("INSERT INTO t1 VALUES (1)")
    feed = Changefeed(tailrace, db.url(), out, ["resolved"], tables=f"DATABASE {db.name}")
    distance = out.cluster.distance
    feed.uri = out.uri(distance.port)
    for run in ("makes them", "finds them"):
        distance.reset(delay)
        assert "warning" not in feed.catch_up().stderr
        print(run, distance.look_ups, distance.in_transaction)
        assert distance.look_ups.total() < 60 + count / 10
        assert distance.look_ups["CreateTopics"] > 0 or run == "finds them"
        assert distance.in_transaction.total() <= 2
        db.sql(f"INSERT INTO t2 VALUES ({len(run)}) ON DUPLICATE KEY UPDATE id = id + 1")
    assert len(out.names()) == count
    assert "resolved" in json.loads(out.lines(f"t{count - 1}")[-1])
    assert out.ids("t1") == [1]


def test_many_topics_take_few_round_trips_and_none_in_a_transaction(tailrace, db, out):
    assert_takes_few_round_trips(tailrace, db, out, 110, delay=0.01)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_thousand_topics_far_away(tailrace, db, tmp_path):
    with GuardedKafka(tmp_path, "kafka-4", auto_create_topics_enable="false") as kafka:
        assert_takes_few_round_trips(tailrace, db, Topics(kafka, "far-"), 1000, delay=0.03)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_state_gets_three_replicas_while_a_broker_is_down_whatever_the_default(
    tailrace, dogs, kafka, name
):
    with ThreeKafkas(default_replication_factor=1) as cluster:
        first, _, last = cluster.nodes
        last.stop()
        wait_until(lambda: len(first.admin.list_topics(timeout=9).brokers) == 2, "it to leave")
        mirror = Mirror(tailrace, kafka, first, name)
        mirror.commit(mirror.topic(1), 1)
        mirror.run("migrate")
        assert mirror.settings()["replication.factor"] == "3"
        # Kafka makes its own topic for transactions only while all three are up.
        last.start()
        first.producer(transactional_id="any").init_transactions(60)
        cluster.await_replicas()
        last.stop()
        out = Topics(first, name)
        Changefeed(tailrace, dogs.url(), out).catch_up()
        assert out.ids() == [1, 2]
        topics = first.admin.list_topics(timeout=9).topics
        for topic in ("_tailrace_checkpoints", mirror.offsets_topic):
            assert len(topics[topic].partitions[0].replicas) == 3
