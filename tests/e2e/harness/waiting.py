"""Waiting for conditions, so that no test depends on how fast the machine is."""

import socket
import time


def wait_until(condition, what="the condition", timeout=60):
    """Returns the first true result of `condition()`. `what` may be a function, for late detail."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
