"""A TCP proxy on loopback that fails on request."""

import contextlib
import socket
import struct
import threading


class _Link:
    def __init__(self, client, server):
        self.client = client
        self.server = server
        self.is_hung = False

    def cut(self):
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Forwards `self.port` to `target_port`, which may be changed while it runs.

    Byte counts are of what the server sends, over all connections, from the time of the call.
    """

    def __init__(self, target_port):
        self.target_port = target_port
        self.connections = 0  # Accepted so far, refused ones too.
        self.faults = 0  # How many cut_after, cut_at, hang_after and corrupt faults have struck.
        self._is_refusing = False
        self._fault = None
        self._links = []
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self):
        """Ends the open connections."""
        for link in list(self._links):
            link.cut()

    def hang(self):
        """Leaves the open connections open but silent for good. New ones work."""
        for link in list(self._links):
            link.is_hung = True

    def refuse(self):
        """Ends the open connections, and each new one at once, until restore()."""
        self._is_refusing = True
        self.cut()

    def restore(self):
        self._is_refusing = False

    def cut_after(self, byte_count):
        """Ends the connection that carries the byte after the next `byte_count`. Strikes once."""
        self._arm_countdown(byte_count, _Link.cut)

    def cut_at(self, marker, then_refuse=False):
        """Ends a connection instead of passing on a piece that holds `marker`. Strikes once."""

        def fault(link, data):
            if marker not in data:
                return False
            self.refuse() if then_refuse else link.cut()
            return True

        self._fault = fault

    def hang_after(self, byte_count):
        self._arm_countdown(byte_count, lambda link: setattr(link, "is_hung", True))

    def corrupt(self, marker):
        """Flips a bit of the next `marker` that the server sends in one piece. Strikes once."""

        def fault(link, data):
            if marker not in data:
                return False
            link.client.sendall(data.replace(marker, bytes([marker[0] ^ 1]) + marker[1:], 1))
            return True

        self._fault = fault

    def _arm_countdown(self, byte_count, strike):
        def fault(link, data):
            nonlocal byte_count
            if len(data) <= byte_count:
                byte_count -= len(data)
                return False
            link.client.sendall(data[:byte_count])
            strike(link)
            return True

        self._fault = fault

    def _accept(self):
        with contextlib.suppress(OSError):  # The listener was closed.
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError):
            if self._is_refusing:
                return
            with socket.create_connection(("127.0.0.1", self.target_port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # Closing resets it, or a server that waits for room could wait for minutes.
                server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                link = _Link(client, server)
                self._links.append(link)
                replies = threading.Thread(target=self._forward_replies, args=[link], daemon=True)
                replies.start()
                self._forward_requests(link)
                replies.join()
                self._links.remove(link)

    def _forward_requests(self, link):
        with contextlib.suppress(OSError):
            while data := link.client.recv(1 << 16):
                if not link.is_hung:
                    link.server.sendall(data)
        link.cut()

    def _forward_replies(self, link):
        with contextlib.suppress(OSError):
            while data := link.server.recv(1 << 16):
                if not link.is_hung and not self._fault_strikes(link, data):
                    link.client.sendall(data)
        if not link.is_hung:
            link.cut()

    def _fault_strikes(self, link, data):
        with self._lock:
            if not (self._fault and self._fault(link, data)):
                return False
            self._fault = None
            self.faults += 1
            return True
