"""Peers on loopback that record what a MySQL client sends."""

import contextlib
import socketserver
import ssl
import struct
import threading

from harness import Proxy
from harness.sql_proxy import read_packet, send_packet

CLIENT_SSL = 1 << 11
CLIENT_PLUGIN_AUTH = 1 << 19
_PROTOCOL_41_AND_SECURE_CONNECTION = 1 | 1 << 9 | 1 << 15
_SCRAMBLE = b"abcdefghijklmnopqrst\0"


class Wiretap(Proxy):
    """`sent` has all that clients have sent."""

    def __init__(self, target_port):
        self.sent = bytearray()
        super().__init__(target_port)

    def _forward_requests(self, link):
        with contextlib.suppress(OSError):
            while data := link.client.recv(1 << 16):
                self.sent += data
                link.server.sendall(data)
        link.cut()


class AskingServer(socketserver.TCPServer):
    """Asks for a login with `plugin`, and refuses it. `sent` has what came, decrypted."""

    def __init__(self, plugin, *, certificate=None, flags=CLIENT_PLUGIN_AUTH):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.sent = bytearray()
        self._plugin = plugin.encode() + b"\0"
        self._certificate = certificate
        self._flags = (
            _PROTOCOL_41_AND_SECURE_CONNECTION | flags | (CLIENT_SSL if certificate else 0)
        )
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _):
        with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as stack:
            low, high = self._flags & 0xFFFF, self._flags >> 16
            flags = struct.pack("<HBHHB10x", low, 45, 2, high, len(_SCRAMBLE))
            start = b"\x0a8.4.0\0\1\0\0\0" + _SCRAMBLE[:8] + b"\0"
            send_packet(request, 0, start + flags + _SCRAMBLE[8:] + self._plugin)
            number = self._receive(request)
            if self._certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*self._certificate)
                request = stack.enter_context(context.wrap_socket(request, server_side=True))
                number = self._receive(request)
            prompt = b"\x05Password: " if self._plugin == b"dialog\0" else _SCRAMBLE
            send_packet(request, number + 1, b"\xfe" + self._plugin + prompt)
            send_packet(request, self._receive(request) + 1, b"\xff\x15\x04#28000Access denied")

    def _receive(self, connection):
        """Returns the packet's number."""
        number, payload = read_packet(connection)
        self.sent += payload
        return number
