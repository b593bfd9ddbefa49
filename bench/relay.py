"""A TCP relay on loopback that delays what passes, as a distant server would."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator


def _carry(source: socket.socket, sink: socket.socket, delay: float) -> None:
    """Any amount may be on its way, so only the latency is that of a long line."""
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            while True:
                due, data = on_the_way.get()
                time.sleep(max(0, due - time.perf_counter()))
                if not data:
                    return sink.shutdown(socket.SHUT_WR)
                sink.sendall(data)

    delivery = threading.Thread(target=deliver, daemon=True)
    delivery.start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            on_the_way.put((time.perf_counter() + delay, data))
    on_the_way.put((time.perf_counter() + delay, b""))
    delivery.join()


def _link(client: socket.socket, port: int, delay: float) -> None:
    with client, socket.create_connection(("127.0.0.1", port)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_carry, args=(server, client, delay), daemon=True)
        replies.start()
        _carry(client, server, delay)
        replies.join()


@contextlib.contextmanager
def relay(port: int, round_trip: float, own_port: int = 0) -> Iterator[int]:
    """Gives a port that leads to `port`, and adds `round_trip` seconds to each exchange."""

    def accept() -> None:
        with contextlib.suppress(OSError):  # The listener was closed.
            while True:
                arguments = (listener.accept()[0], port, round_trip / 2)
                threading.Thread(target=_link, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", own_port)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
