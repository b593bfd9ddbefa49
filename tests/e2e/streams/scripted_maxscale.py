"""Stands in for MaxScale, which cannot be installed, with the quirks that its source shows."""

import contextlib
import json
import re
import socket
import threading

from harness import PASSWORD
from streams.clients import CDC_USER, FIXED, login_of


def schema_line(table, *fields, version=1):
    database, _, name = table.partition(".")
    head = [{"name": field, "type": "int"} for field in FIXED[:-1]]
    symbols = ["insert", "update_before", "update_after", "delete"]
    kinds = {"type": "enum", "name": "EVENT_TYPES", "symbols": symbols}
    own = [
        {"name": field, "type": ["null", avro], "real_type": real, "length": -1, "unsigned": False}
        for field, avro, real in fields
    ]
    schema = {"namespace": "MaxScaleChangeDataSchema.avro", "type": "record"}
    schema |= {"name": "ChangeRecord", "table": name, "database": database, "version": version}
    schema |= {"gtid": "0-3000-1", "fields": [*head, {"name": "event_type", "type": kinds}, *own]}
    return json.dumps(schema, separators=(",", ":")).encode() + b"\n"


def record_line(sequence, event_number=1, event_type="insert", **values):
    fixed = [0, 3000, sequence, event_number, 1480373261, event_type]
    return json.dumps(dict(zip(FIXED, fixed, strict=True)) | values).encode() + b"\n"


class ScriptedMaxscale:
    """Replies as 23.08 does, with a second newline. `requests` has every REQUEST-DATA."""

    def __init__(self):
        self.requests = []
        self.registrations = []
        self.is_refusing = False
        self._history = {}
        self._readers = {}
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"maxscale://{CDC_USER}:{PASSWORD}@127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    @property
    def reader_count(self):
        return len(self._readers)

    def create(self, table):
        self._history[table] = [schema_line(table, ("id", "long", "bigint"))]

    def add(self, table, *lines):
        """A later reader gets them too."""
        with self._lock:
            self._history.setdefault(table, []).extend(lines)
            self.send(table, b"".join(lines))

    def send(self, table, data):
        for reader in [reader for reader, its in list(self._readers.items()) if its == table]:
            with contextlib.suppress(OSError):
                reader.sendall(data)

    def cut(self, table=None):
        for reader, its in list(self._readers.items()):
            if table in (None, its):
                with contextlib.suppress(OSError):
                    reader.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):  # The listener was closed.
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError):
            if self.is_refusing:
                return
            if client.recv(1024) != login_of(CDC_USER, PASSWORD):
                client.sendall(b"ERROR: Authentication failed\n\n")
                return
            client.sendall(b"OK\n\n")
            self.registrations.append(client.recv(1024).decode())
            client.sendall(b"OK\n")
            try:
                while message := client.recv(1024).decode():
                    self._request_data(client, message)
            finally:
                self._readers.pop(client, None)

    def _request_data(self, client, message):
        self.requests.append(message)
        pattern = r"REQUEST-DATA (\w+\.\w+)(?:\.\d{6})?(?: 0-3000-(\d+))?"
        table, first = re.fullmatch(pattern, message).groups()
        with self._lock:
            if table not in self._history:
                client.sendall(f"ERR NO-FILE File '{table}.000001.avro' not found.\n".encode())
                return
            self._readers[client] = table

            def is_wanted(line):
                sequence = re.search(rb'"sequence": (\d+)', line)
                return not sequence or int(sequence[1]) >= int(first or 0)

            client.sendall(b"".join(filter(is_wanted, self._history[table])))
