"""A running `tailrace serve`, and a client for it."""

import contextlib
import dataclasses
import http.client
import json
import re
import ssl
from urllib.parse import urlsplit

from harness.server import PASSWORD

TIMEOUT_SECONDS = 60


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    def refusal(self, status=None):
        """The error and its fix, as one text."""
        assert self.status == status if status else 400 <= self.status < 500, self
        return f"{self.json['error']}\n{self.json['fix']}"


class Serving:
    """Listens on a free port. `authority` is the certificate to trust, under TLS."""

    def __init__(
        self,
        tailrace,
        name,
        arguments,
        env=None,
        authority=None,
        store=None,
        io_dir=None,
        **popen_options,
    ):
        self.store = store or tailrace.folder / f"{name}.db"
        self.io_dir = io_dir or tailrace.folder / f"{name}-files"
        self.token = (env or {}).get("TAILRACE_TOKEN")
        self.port = 0
        self._tailrace = tailrace
        self._arguments = [*arguments, "--store", self.store, "--external-io-dir", self.io_dir]
        self._env = env or {}
        self._popen_options = popen_options
        self._authority = authority
        self.start()

    def start(self, **more_env):
        self.launch(more_env)
        self.await_listening()

    def launch(self, more_env, **popen_options):
        """Does not wait for it to listen."""
        self.process = self._tailrace.start(
            *("serve", *self._arguments, "--listen", f"127.0.0.1:{self.port}"),
            env=self._env | more_env,
            **self._popen_options | popen_options,
        )
        return self.process

    def await_listening(self):
        self.url = listening_url(self.process)
        self.port = urlsplit(self.url).port

    def restart(self, kill=False):
        """With the same store and port."""
        if kill:
            self.process.kill()
        else:
            self.process.stop()
        self.start()

    def connect(self):
        if not self._authority:
            return http.client.HTTPConnection("127.0.0.1", self.port, TIMEOUT_SECONDS)
        context = ssl.create_default_context(cafile=self._authority)
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=TIMEOUT_SECONDS, context=context
        )

    @contextlib.contextmanager
    def open(self, method, path, body=None, headers=None):
        """Gives the response with its body unread. A dict goes as JSON; a header None is unsent."""
        token = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers = {name: value for name, value in (token | (headers or {})).items() if value}
        with contextlib.closing(self.connect()) as connection:
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            with connection.getresponse() as response:
                yield response

    def request(self, method, path, body=None, headers=None):
        with self.open(method, path, body, headers) as response:
            reply = Reply(response.status, response.headers, response.read())
        assert PASSWORD.encode() not in reply.body
        return reply

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.status == 200, reply
        return reply

    def result(self, text, **members):
        """The whole answer: columns, rows, tag and notices."""
        reply = self.request("POST", "/api/v1/sql", {"sql": text, **members})
        assert reply.status == 200, reply
        return reply.json

    def sql(self, text, **members):
        result = self.result(text, **members)
        return [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]

    def refusal(self, text, **members):
        return self.request("POST", "/api/v1/sql", {"sql": text, **members}).refusal()

    @contextlib.contextmanager
    def stream(self, text, **members):
        """Runs a changefeed without a sink, and gives its lines after the first, parsed."""
        with self.open("POST", "/api/v1/sql", {"sql": text, **members}) as response:
            assert response.status == 200, response.read()
            lines = (json.loads(line) for line in response if line.strip())
            assert next(lines) == {"columns": ["table", "key", "value"]}
            yield lines

    def create(self, statement, **members):
        return self.sql(statement, **members)[0]["job_id"]

    def jobs(self):
        return self.get("/api/v1/jobs").json["jobs"]

    def job(self, job_id):
        return next(job for job in self.jobs() if job["id"] == job_id)

    def wait_for_job(self, job_id, condition, what="the condition"):
        """Returns the job's entry once `condition(entry)` holds."""

        def met():
            job = self.job(job_id)
            return job if condition(job) else None

        return self.process.wait_for(met, f"{what} of job {job_id}")

    def wait_for_status(self, job_id, status):
        return self.wait_for_job(job_id, lambda job: job["status"] == status, f"status {status}")


def listening_url(process):
    pattern = re.compile(r'listening on (https?://[^\s"]+)[\n"]')
    return process.wait_for(lambda: pattern.search(process.stderr), "it listens")[1]
