"""Iceberg's reference REST catalog on loopback, and a proxy that spoils commits to it."""

import contextlib
import json
import re
import tempfile
import urllib.request
from pathlib import Path

from harness.daemon import Daemon
from harness.http_proxy import Answer, HttpProxy
from harness.kafka import QUICK_JVM, java
from harness.waiting import free_port, wait_until

LAUNCHER = Path(__file__).with_name("RestCatalog.java")


class RestCatalog(Daemon):
    """Use it in a `with` block. Its tables are under `warehouse`, and survive restarts."""

    def __init__(self):
        java(["iceberg-catalog"], LAUNCHER)  # Leaves the test out before there is a folder.
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-catalog-"))
        self.warehouse = self.folder / "warehouse"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        # SQLite's driver unpacks a library, which a killed process leaves behind.
        options = (*QUICK_JVM, f"-Djava.io.tmpdir={self.folder}")
        command = java(["iceberg-catalog"], LAUNCHER, str(self.port), self.folder, options=options)
        self._launch(command)
        wait_until(self._answers, "the catalog to start", timeout=180)
        return self

    def restart(self):
        self.kill()
        self.start()

    def ask(self, method, path, body=None):
        """`path` follows /v1. A refusal raises urllib's HTTPError."""
        request = urllib.request.Request(
            f"{self.url}/v1{path}",
            body and json.dumps(body).encode(),
            {"Content-Type": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request) as answer:
            return json.loads(answer.read() or "null")

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"the catalog did not start:\n{(self.folder / 'log').read_text()}")
        with contextlib.suppress(OSError):
            return self.ask("GET", "/namespaces") is not None
        return False


def catalog_error(status, kind="ServiceFailureException"):
    body = json.dumps({"error": {"message": "a test", "type": kind, "code": status}})
    return Answer(status, body.encode(), {"Content-Type": "application/json"})


def adds_snapshot(request):
    is_commit = request.method == "POST" and re.search(r"/tables/[^/]+$", request.target)
    return bool(is_commit) and b'"add-snapshot"' in request.body


class CatalogProxy(HttpProxy):
    """Stands before the catalog at `port`. Each fault replaces the one before.

    An `answer` is an Answer, or None to cut the connection.
    """

    def __init__(self, port, **tls):
        super().__init__(port, **tls)
        self.spoiled = []  # The requests that a fault has met.
        self._held = []

    def heal(self):
        self.intercept = lambda request, forward: forward()

    def refuse(self, answer=None):
        """Passes nothing on, until healed."""

        def intercept(request, forward):
            self.spoiled.append(request)
            return answer

        self.intercept = intercept

    def lose_answer(self, answer=None):
        """The next new snapshot is committed, but its writer gets `answer`."""
        self._spoil_commit(lambda forward: forward(), answer)

    def hold_commit(self, answer=None):
        """The next new snapshot waits for deliver(), while its writer gets `answer`."""
        self._spoil_commit(self._held.append, answer)

    def deliver(self):
        """Passes the held commits on, and returns the catalog's statuses."""
        return [self._held.pop(0)().status for _ in range(len(self._held))]

    def _spoil_commit(self, handle, answer):
        def intercept(request, forward):
            if not adds_snapshot(request):
                return forward()
            self.heal()
            handle(forward)
            self.spoiled.append(request)
            return answer

        self.intercept = intercept
