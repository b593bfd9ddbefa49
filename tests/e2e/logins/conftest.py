import pytest

from harness.identity import Identity
from harness.process import PROGRAM


@pytest.fixture
def identity():
    with Identity() as running:
        yield running


@pytest.fixture
def logins(tailrace):
    """logins(*words, env=..., expect=0): a run of logins.cpp."""
    return lambda *words, **how: tailrace.run(*words, executable=PROGRAM.with_name("logins"), **how)
