"""The harness's own promise: a program under test reaches no host but loopback."""

import socket

import pytest

from harness import Tailrace
from harness.network import Network

OWN_ADDRESS = "192.0.2.7"


def test_a_connection_beyond_loopback_is_stopped_and_fails_the_test(tmp_path):
    with Network() as network:
        if not network.can_cut:
            pytest.skip("needs a network namespace, in which the address is the test's own")
        network.add_address(OWN_ADDRESS)
        with socket.create_server((OWN_ADDRESS, 0)) as listener:
            tailrace = Tailrace(tmp_path)
            tailrace.run("check", f"mysql://me@{OWN_ADDRESS}:{listener.getsockname()[1]}", expect=1)
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    with pytest.raises(AssertionError, match=f"tried to reach {OWN_ADDRESS}"):
        tailrace.close()
