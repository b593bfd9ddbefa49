"""A stand-in for RDS's IAM login, in front of a real server."""

import contextlib
import datetime
import select
import socket
import socketserver
import ssl
import struct
import threading
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import botocore.session

from harness.sql_proxy import read_packet, send_packet

REGION = "eu-west-1"
_CLIENT_SSL = 1 << 11
_DENIED = b"\xff\x15\x04#28000Access denied"


def _parts(token):
    url = urlsplit("//" + token)
    return url.netloc, url.path, dict(parse_qsl(url.query))


class Rds(socketserver.ThreadingTCPServer):
    """Takes only the tokens that botocore would make for `endpoint` with `identity`'s valid keys.

    The user must have an account with no password on `server`. `signers` has the Keys of each login
    that passed, and `tokens` all that it was given.
    """

    daemon_threads = True

    def __init__(self, server, identity, certificate):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.endpoint = ("127.0.0.1", self.port)
        self.signers = []
        self.tokens = []
        self._target = ("127.0.0.1", server.port)
        self._identity = identity
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*certificate)
        self._botocore = botocore.session.Session().create_client(
            "rds", REGION, aws_access_key_id="unused", aws_secret_access_key="unused"
        )
        self._lock = threading.Lock()
        self._behind = set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.cut()

    def cut(self):
        for connection in list(self._behind):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def finish_request(self, request, _):
        with contextlib.suppress(OSError, EOFError), socket.create_connection(self._target) as real:
            for end in (request, real):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._behind.add(real)
            greeting = bytearray(read_packet(real)[1])
            greeting[greeting.index(0) + 15] |= _CLIENT_SSL >> 8
            send_packet(request, 0, greeting)
            read_packet(request)
            with self._tls.wrap_socket(request, server_side=True) as client:
                if self._log_in(client, real):
                    _relay(client, real)

    def _log_in(self, client, real):
        number, hello = read_packet(client)
        user = hello[32 : hello.index(0, 32)]
        send_packet(client, number + 1, b"\xfemysql_clear_password\0")
        number, token = read_packet(client)
        if not self._accepts(token.rstrip(b"\0").decode(), user.decode()):
            send_packet(client, number + 1, _DENIED)
            return False
        (flags,) = struct.unpack_from("<I", hello)
        send_packet(real, 1, struct.pack("<I", flags & ~_CLIENT_SSL) + hello[4:])
        while (answer := read_packet(real))[1][0] == 0xFE:  # It asks for the empty password.
            send_packet(real, answer[0] + 1, b"")
        send_packet(client, number + 1, answer[1])
        return True

    def _accepts(self, token, user):
        self.tokens.append(token)
        query = _parts(token)[2]
        keys = self._identity.keys.get(query.get("X-Amz-Credential", "").partition("/")[0])
        if not keys or keys.has_expired:
            return False
        signed_at = datetime.datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z")
        with self._lock, mock.patch("botocore.auth.get_current_datetime", lambda: signed_at):
            self._botocore._request_signer._credentials = keys.credentials
            expected = self._botocore.generate_db_auth_token(*self.endpoint, user)
        if _parts(token) != _parts(expected):
            return False
        self.signers.append(keys)
        return True


# On one thread, as a TLS socket may not be read and written at once.
def _relay(client, real):
    while True:
        ready = [client] if client.pending() else select.select([client, real], [], [])[0]
        for end in ready:
            if not (data := end.recv(1 << 16)):
                return
            (real if end is client else client).sendall(data)
