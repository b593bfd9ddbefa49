"""A new feed does not repeat what another has written to Kafka."""

import itertools
import signal

import pytest

from feed.changefeed import Changefeed, fill
from harness import PASSWORD, wait_until

pytestmark = [
    pytest.mark.servers("mariadb"),
    pytest.mark.default_settings,
    pytest.mark.xdist_group("kafka"),
]


@pytest.fixture
def new_feed(tailrace, dogs, out):
    """new_feed(*options, tables=..., **parameters): into `out`, with a store of its own."""
    numbers = itertools.count()

    def make(*options, tables="TABLE dogs", **parameters):
        feed = Changefeed(tailrace, dogs.url(), out, options, tables)
        feed.store = tailrace.folder / f"{next(numbers)}.db"
        feed.uri = out.uri(**parameters)
        return feed

    return make


def assert_refused(feed, topic):
    topic = f"the topic {feed.out.prefix}{topic} "
    feed.catch_up(expect=1).assert_error("twice", topic, fix="WITH reuse_sink")


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_the_same_statement_with_another_store_is_refused(new_feed, dogs, out, delivery):
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    out.create(partitions=12)  # Its one record is not in the first.
    new_feed(f"delivery = '{delivery}'").catch_up()
    assert_refused(new_feed(), "dogs")
    assert_refused(new_feed(tables=f"DATABASE {dogs.name}"), "dogs")
    assert out.ids() == [2]
    new_feed("reuse_sink").catch_up()
    assert out.ids() == [2, 2]


def test_only_the_topics_that_it_will_write_count(new_feed, dogs, out):
    fill(dogs, "cats", 1)
    debezium = ("envelope = 'debezium'", """envelope_config = '{"topic.prefix": "d"}'""")
    for topic, options, parameters in [
        ("dogs", (), {}),
        ("cats", (), {"tables": "TABLE cats"}),
        (f"{dogs.name}.dogs", ("full_table_name",), {}),
        ("all", (), {"topic_name": "all"}),
        (f"d.{dogs.name}.dogs", debezium, {}),
        ("maxwell", ("envelope = 'maxwell'",), {}),
    ]:
        new_feed(*options, **parameters).catch_up()
        assert out.records(topic)
        assert_refused(new_feed(*options, **parameters), topic)


def test_an_open_transaction_counts_but_not_for_its_own_feed(new_feed, out):
    first = new_feed()
    first.catch_up(env={"TAILRACE_CRASH_AT": "before-checkpoint"}, expect=-signal.SIGKILL)
    assert_refused(new_feed(), "dogs")
    first.catch_up()
    assert out.ids() == [1, 2]


def test_deleting_the_topic_starts_anew(new_feed, out, kafka):
    new_feed().catch_up()
    kafka.delete_topic(out.prefix + "dogs")
    wait_until(lambda: not out.names(), "the topic to go")
    new_feed().catch_up()
    assert out.ids() == [1, 2]


def test_a_user_who_may_only_write_is_refused_too(new_feed, out, kafka):
    kafka.allow("mover", "TOPIC", out.prefix, "CREATE", "WRITE", "DESCRIBE_CONFIGS")
    login = {"sasl_enabled": "true", "sasl_user": "mover", "sasl_password": PASSWORD}
    login["port"] = kafka.ports["SASL_PLAINTEXT"]
    new_feed("delivery = 'at_least_once'", **login).catch_up()
    assert_refused(new_feed("delivery = 'at_least_once'", **login), "dogs")
