import contextlib

import pytest

from feed.changefeed import Changefeed
from harness.receiver import Receiver


@pytest.fixture
def receiver_with():
    """receiver_with(**tls): a Receiver that is closed when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda **tls: stack.enter_context(Receiver(**tls))


@pytest.fixture
def receiver(receiver_with):
    return receiver_with()


@pytest.fixture
def feed(tailrace, dogs, receiver):
    """From `dogs` into `receiver`, with the default options."""
    feed = Changefeed(tailrace, dogs.url(), receiver)
    feed.options = []
    yield feed
    feed.assert_store_has_no_secret()
