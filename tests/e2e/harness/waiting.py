"""Waiting for conditions, so that no test depends on how fast the machine is."""

import contextlib
import os
import random
import socket
import time

# Below the kernel's own range, and dealt out among pytest's workers, so that nothing else takes a
# port before its server binds it, or while that restarts.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = range(11_000 + _WORKER, 32_768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_unused_ports = random.SystemRandom().sample(_PORTS, len(_PORTS))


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
    while True:
        port = _unused_ports.pop()
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
