"""A real schema registry on loopback: Apicurio's, which also speaks Confluent's protocol."""

import contextlib
import json
import shutil
import tempfile
import urllib.request
from pathlib import Path

from harness.daemon import Daemon
from harness.installs import CACHE, leave_out
from harness.kafka import QUICK_JVM
from harness.waiting import free_port, wait_until

PROGRAM = CACHE / "servers/registry/registry-1-runner.jar"


class Registry(Daemon):
    """Use it in a `with` block. Like Confluent's, it wants schemas to be BACKWARD compatible."""

    def __init__(self):
        if not (PROGRAM.exists() and shutil.which("java")):
            leave_out("the schema registry")
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-registry-"))
        self.port = free_port()
        self.url = self.url_at(self.port)

    @staticmethod
    def url_at(port, login=""):
        return f"http://{login}127.0.0.1:{port}/apis/ccompat/v6"

    def start(self):
        address = ["-Dquarkus.http.host=127.0.0.1", f"-D%prod.quarkus.http.port={self.port}"]
        self._launch(["java", *QUICK_JVM, "-XX:-UsePerfData", *address, "-jar", PROGRAM])
        wait_until(self._answers, "the schema registry to start", timeout=180)
        self.ask("PUT", "/config", {"compatibility": "BACKWARD"})
        return self

    def ask(self, method, path, body=None):
        request = urllib.request.Request(
            self.url + path,
            body and json.dumps(body).encode(),
            {"Content-Type": "application/vnd.schemaregistry.v1+json"},
            method=method,
        )
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    @contextlib.contextmanager
    def taking_any_schema(self):
        self.ask("PUT", "/config", {"compatibility": "NONE"})
        try:
            yield
        finally:
            self.ask("PUT", "/config", {"compatibility": "BACKWARD"})

    def schemas(self, subject):
        """Oldest first."""
        path = f"/subjects/{subject}/versions"
        return [json.loads(self.ask("GET", f"{path}/{n}")["schema"]) for n in self.ask("GET", path)]

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"the registry did not start:\n{(self.folder / 'log').read_text()}")
        with contextlib.suppress(OSError):
            return self.ask("GET", "/subjects") == []
        return False
