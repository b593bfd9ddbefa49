import pytest

from cluster.nodes import Nodes


@pytest.fixture
def nodes(tailrace, etcd, key_prefix, dogs):
    """None has been started yet."""
    return Nodes(tailrace, etcd.url(key_prefix), dogs.url())
