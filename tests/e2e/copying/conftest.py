import pytest

from copying.move import Move, show_objects


@pytest.fixture
def fresh_server(fresh_server):
    return lambda *options: show_objects(fresh_server(*options))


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


@pytest.fixture
def steps(tailrace):
    """steps(): what the hook NOTE has been run for, in order."""
    notes = tailrace.folder / "steps"
    return lambda: notes.read_text().split() if notes.exists() else []
