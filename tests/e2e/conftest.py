"""Fixtures for the end-to-end tests.

A test that uses `server`, `db` or `fresh_server` runs on MariaDB and MySQL 8.4. The mark
`servers(...)` chooses others: kinds from harness.KINDS, "mysql" for every MySQL, or "all".
A test may also parametrize `kind` itself. With the mark `default_settings`, those servers have
their own default row metadata, and MySQL has no GTIDs.
"""

import collections
import contextlib
import itertools
import socket

import pytest

from feed.changefeed import DOGS
from feed.destinations import Prefix
from harness import DEFAULT_SETTINGS, KINDS, PASSWORD, Proxy, Server, Serving, Tailrace
from harness.azurite import Azurite
from harness.catalog import RestCatalog
from harness.etcd import Etcd
from harness.http_proxy import HttpProxy
from harness.installs import NOT_INSTALLED, flavor_of
from harness.isolation import leave_clouds
from harness.minio import Minio
from kafka.clusters import GuardedKafka

READ_ONLY_GRANTS = ("SELECT", "REPLICATION SLAVE", "REPLICATION CLIENT")

_prefixes = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_configure():
    leave_clouds()


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    if "kind" in metafunc.fixturenames and not any("kind" in mark.args[0] for mark in marks):
        mark = metafunc.definition.get_closest_marker("servers")
        wanted = set(mark.args if mark else ("mariadb", "mysql-8.4"))
        assert wanted <= {*KINDS, "mysql", "all"}, f"unknown servers in {wanted}"
        metafunc.parametrize("kind", [k for k in KINDS if wanted & {k, flavor_of(k), "all"}])


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("needs --long")


def pytest_terminal_summary(terminalreporter):
    reasons = (report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    missing = collections.Counter(
        reason.partition(NOT_INSTALLED)[2] for reason in reasons if NOT_INSTALLED in reason
    )
    for what, count in sorted(missing.items()):
        terminalreporter.line(f"Left out: {count} tests, as {what} is not installed.", yellow=True)


@pytest.fixture(scope="session")
def shared_server():
    """shared_server(kind, *options): started at first use and kept. Leave it as you found it."""
    servers = {}
    with contextlib.ExitStack() as stack:

        def get(*settings):
            if settings not in servers:
                servers[settings] = stack.enter_context(Server(*settings))
            return servers[settings]

        yield get


@pytest.fixture
def server_options(request):
    return [DEFAULT_SETTINGS] if request.node.get_closest_marker("default_settings") else []


@pytest.fixture
def server(kind, shared_server, server_options):
    return shared_server(kind, *server_options)


@pytest.fixture
def db(server):
    """An empty database on the shared server."""
    database = server.database()
    yield database
    database.drop()


@pytest.fixture
def fresh_server(kind, server_options):
    """fresh_server(*options): a running server for this test alone, to restart, purge or kill."""
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(Server(kind, *server_options, *options))


@pytest.fixture
def set_global(server):
    """set_global(name=value): changes the shared server until the test ends."""
    originals = {}

    def change(**settings):
        for name, value in settings.items():
            originals.setdefault(name, server.value(f"SELECT @@GLOBAL.{name}"))
            server.sql(f"SET GLOBAL {name} = %s", [value])

    yield change
    for name, value in reversed(originals.items()):
        server.sql(f"SET GLOBAL {name} = %s", [value])


@pytest.fixture
def account(server):
    """account(without="SELECT"): the name of a new user with the other read-only grants."""
    names = []

    def create(without=None, password=PASSWORD):
        names.append(name := f"user{len(names)}")
        grants = ", ".join(grant for grant in READ_ONLY_GRANTS if grant != without)
        server.sql(f"CREATE USER {name} IDENTIFIED BY %s", [password])
        server.sql(f"GRANT {grants} ON *.* TO {name}")
        return name

    yield create
    for name in names:
        server.sql(f"DROP USER {name}")


@pytest.fixture
def closed_port():
    """A port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def proxy_to():
    """proxy_to(port): a Proxy that is closed when the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda port: stack.enter_context(Proxy(port))


@pytest.fixture
def tailrace(tmp_path):
    runner = Tailrace(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def serve(tailrace):
    """serve(source, *flags, env=...): a listening `tailrace serve` with a store of its own."""
    numbers = itertools.count()

    def start(source=None, *flags, **options):
        arguments = [source, *flags] if source else flags
        return Serving(tailrace, f"serve{next(numbers)}", arguments, **options)

    return start


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Kafka 4, which makes missing topics."""
    with GuardedKafka(tmp_path_factory.mktemp("kafka"), "kafka-4") as running:
        yield running


@pytest.fixture(scope="session")
def etcd():
    with Etcd() as running:
        yield running


@pytest.fixture
def key_prefix():
    return f"test{next(_prefixes)}"


@pytest.fixture(scope="session")
def catalog():
    with RestCatalog() as running:
        yield running


@pytest.fixture(scope="session")
def minio():
    with Minio() as running:
        yield running


@pytest.fixture
def s3_proxy(minio):
    with HttpProxy(minio.port) as proxy:
        yield proxy


@pytest.fixture
def prefix(minio):
    return Prefix(minio.bucket())


@pytest.fixture(scope="session")
def azurite():
    with Azurite() as running:
        yield running


@pytest.fixture
def blobs(azurite):
    """As `prefix`, in a container."""
    return Prefix(azurite.container())


@pytest.fixture
def dogs(db):
    """`db`, with two rows in its table `dogs`."""
    db.sql(DOGS)
    return db
