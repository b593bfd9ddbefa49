"""The listener, its TLS and its logs, and how the server starts and stops."""

import contextlib
import fcntl
import json
import signal
import socket
import ssl
import sys
import termios
from pathlib import Path

import pytest

from harness import wait_until
from serve import wire
from tail.certificates import Authority

pytestmark = pytest.mark.servers("mariadb")

WATCH = "CREATE CHANGEFEED FOR TABLE t"


@pytest.fixture
def table(db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, text LONGTEXT); INSERT INTO t VALUES (0, '')")
    return db


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "authority")


@pytest.fixture
def serve_tls(serve, authority):
    cert, key = authority.issue("server", address="127.0.0.1")
    flags = ["--tls-cert", cert, "--tls-key", key]
    return lambda source=None: serve(source, *flags, authority=authority.path)


def thread_count(serving):
    return len(list(Path(f"/proc/{serving.process.popen.pid}/task").iterdir()))


def unread_bytes(connection):
    return int.from_bytes(fcntl.ioctl(connection, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_paths_and_methods(serve):
    serving = serve()
    for path in ["/", "/ui"]:
        reply = serving.request("GET", path)
        assert (reply.status, reply.headers["Location"]) == (302, "/ui/")
    for path in ["/api", "/api/v1/jobs/x/history", "/ui/missing.js", "/ui/../metrics"]:
        serving.request("GET", path).refusal(404)
    for method, path, allowed in [
        ("GET", "/api/v1/sql", "POST"),
        ("OPTIONS", "/api/v1/sql", "POST"),
        ("DELETE", "/api/v1/jobs", "GET, HEAD"),
        ("POST", "/healthz", "GET, HEAD"),
    ]:
        reply = serving.request(method, path)
        assert (reply.status, reply.headers["Allow"]) == (405, allowed)


def test_head_has_the_length_and_no_body(serve):
    serving = serve()
    with wire.connect(serving) as connection:
        connection.sendall(wire.head("Connection: close", line="HEAD /ui/ HTTP/1.1"))
        head, body = wire.read_to_end(connection).split(b"\r\n\r\n")
    assert b"Content-Length: %d\r\n" % len(serving.get("/ui/").body) in head
    assert body == b""


def test_one_connection_takes_requests_of_every_framing(serve):
    chunks = b'7\r\n{"sql":\r\nc\r\n"SHOW JOBS"}\r\n0\r\n\r\n'
    with wire.connect(serve()) as connection:
        connection.sendall(
            wire.statement("SHOW JOBS")
            + wire.head("Transfer-Encoding: chunked")
            + chunks
            + wire.statement("nonsense")
            + b"GET /healthz HTTP/1.0\r\n\r\n"
        )
        replies = wire.read_to_end(connection).split(b"HTTP/1.1 ")[1:]
    assert [int(reply[:3]) for reply in replies] == [200, 200, 400, 200]


def test_a_body_is_asked_for_only_if_it_is_wanted(serve):
    serving = serve()
    body = b'{"sql": "SHOW JOBS"}'
    headers = ["Expect: 100-continue", f"Content-Length: {len(body)}"]
    with wire.connect(serving) as connection:
        connection.sendall(wire.head(*headers))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert wire.read_reply(connection).json["rows"] == []
        connection.sendall(wire.head(*headers, "Origin: http://a.example"))
        assert wire.read_to_end(connection).startswith(b"HTTP/1.1 403 ")


def test_a_port_in_use_is_explained(serve, tailrace):
    address = f"127.0.0.1:{serve().port}"
    run = tailrace.run("serve", "--listen", address, expect=1)
    run.assert_error(address, "the port is in use", fix="--listen")
    assert not (tailrace.folder / "tailrace.db").exists()


def test_json_logs_are_one_object_a_line(serve, tailrace):
    serving = serve(None, "--log-format", "json")
    flags = ["--listen", "127.0.0.1:0", "--store", serving.store, "--log-format", "json"]
    error = json.loads(tailrace.run("serve", *flags, expect=1).stderr)
    assert error["level"] == "error" and "is in use" in error["message"]
    lines = [json.loads(line) for line in serving.process.stop().stderr.splitlines()]
    assert [line["message"] for line in lines] == [f"listening on {serving.url}", "stopping"]


def test_tls_carries_statements_and_streams(serve_tls, table):
    serving = serve_tls(table.url())
    assert serving.url.startswith("https://")
    assert serving.sql("SHOW JOBS", padding="x" * 100_000) == []
    with serving.stream(WATCH) as lines:
        assert next(lines)["row"][1] == "[0]"
        table.sql("INSERT INTO t VALUES (1, REPEAT('x', 8000000))")
        assert json.loads(next(lines)["row"][2])["after"]["text"] == "x" * 8_000_000
        serving.process.stop()
        assert "stopping" in next(lines)["error"]


def test_a_tls_port_outlives_clients_that_get_it_wrong(serve_tls):
    serving = serve_tls()
    assert "https://" in wire.ask(serving, wire.statement("SHOW JOBS")).refusal(400)
    with wire.connect(serving) as connection, pytest.raises(ssl.SSLCertVerificationError):
        ssl.create_default_context().wrap_socket(connection, server_hostname="127.0.0.1")
    with wire.connect(serving) as stalled:
        stalled.sendall(b"\x16\x03\x01")
        serving.get("/readyz")
        serving.process.stop()


def test_unusable_tls_files_are_explained(tailrace, authority):
    cert, key = authority.issue("server")
    _, other_key = authority.issue("other")
    for flags, status, cause in [
        (["--tls-cert", cert], 2, "no key"),
        (["--tls-cert", cert, "--tls-key", "missing"], 1, "cannot open missing"),
        (["--tls-cert", key, "--tls-key", cert], 1, f"TLS certificate {key}"),
        (["--tls-cert", cert, "--tls-key", other_key], 1, "mismatch"),
    ]:
        tailrace.run("serve", "--check", *flags, expect=status).assert_error(cause)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_ends_streams_and_idle_connections(serve, table, how):
    serving = serve(table.url())
    with wire.connect(serving) as idle, serving.stream(WATCH) as lines:
        idle.sendall(wire.head(line="GET /readyz HTTP/1.1"))
        assert wire.read_reply(idle).status == 200
        assert next(lines)["row"][1] == "[0]"
        serving.process.stop(how)
        assert [line["error"] for line in lines] == ["the server is stopping"]
        assert wire.read_to_end(idle) == b""


def test_a_client_that_stopped_reading_does_not_block_the_stop(serve, table):
    # One row that no socket buffer holds: once it starts to arrive, the server cannot finish it.
    table.sql("UPDATE t SET text = REPEAT('x', 15000000)")
    serving = serve(table.url())
    with wire.connect(serving) as connection:
        connection.sendall(wire.statement(WATCH))
        wait_until(lambda: unread_bytes(connection) > 10_000)
        serving.process.popen.terminate()

        def is_unready():
            with contextlib.suppress(ConnectionError):  # One that is idle at the stop is closed.
                return serving.request("GET", "/readyz").status == 503

        wait_until(is_unready)
        assert "stopping" in serving.request("GET", "/api/v1/jobs").refusal(503)
        serving.get("/healthz")
        serving.process.wait(timeout=30)


def test_a_client_that_leaves_stops_its_statement(serve, table):
    serving = serve(table.url())
    job_id = serving.create(WATCH + " INTO 'nodelocal://1/out'")
    with wire.connect(serving) as connection:
        connection.sendall(wire.statement(f"SHOW JOB WHEN COMPLETE {job_id}"))
        connection.shutdown(socket.SHUT_WR)
        assert "cut short" in wire.read_reply(connection).refusal(503)


def test_a_stream_that_is_closed_frees_its_threads(serve, table):
    serving = serve(table.url())
    with serving.stream(WATCH) as lines:
        next(lines)
        with_one = thread_count(serving)
    for _ in range(5):
        with serving.stream(WATCH) as lines:
            next(lines)
    wait_until(lambda: thread_count(serving) < with_one)
