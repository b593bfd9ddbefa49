import pytest

from copying.move import Move
from feed.changefeed import DOGS


@pytest.fixture
def target_server(fresh_server):
    return fresh_server("--server-id=2")


@pytest.fixture
def move(tailrace, db, target_server):
    """From `dogs` to another server, whose user is no admin."""
    db.sql(DOGS)
    target_server.sql("CREATE USER writer")
    move = Move(tailrace, db, target_server.database())
    for database in (move.target.name, "tailrace"):
        target_server.sql(f"GRANT ALL ON {database}.* TO writer")
    move.target_url = move.target.url(user="writer", password=None)
    return move
