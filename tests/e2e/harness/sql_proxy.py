"""A proxy that knows MySQL's packets. Its clients need ssl-mode=DISABLED."""

import contextlib

from harness.proxy import Proxy

_COM_QUERY = b"\x03"


def send_packet(connection, number, payload):
    connection.sendall(len(payload).to_bytes(3, "little") + bytes([number]) + payload)


def read_packet(connection):
    """Its number and its payload. Raises EOFError."""
    header = _read(connection, 4)
    return header[3], _read(connection, int.from_bytes(header[:3], "little"))


def _read(connection, size):
    data = b""
    while len(data) < size:
        if not (more := connection.recv(size - len(data))):
            raise EOFError
        data += more
    return data


class SqlProxy(Proxy):
    """`queries` has the text of each round trip, and `rewrite` gives what the server gets for it.

    With `version`, that is what the greeting says.
    """

    def __init__(self, target_port, *, version=None, rewrite=lambda query: query):
        self.queries = []
        self.rewrite = rewrite
        self._version = version
        super().__init__(target_port)

    def _forward_requests(self, link):
        with contextlib.suppress(OSError, EOFError):
            while True:
                number, payload = read_packet(link.client)
                if number == 0 and payload.startswith(_COM_QUERY):
                    self.queries.append(query := payload[1:].decode("latin1"))
                    payload = _COM_QUERY + self.rewrite(query).encode("latin1")
                send_packet(link.server, number, payload)
        link.cut()

    def _forward_replies(self, link):
        if self._version:
            with contextlib.suppress(OSError, EOFError):
                _, greeting = read_packet(link.server)
                rest = greeting[greeting.index(b"\0") :]
                send_packet(link.client, 0, greeting[:1] + self._version.encode() + rest)
        super()._forward_replies(link)
