"""Signals, and an output that closes, stalls or fills up."""

import json
import os
import signal
import subprocess

import pytest

from harness import wait_until
from tail.reading import ids, insert


def start_into_pipe(tailrace, reader, t, mode="file"):
    since = reader.start[mode]
    return tailrace.start("tail", t.url(), "t", "--since", since, stdout=subprocess.PIPE)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_a_clean_stop_that_says_where(tailrace, reader, t, mode, how):
    tail = tailrace.follow(t.url(timeout="10m"), "t", "--coordinates", mode)
    insert(t, 1)
    tail.wait_for_messages(1)
    tail.stop(how)
    insert(t, 2)
    assert ids(reader.read(since=tail.stopped_at)) == [2]


def test_a_signal_inside_a_transaction_loses_and_repeats_nothing(tailrace, reader, t, mode):
    insert(t, *range(5000), size=2000)
    tail = start_into_pipe(tailrace, reader, t, mode)
    with tail.popen.stdout as pipe:
        lines = [pipe.readline()]
        tail.popen.send_signal(signal.SIGINT)
        lines += pipe.readlines()
    printed = [json.loads(line)["key"][0] for line in lines]
    assert len(printed) < 5000
    assert printed + ids(reader.read(since=tail.wait().stopped_at)) == list(range(5000))


@pytest.mark.parametrize("byte_count", [0, 150], ids=["greeting", "login"])
def test_a_signal_ends_a_wait_for_a_silent_server(tailrace, t, proxy_to, byte_count):
    proxy = proxy_to(t.server.port)
    proxy.hang_after(byte_count)
    tail = tailrace.start("tail", t.url(port=proxy.port, timeout="10m"))
    tail.wait_for(lambda: proxy.faults)
    tail.stop(signal.SIGINT)


def test_leaving_in_a_backlog_frees_the_server_of_the_dump(reader, t, mode):
    insert(t, 1)
    until = t.server.coordinate(mode)
    insert(t, *range(2, 22), size=1_000_000)
    others = t.server.dump_threads()
    # Only a run that empties its socket while the server waits for room can leave one behind.
    for _ in range(10):
        assert ids(reader.read(mode=mode, until=until)) == [1]
    wait_until(lambda: t.server.dump_threads() <= others, "the dumps to end", timeout=30)


def test_a_closed_pipe_ends_it_quietly(tailrace, reader, t):
    insert(t, *range(1000), size=2000)
    tail = start_into_pipe(tailrace, reader, t)
    with tail.popen.stdout as pipe:
        assert json.loads(pipe.readline())["key"] == [0]
    assert "error" not in tail.wait().stderr
    assert not tail.warnings


def test_a_closed_pipe_ends_it_on_a_quiet_server_too(tailrace, reader, t):
    insert(t, 1)
    tail = start_into_pipe(tailrace, reader, t)
    with tail.popen.stdout as pipe:
        assert json.loads(pipe.readline())["key"] == [1]
    assert "error" not in tail.wait(timeout=20).stderr


def test_a_full_disk_is_an_error(reader, t):
    insert(t, 1)
    with open("/dev/full", "wb") as full:
        tail = reader.read(stdout=full, expect=1)
    assert "No space left" in tail.stderr


def test_an_output_that_does_not_block(tailrace, reader, t):
    insert(t, *range(1000), size=2000)
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    bounds = ["--since", reader.start["file"], "--until", "now"]
    tail = tailrace.start("tail", t.url(), *bounds, stdout=write_end)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        assert [json.loads(line)["key"][0] for line in pipe] == list(range(1000))
    tail.wait()
