"""An HTTP proxy on loopback that records requests and spoils the ones that a test chooses."""

import contextlib
import dataclasses
import http.client
import http.server
import socket
import ssl
import threading
from collections.abc import Mapping


@dataclasses.dataclass
class Request:
    method: str
    target: str  # The path and the query, as sent.
    headers: Mapping[str, str]
    body: bytes
    client_port: int
    connection: socket.socket


@dataclasses.dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict = dataclasses.field(default_factory=dict)


def s3_error(status, code):
    return Answer(status, f"<Error><Code>{code}</Code><Message>a test</Message></Error>".encode())


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128  # A feed opens many connections at once.


class HttpProxy:
    """Forwards to `port`. Use it in a `with` block.

    Each request goes to `intercept(request, forward)`, which returns an Answer, or None to cut
    the connection. `forward()` asks the real server, and returns its Answer.
    """

    def __init__(self, port, certificate=None, key=None, client_authority=None):
        self.requests = []
        self.intercept = lambda request, forward: forward()
        self._target_port = port
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.port = self._server.server_port
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            if client_authority:
                context.load_verify_locations(client_authority)
                context.verify_mode = ssl.CERT_REQUIRED
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        return self.intercept(request, lambda: self._forward(request))

    def _forward(self, request):
        connection = http.client.HTTPConnection("127.0.0.1", self._target_port)
        with contextlib.closing(connection):
            connection.request(request.method, request.target, request.body, dict(request.headers))
            response = connection.getresponse()
            framing = ("content-length", "transfer-encoding", "connection")
            headers = {k: v for k, v in response.getheaders() if k.lower() not in framing}
            return Answer(response.status, response.read(), headers)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Tests kill the client, and the server behind.
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        port = self.client_address[1]
        request = Request(self.command, self.path, self.headers, body, port, self.connection)
        answer = self.server.proxy.answer(request)
        if answer is None:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        for name, value in (answer.headers | {"Content-Length": len(answer.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay
