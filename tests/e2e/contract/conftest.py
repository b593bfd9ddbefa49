import pytest

from contract.ledger import Ledger
from feed.changefeed import Changefeed


@pytest.fixture
def sink(request):
    with request.param.open(request.getfixturevalue) as opened:
        yield opened


@pytest.fixture
def ledger(db):
    return Ledger(db)


@pytest.fixture
def feed(tailrace, db, sink):
    """Of every table of `db`."""
    feed = Changefeed(tailrace, db.url(), sink, tables="TABLE *")
    yield feed
    feed.assert_store_has_no_secret()
