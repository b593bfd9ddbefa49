import itertools

import pytest

from cluster.nodes import Nodes
from harness.etcd import Etcd

_prefixes = itertools.count()


@pytest.fixture(scope="session")
def etcd():
    with Etcd() as running:
        yield running


@pytest.fixture
def key_prefix():
    return f"test{next(_prefixes)}"


@pytest.fixture
def nodes(tailrace, etcd, key_prefix, dogs):
    """None has been started yet."""
    return Nodes(tailrace, etcd.url(key_prefix), dogs.url())
