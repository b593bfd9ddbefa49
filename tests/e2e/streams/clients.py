"""Clients of the two kinds of stream."""

import dataclasses
import decimal
import hashlib
import http.client
import json
import socket
from urllib.parse import urlencode

from harness import PASSWORD
from harness.serving import TIMEOUT_SECONDS

FIXED = ["domain", "server_id", "sequence", "event_number", "timestamp", "event_type"]
CDC_USER = "consumer"


def parse(text):
    return json.loads(text, parse_float=decimal.Decimal)


def columns(record):
    return {name: value for name, value in record.items() if name not in [*FIXED, "table"]}


def gtid_of(record):
    return f"{record['domain']}-{record['server_id']}-{record['sequence']}"


def path_of(tables, **parameters):
    return "/?" + urlencode({"tables": tables, **parameters}, safe=",*")


@dataclasses.dataclass
class Event:
    id: str | None
    name: str | None
    text: str

    @property
    def data(self):
        return parse(self.text)


class HttpStream:
    """Has the response's headers once it is made."""

    def __init__(self, port, tables, headers=None, method="GET", **parameters):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, TIMEOUT_SECONDS)
        self.connection.request(method, path_of(tables, **parameters), headers=headers or {})
        self.response = self.connection.getresponse()
        self.status, self.headers = self.response.status, self.response.headers
        self.last_id = None
        self.comments = []

    def close(self):
        self.response.close()
        self.connection.close()

    def refusal(self, status):
        body = self.response.read().decode()
        assert self.status == status, body
        assert PASSWORD not in body
        return "\n".join(json.loads(body).values())

    def line(self):
        assert self.status == 200, self.response.read()
        line = self.response.readline().decode()
        assert line.endswith("\n"), f"the stream has ended with {line!r}"
        return line[:-1]

    def block(self):
        """The fields of the next SSE block, which may have no data."""
        fields = {}
        while line := self.line():
            name, _, value = line.partition(":")
            if name:
                assert name not in fields or name == "retry"
                fields[name] = value.removeprefix(" ")
            else:
                self.comments.append(value)
        self.last_id = fields.get("id", self.last_id)
        return fields

    def event(self):
        while "data" not in (fields := self.block()):
            pass
        return Event(fields.get("id"), fields.get("event"), fields["data"])

    def events(self, count):
        return [self.event() for _ in range(count)]

    def records(self, count):
        if self.headers.get_content_type() == "text/event-stream":
            return [event.data for event in self.events(count)]
        return [parse(self.line()) for _ in range(count)]


def login_of(user, password):
    return (user.encode() + b":" + hashlib.sha1(password.encode()).digest()).hex().encode()


class CdcClient:
    """As the published clients do, it takes one read for a whole reply."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, message):
        self.socket.sendall(message.encode() if isinstance(message, str) else message)
        return self

    def ask(self, message):
        return self.send(message).socket.recv(1024)

    def log_in(self, user=CDC_USER, password=PASSWORD):
        assert self.ask(login_of(user, password)) == b"OK\n"
        return self

    def register(self, kind="JSON"):
        assert self.log_in().ask(f"REGISTER UUID=XXX-YYY_YYY, TYPE={kind}") == b"OK\n"
        return self

    def request(self, what, kind="JSON"):
        return self.register(kind).send(f"REQUEST-DATA {what}")

    def line(self):
        return self.file.readline().decode()

    def objects(self, count):
        return [parse(self.line()) for _ in range(count)]

    def is_closed(self):
        return self.file.read() == b""
