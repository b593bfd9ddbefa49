import pytest

from feed.conftest import changefeed

__all__ = ["changefeed"]


@pytest.fixture
def scanned(db, changefeed):
    """scanned(*options): a feed that has scanned what is there."""

    def start(*options, tables="*"):
        feed = changefeed(db, *options, tables=tables)
        feed.catch_up()
        return feed

    return start
