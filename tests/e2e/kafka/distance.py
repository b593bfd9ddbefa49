"""A broker that is far away."""

import collections
import contextlib
import queue
import threading
import time

from harness.proxy import Proxy

LOOK_UPS = {2: "ListOffsets", 3: "Metadata", 19: "CreateTopics", 32: "DescribeConfigs"}
_ADD_PARTITIONS, _END_TRANSACTION = 24, 26


class DistantBroker(Proxy):
    """Delays each request by `delay` seconds, and counts those that ask about topics.

    Each of them takes at most one round trip. `in_transaction` counts those that came while one was
    open.
    """

    def __init__(self, target_port):
        super().__init__(target_port)
        self.reset()

    def reset(self, delay=0):
        self.delay = delay
        self.look_ups = collections.Counter()
        self.in_transaction = collections.Counter()
        self._is_open = False

    def _forward_requests(self, link):
        on_the_way = queue.SimpleQueue()
        arriving = threading.Thread(target=self._arrive, args=[link, on_the_way], daemon=True)
        arriving.start()
        with contextlib.suppress(OSError), link.client.makefile("rb") as requests:
            while size := requests.read(4):
                request = requests.read(int.from_bytes(size))
                self._count(int.from_bytes(request[:2]))
                on_the_way.put((time.monotonic() + self.delay, size + request))
        on_the_way.put(None)
        arriving.join()
        link.cut()

    def _arrive(self, link, on_the_way):
        with contextlib.suppress(OSError):
            for due, request in iter(on_the_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                link.server.sendall(request)

    def _count(self, kind):
        if kind in (_ADD_PARTITIONS, _END_TRANSACTION):
            self._is_open = kind == _ADD_PARTITIONS
        elif kind in LOOK_UPS:
            self.look_ups[LOOK_UPS[kind]] += 1
            self.in_transaction[LOOK_UPS[kind]] += self._is_open
