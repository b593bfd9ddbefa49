import pytest

from tail.reading import Reader, create_t


@pytest.fixture(params=["file", "gtid"])
def mode(request):
    return request.param


@pytest.fixture
def t(db):
    """`db`, with the empty table t (id, v)."""
    return create_t(db)


@pytest.fixture
def reader(tailrace, t):
    return Reader(tailrace, t)
