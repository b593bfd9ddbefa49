"""HTTP streams: many clients that keep up, and one that catches up."""

import contextlib
import resource
import select
import shutil
import socket
import threading
import time
from dataclasses import dataclass
from statistics import quantiles

from harness import Serving, Tailrace
from measure import Sample
from serving import PATIENCE_SECONDS, cpu_seconds, running_server, status_bytes, write_steadily
from source import BenchError, Source, Workload

CHANGES_PER_SECOND = 200
RECORD_END = b'.orders"}\n'
LAST_BYTES = 2000  # More than a record and the framing after it.


@dataclass(frozen=True)
class FanOut:
    rate: float
    p50: float
    p99: float
    peak_bytes: int
    cores: float


def _request(serving: Serving, query: str) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", serving.port), PATIENCE_SECONDS)
    client.sendall(f"GET /?tables=orders&{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return client


class _Client:
    """Notes when each record arrives."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.times: list[float] = []
        self._carried = b""

    def receive(self) -> int:
        data = self.connection.recv(1 << 16)
        if not data:
            raise BenchError("a stream ended")
        data = self._carried + data
        self._carried = data[1 - len(RECORD_END) :]
        count = data.count(RECORD_END)
        self.times += [time.perf_counter()] * count
        return count


def measure_fan_out(source: Source, client_count: int, changes: int) -> FanOut:
    """Every client gets every change, each a transaction of its own, as SSE."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with running_server(source) as serving, contextlib.ExitStack() as stack:
        poller = stack.enter_context(select.epoll())
        connections = [
            stack.enter_context(_request(serving, "since=now")) for _ in range(client_count)
        ]
        clients = {each.fileno(): _Client(each) for each in connections}
        for descriptor, client in clients.items():
            if not client.connection.recv(1 << 16).startswith(b"HTTP/1.1 200"):
                raise BenchError("a stream was refused")
            client.connection.setblocking(False)
            poller.register(descriptor, select.EPOLLIN)

        def read(records_each: int) -> None:
            due = records_each * client_count
            while due > 0:
                if not (ready := poller.poll(PATIENCE_SECONDS)):
                    raise BenchError(f"{due} records never came")
                due -= sum(clients[descriptor].receive() for descriptor, _ in ready)

        # Row 0 is not timed: with it, each client learns the table.
        write_steadily(source, 0, 1, 1)
        read(1)
        sent: list[float] = []
        writer = threading.Thread(
            target=lambda: sent.extend(
                write_steadily(source, 1, changes, 1, rate=CHANGES_PER_SECOND)
            )
        )
        cpu_before = cpu_seconds(serving)
        writer.start()
        read(changes)
        writer.join()
        seconds = sent[-1] - sent[0]
        cores = (cpu_seconds(serving) - cpu_before) / seconds
        peak = status_bytes(serving, "VmHWM")

    delays = [
        arrived - began
        for client in clients.values()
        for began, arrived in zip(sent, client.times[1:], strict=True)
    ]
    percentiles = quantiles(delays, n=100)
    return FanOut((changes - 1) / seconds, percentiles[49], percentiles[98], peak, cores)


class CatchUp:
    """A server that one client at a time reads a whole workload from."""

    def __init__(self, source: Source, workload: Workload, stack: contextlib.ExitStack) -> None:
        folder = source.server.folder / "catch-up"
        folder.mkdir()
        stack.callback(shutil.rmtree, folder)
        program = stack.enter_context(contextlib.closing(Tailrace(folder)))
        url = source.server.url(workload.name, ssl_mode="DISABLED")
        self._serving = Serving(program, "serve", [url])
        self._workload = workload
        self._counted: dict[str, tuple[bytes, int]] = {}

    def _count(self, query: str, records: int) -> tuple[bytes, int]:
        """The last record, and the bytes up to it."""
        seen, size, recent = 0, 0, b""
        with _request(self._serving, query) as client:
            while seen < records and (data := client.recv(1 << 20)):
                seen += (recent[1 - len(RECORD_END) :] + data).count(RECORD_END)
                size += len(data)
                recent = (recent + data)[-LAST_BYTES:]
        if seen != records:
            raise BenchError(f"the stream delivered {seen}, not {records}")
        return recent[recent.rindex(b'{"domain"') : recent.rindex(RECORD_END)], size

    def run(self, parameters: str, records: int) -> Sample:
        """The first run with these parameters counts the records, and later ones their bytes."""
        query = f"since={self._workload.since}&{parameters}"
        if query not in self._counted:
            self._counted[query] = self._count(query, records)
        last_record, counted_size = self._counted[query]
        block, size, recent = bytearray(1 << 20), 0, b""
        cpu_before, start = cpu_seconds(self._serving), time.perf_counter()
        with _request(self._serving, query) as client:
            while last_record not in recent and (got := client.recv_into(block)):
                size += got
                recent = recent[-LAST_BYTES:] + block[max(0, got - LAST_BYTES) : got]
        seconds = time.perf_counter() - start
        # The framing differs a little from run to run.
        if size < 0.999 * counted_size:
            raise BenchError(f"the stream had {size} bytes, and {counted_size} when counted")
        return Sample(seconds, cpu_seconds(self._serving) - cpu_before, 0, size)
