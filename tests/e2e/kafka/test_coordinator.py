"""Commands that ask for a group's offsets, of a broker that is not its coordinator yet."""

import contextlib
import socket
import socketserver
import struct
import threading

import pytest

from kafka.stopped import Stopped

pytestmark = pytest.mark.xdist_group("kafka")

OFFSET_COMMIT, OFFSET_FETCH = 8, 9
COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR = 14, 15, 16


class UnreadyBroker(socketserver.ThreadingTCPServer):
    """A proxy that a client takes for the broker. For each of `errors[api]`, one connection gets
    that error whenever it makes such a request, as from a coordinator that has moved."""

    daemon_threads = True
    topic = b""  # The one whose offset is committed.

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.real_port = cluster.port
        self.port = self.server_address[1]
        self.brokers = f"127.0.0.1:{self.port}"
        self.errors = {OFFSET_FETCH: [], OFFSET_COMMIT: []}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        super().__exit__(*failure)


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        proxy, errors = self.server, {}
        real, own = (b"127.0.0.1" + port.to_bytes(4) for port in (proxy.real_port, proxy.port))
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", proxy.real_port)) as broker,
            broker.makefile("rb") as replies,
        ):
            while request := _frame(self.rfile):
                api, version = struct.unpack_from(">HH", request)
                if api not in errors and proxy.errors.get(api):
                    errors[api] = proxy.errors[api].pop()
                if api in errors:
                    reply = _refusal(api, version, request[4:8], errors[api], proxy.topic)
                else:
                    broker.sendall(len(request).to_bytes(4) + request)
                    reply = _frame(replies).replace(real, own)
                self.wfile.write(len(reply).to_bytes(4) + reply)


def _frame(stream):
    return stream.read(int.from_bytes(stream.read(4)))


def _refusal(api, version, correlation_id, error, topic):
    assert version == 7, "the layouts below are those of version 7"
    if api == OFFSET_FETCH:  # No tags, no throttling, no topics, the error, no tags.
        return correlation_id + struct.pack(">BIBHB", 0, 0, 1, error, 0)
    # No throttling, and one topic with one partition.
    return correlation_id + struct.pack(
        f">IIH{len(topic)}sIIH", 0, 1, len(topic), topic, 1, 0, error
    )


def test_the_mirror_commands_ask_again(mirror):
    topic = mirror.topic(9)
    mirror.commit(topic, 4)
    mirror.target.create_topic(topic)
    mirror.copy(topic, range(4))
    with UnreadyBroker(mirror.source) as source, UnreadyBroker(mirror.target) as target:
        mirror.brokers = {"--source": source.brokers, "--target": target.brokers}
        for broker in (source, target):
            broker.errors[OFFSET_FETCH] = [COORDINATOR_NOT_AVAILABLE, NOT_COORDINATOR]
        mirror.run("migrate")
        assert mirror.stored() == [(mirror.key(topic), b'{"offset":3}')]
        assert not source.errors[OFFSET_FETCH] + target.errors[OFFSET_FETCH]

        mirror.copy(topic, range(4, 9))
        mirror.store(topic, 8)
        source.errors[OFFSET_FETCH] = [COORDINATOR_LOAD_IN_PROGRESS, NOT_COORDINATOR]
        mirror.run("verify")
        assert not source.errors[OFFSET_FETCH]

        source.errors = {OFFSET_FETCH: [NOT_COORDINATOR], OFFSET_COMMIT: [NOT_COORDINATOR]}
        source.topic = topic.encode()
        mirror.run("rollback")
        assert mirror.committed() == {(topic, 0): 9}
        assert not any(source.errors.values())


@pytest.mark.servers("mariadb")
def test_adopt_asks_again(tailrace, db, kafka, name, tmp_path):
    stopped = Stopped(tailrace, db, kafka, name, tmp_path)
    stopped.has_stored()
    with UnreadyBroker(kafka) as broker:
        stopped.worker.settings["bootstrap.servers"] = broker.brokers
        broker.errors[OFFSET_FETCH] = [NOT_COORDINATOR]
        assert "CREATE CHANGEFEED" in stopped.adopt().stdout
        assert not broker.errors[OFFSET_FETCH]
