import contextlib
import hashlib
import re
from urllib.parse import urlsplit

import pytest

from harness import PASSWORD
from harness.serving import listening_url
from streams.clients import CDC_USER, CdcClient, HttpStream
from streams.scripted_maxscale import ScriptedMaxscale

FUNNEL_CONFIG = """\
source:
    user: {user}          # who logs in
    password: {password}
    host: 127.0.0.1
    port: {port}
    skip_headers: {skip_headers}
    uuid: my_uuid

listen:
    port: 0
    host: 127.0.0.1
    format: {format}      # sse or json
"""


@pytest.fixture
def db(server):
    """Streams begin with the binlog, where a statement that another test logged would be a gap."""
    server.purge()
    database = server.database()
    yield database
    database.drop()


@pytest.fixture
def closing():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def get(closing):
    """get(serving, tables, **parameters): an HttpStream."""
    return lambda serving, *more, **named: closing(HttpStream(serving.port, *more, **named))


@pytest.fixture
def serving(db, serve):
    """On `db`, which has the empty tables t1 and t2."""
    db.sql("CREATE TABLE t1 (id INT PRIMARY KEY, data VARCHAR(99)); CREATE TABLE t2 LIKE t1")
    return serve(db.url())


@pytest.fixture
def users_file(tmp_path):
    twice = hashlib.sha1(hashlib.sha1(PASSWORD.encode()).digest()).hexdigest().upper()
    (tmp_path / "users").write_text(f"{CDC_USER}:{twice}\n")
    return tmp_path / "users"


@pytest.fixture
def listen(serve, users_file, closing):
    """listen(source): a server with a CDC listener, whose `client()` connects to it."""

    def start(source, *flags, port=0):
        flags = ["--cdc-listen", f"127.0.0.1:{port}", "--cdc-users", users_file, *flags]
        serving = serve(source, *flags)
        serving.cdc_port = int(re.search(r"CDC listener is on .*:(\d+)", serving.process.stderr)[1])
        serving.client = lambda: closing(CdcClient(serving.cdc_port))
        return serving

    return start


@pytest.fixture
def maxscale(closing):
    """With the empty tables test.t1 and test.t2."""
    scripted = closing(ScriptedMaxscale())
    scripted.create("test.t1")
    scripted.create("test.t2")
    return scripted


@pytest.fixture
def funnel(tailrace):
    """funnel(port, edit=..., **settings): `tailrace serve` in a folder with cdc-funnel's config."""

    def start(port, *arguments, edit=str, **settings):
        usual = {"user": CDC_USER, "password": PASSWORD, "skip_headers": "true", "format": "sse"}
        (tailrace.folder / "config").mkdir(exist_ok=True)
        text = edit(FUNNEL_CONFIG.format(port=port, **usual | settings))
        (tailrace.folder / "config/default.yml").write_bytes(text.encode())
        process = tailrace.start("serve", *arguments)
        process.port = urlsplit(listening_url(process)).port
        return process

    return start
