"""Clients with equal requests share their decoding, and come and go at exact places."""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import wait_until
from streams.clients import HttpStream

CROWD = 8


def has_shared_stream(serving):
    for thread in Path(f"/proc/{serving.process.popen.pid}/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has ended.
            if (thread / "comm").read_text() == "shared-stream\n":
                return True
    return False


@pytest.mark.parametrize(("seed", "coordinates"), [(1, "file"), (2, "gtid")])
def test_clients_join_stall_and_leave_under_writes(db, serve, seed, coordinates):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, data LONGTEXT); CREATE TABLE other (id INT)")
    serving = serve(db.url())
    since = db.server.coordinate(coordinates)
    dice = random.Random(seed)
    sizes = [dice.choice([1, 1, 1, 1, 3, 40]) for _ in range(500)]
    total = sum(sizes)
    is_written = threading.Event()

    def read(number):
        own_dice = random.Random(f"{seed} {number}")
        stream, keys = HttpStream(serving.port, "t", since=since), []
        while len(keys) < total:
            keys.append(stream.event().data["id"])
            if number == 0 and len(keys) == 100:
                is_written.wait()  # Its socket fills up meanwhile.
            elif number % 2 and own_dice.random() < 0.002:
                stream.close()
                stream = HttpStream(serving.port, "t", {"Last-Event-ID": stream.last_id})
        stream.close()
        return keys

    with ThreadPoolExecutor(CROWD) as pool:
        readings = [pool.submit(read, number) for number in range(CROWD)]
        try:
            first = 0
            for size in sizes:
                rows = ",".join(f"({first + n}, REPEAT('x', 3000))" for n in range(size))
                db.sql(f"INSERT INTO t VALUES {rows}; INSERT INTO other VALUES (1)")
                first += size
        finally:
            is_written.set()
        for reading in readings:
            assert reading.result() == [*range(total)]


@pytest.mark.servers("mariadb")
def test_a_failure_reaches_every_client_after_the_rows_before_it(db, serving, get):
    streams = [get(serving, "t1") for _ in range(CROWD)]
    wait_until(lambda: has_shared_stream(serving), "the thread that they share")
    db.sql("INSERT t1 VALUES (1, 'a')")
    assert all(stream.event().data["id"] == 1 for stream in streams)
    db.sql(
        "SET binlog_row_image = MINIMAL; BEGIN; INSERT t1 VALUES (2, ''); DELETE FROM t1; COMMIT"
    )
    for stream in streams:
        row, failure = stream.events(2)
        assert (row.data["id"], failure.name) == (2, "failure")
    serving.process.stop()
