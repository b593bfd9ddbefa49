import pytest

from copying.move import Move


@pytest.fixture
def to_kind(kind):
    """Unless a test has it as a parameter, the copy goes to another database of the same server."""
    return kind


@pytest.fixture
def move(db, to_kind, shared_server, tailrace):
    target = shared_server(to_kind).database()
    yield Move(tailrace, db, target)
    target.drop()
    target.server.sql("DROP DATABASE IF EXISTS tailrace")
