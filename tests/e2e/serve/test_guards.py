"""Who may ask, and what becomes of requests that are too large, too slow or malformed."""

import contextlib
import resource
import select

import pytest

from harness import PASSWORD
from serve import wire

TOKEN = {"TAILRACE_TOKEN": PASSWORD}
SHOW_JOBS = {"sql": "SHOW JOBS"}
GUARDED = ["/api/v1/jobs", "/api/v1/jobs/1/history", "/api/v1/sources", "/metrics"]
MAX_CONNECTIONS = 2048


def post(serving, body=SHOW_JOBS, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return serving.request("POST", "/api/v1/sql", body, headers)


@pytest.mark.parametrize("env", [{}, {"TAILRACE_TOKEN": ""}])
def test_off_loopback_it_does_not_start_unguarded(tailrace, closed_port, env):
    # The port is taken, so that not even a broken guard could listen.
    run = tailrace.run("serve", "--listen", f"0.0.0.0:{closed_port}", env=env, expect=2)
    run.assert_error("is not loopback", fix="TAILRACE_TOKEN")
    assert not (tailrace.folder / "tailrace.db").exists()


def test_a_token_or_insecure_allows_other_addresses(tailrace):
    def check(address, *flags, **options):
        return tailrace.run("serve", "--check", "--listen", address, *flags, **options)

    for address in ["0.0.0.0:0", "[::]:0", "0:0"]:
        check(address, expect=2).assert_error("is not loopback")
        assert "anyone who reaches" in check(address, "--insecure").warnings[0]
        assert "unencrypted" in check(address, env=TOKEN).warnings[0]
    for address in ["127.0.0.2:0", "[::1]:0", "localhost:0"]:
        assert check(address).stderr == ""


def test_a_token_guards_all_but_the_probes_and_the_page(serve):
    serving = serve(env=TOKEN)
    for path in GUARDED:
        serving.get(path)
    for path in [*GUARDED, "/api/v1/tables", "/api/v1/sql", "/unknown"]:
        reply = serving.request("GET", path, headers={"Authorization": None})
        assert "needs a token" in reply.refusal(401)
        assert reply.headers["WWW-Authenticate"] == "Bearer"
    for path in ["/healthz", "/readyz", "/ui/"]:
        assert serving.request("GET", path, headers={"Authorization": None}).status == 200


def test_only_the_whole_token_is_taken(serve):
    serving = serve(env={"TAILRACE_TOKEN": PASSWORD + "\n"})
    serving.token = None
    assert post(serving, Authorization=f"bearer  {PASSWORD}").status == 200
    for wrong in [PASSWORD[:-1], PASSWORD + "x", PASSWORD.swapcase(), ""]:
        post(serving, Authorization=f"Bearer {wrong}").refusal(401)
    for wrong in [PASSWORD, f"Basic {PASSWORD}"]:
        post(serving, Authorization=wrong).refusal(401)


@pytest.mark.parametrize("env", [{}, TOKEN])
def test_a_foreign_host_is_refused(serve, env):
    serving = serve(env=env)
    for host in ["localhost", "LOCALHOST:1", "127.0.0.1:9000", "[::1]", "[::1]:80"]:
        assert post(serving, Host=host).status == 200
    for host in ["a.example", "localhost.example", "127.0.0.1.example:80", "localhost:1@a.example"]:
        assert "Host" in post(serving, Host=host).refusal(403)
        serving.request("GET", "/ui/", headers={"Host": host}).refusal(403)
    wire.ask(serving, wire.head("Host: a.example")).refusal(403)


@pytest.mark.parametrize("env", [{}, TOKEN])
def test_a_page_of_another_origin_is_refused(serve, env):
    serving = serve(env=env)
    assert post(serving, Origin=serving.url, Sec_Fetch_Site="same-origin").status == 200
    for origin in ["http://a.example", "null", "http://127.0.0.1:1", serving.url + ".example"]:
        assert "another origin" in post(serving, Origin=origin).refusal(403)
    for site in ["cross-site", "same-site"]:
        for path in GUARDED:
            serving.request("GET", path, headers={"Sec-Fetch-Site": site}).refusal(403)
    link = serving.request("GET", "/ui/", headers={"Sec-Fetch-Site": "cross-site"})
    assert link.status == 200
    assert "frame-ancestors 'none'" in link.headers["Content-Security-Policy"]


def test_malformed_and_oversized_requests_get_a_4xx(serve):
    serving = serve()
    chunked = wire.head("Transfer-Encoding: chunked")
    for request, status in [
        (b"SHOW JOBS;\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00\x01\x00" + bytes(range(256)), 400),
        (b"GET /healthz HTTP/1.1\r\n\r\n", 400),
        (wire.head(line="GET /healthz HTTP/9.9"), 400),
        (wire.head(line="GET healthz HTTP/1.1"), 400),
        (wire.head("no colon"), 400),
        (wire.head("Content-Length: -1"), 400),
        (wire.head("Content-Length: 1", "Content-Length: 2"), 400),
        (wire.head("Content-Length: 1", "Transfer-Encoding: chunked"), 400),
        (wire.head("Transfer-Encoding: gzip"), 400),
        (chunked + b"zz\r\n", 400),
        (wire.head("Expect: miracles"), 417),
        (wire.head(f"Content-Length: {1 << 40}"), 413),
        (wire.head(f"Content-Length: {3 << 20}") + b" " * (3 << 20), 413),
        (chunked + (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 40, 413),
        (chunked + b"1;" + b"x" * 100_000, 431),
        (chunked + b"0\r\nTrailer: " + b"x" * 100_000, 431),
        (wire.head(line=f"GET /{'x' * 100_000} HTTP/1.1"), 431),
        (wire.head("Cookie: " + "x" * 100_000), 431),
        (wire.head(*(f"X-{i}: {'x' * 1000}" for i in range(90))), 431),
        (wire.head(*["a: b"] * 200), 431),
    ]:
        reply = wire.ask(serving, request)
        assert (reply.status, reply.headers["Connection"]) == (status, "close"), request[:100]
        assert reply.json["fix"]
    assert serving.sql("SHOW JOBS") == []


def test_a_body_that_is_not_a_statement_is_explained(serve):
    serving = serve()
    for body, cause in [
        ("", "not JSON"),
        ("SHOW JOBS", "not JSON"),
        ('{"sql": "SHOW JOBS"} x', "not JSON"),
        (b'{"sql": "\xff"}', "not JSON"),
        ("[" * 1_000_000, "too deep"),
        ('["SHOW JOBS"]', "not a JSON object"),
        ({"query": "SHOW JOBS"}, "no member sql"),
        ({"sql": 1}, "sql that is not a string"),
        ({"sql": "SHOW JOBS", "database": []}, "database that is not a string"),
    ]:
        assert cause in post(serving, body).refusal(400)
    assert post(serving, '\ufeff{"sql": "SHOW JOBS"}\r\n'.encode()).status == 200
    serving.request("GET", "/api/v1/tables?source=%zz").refusal(400)


def test_slow_requests_time_out_and_hold_nobody_up(serve):
    serving = serve()
    with contextlib.ExitStack() as stack:
        silent, in_body, trickling = (stack.enter_context(wire.connect(serving)) for _ in range(3))
        in_body.sendall(wire.head("Content-Length: 100") + b"{")
        trickling.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ")
        assert serving.sql("SHOW JOBS") == []
        while not select.select([trickling], [], [], 0.1)[0]:
            trickling.sendall(b"x")
        for connection in (silent, in_body, trickling):
            assert "in time" in wire.read_reply(connection).refusal(408)


def test_large_bodies_share_one_budget(serve):
    serving = serve()
    size = 2 << 20
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(wire.connect(serving)) for _ in range(20)]
        for connection in connections:
            connection.sendall(wire.head(f"Content-Length: {size}") + b" " * (size - 1))
        assert serving.sql("SHOW JOBS") == []
        answered = select.select(connections, [], [])[0][0]
        assert "too many large requests" in wire.read_reply(answered).refusal(429)
    large = {"sql": "SHOW JOBS", "padding": " " * (size - 100)}
    serving.process.wait_for(lambda: post(serving, large).status == 200)


def test_clients_past_the_connection_limit_are_told_so(serve):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    serving = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most)))
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS):
            connection = stack.enter_context(wire.connect(serving))
            connection.sendall(wire.head(line="GET /readyz HTTP/1.1"))
            assert wire.read_reply(connection).status == 200
        assert f"{MAX_CONNECTIONS} connections" in post(serving).refusal(503)
        serving.get("/healthz")
    serving.process.wait_for(lambda: post(serving).status == 200)
