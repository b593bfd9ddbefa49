"""Two clusters serve all of these tests, which therefore name their topics uniquely."""

import itertools

import pytest

from feed.changefeed import Changefeed
from harness.registry import Registry
from kafka.clusters import GuardedKafka, Topics
from kafka.mirrors import Mirror
from kafka.stopped import Stopped

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def old_kafka(tmp_path_factory):
    """Kafka 3, which makes no missing topics."""
    folder = tmp_path_factory.mktemp("old-kafka")
    with GuardedKafka(folder, "kafka-3", auto_create_topics_enable="false") as running:
        yield running


@pytest.fixture(scope="session")
def registry():
    with Registry() as running:
        yield running


@pytest.fixture
def name():
    """No other test's topics, groups or aliases start with it."""
    return f"t{next(_numbers)}-"


@pytest.fixture
def out(kafka, name):
    return Topics(kafka, name)


@pytest.fixture
def feed(tailrace, dogs, out):
    return Changefeed(tailrace, dogs.url(), out)


@pytest.fixture
def mirror(tailrace, old_kafka, kafka, name):
    return Mirror(tailrace, old_kafka, kafka, name)


@pytest.fixture
def stopped(tailrace, db, kafka, name, tmp_path):
    return Stopped(tailrace, db, kafka, name, tmp_path)
