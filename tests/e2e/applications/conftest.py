import pytest

from copying.move import Move
from harness import DEFAULT_SETTINGS, READER


@pytest.fixture
def move(kind, to_kind, shared_server, tailrace):
    """Between two servers with default settings. The target does not have the database yet."""
    source = shared_server(kind, DEFAULT_SETTINGS).database()
    target = shared_server(to_kind, DEFAULT_SETTINGS, "--server-id=2").database(source.name)
    target.drop()
    source.sql(f"GRANT LOCK TABLES ON {source.name}.* TO {READER}")
    moving = Move(tailrace, source, target)
    moving.target_url = target.server.url(user="root", password=None)
    yield moving
    tailrace.close()
    source.drop()
    target.drop()
    target.server.sql("DROP DATABASE IF EXISTS tailrace")
