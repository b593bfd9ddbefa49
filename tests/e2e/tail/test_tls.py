"""The five values of ssl-mode, and client certificates."""

import pytest

from harness import PASSWORD
from tail.certificates import Authority
from tail.reading import ids, insert


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "trusted")


@pytest.fixture(scope="session")
def server_options(authority):
    certificate, key = authority.issue("server")
    return [f"--ssl-ca={authority.path}", f"--ssl-cert={certificate}", f"--ssl-key={key}"]


@pytest.fixture
def server(kind, shared_server, authority, server_options):
    """Takes only TLS over TCP, and shows a certificate for 127.0.0.1."""
    server = shared_server(kind, "--require-secure-transport=ON", *server_options)
    present(server, authority, host="localhost", address="127.0.0.1")
    return server


def present(server, authority, **certificate):
    authority.issue("server", **certificate)
    server.sql("FLUSH LOCAL SSL" if server.is_mariadb else "ALTER INSTANCE RELOAD TLS")


@pytest.fixture
def connect(reader, t):
    """connect(**parameters): `tail`, which must stream a row unless it is expected to fail."""
    insert(t, 1)

    def run(expect=0, **parameters):
        tail = reader.read(source=t.url(**parameters), expect=expect)
        assert ids(tail) == ([] if expect else [1])
        return tail

    return run


def test_each_mode(connect, authority):
    connect()
    connect(ssl_mode="PREFERRED")
    connect(ssl_mode="REQUIRED")
    connect(ssl_mode="VERIFY_CA", ssl_ca=authority.path)
    connect(ssl_mode="VERIFY_IDENTITY", ssl_ca=authority.path)
    connect(ssl_mode="DISABLED", expect=1).assert_error("cannot connect")


@pytest.mark.parametrize("ssl_mode", ["VERIFY_CA", "VERIFY_IDENTITY"])
def test_a_certificate_from_another_authority(connect, tmp_path, ssl_mode):
    other = Authority(tmp_path, "other")
    connect(ssl_mode=ssl_mode, ssl_ca=other.path, expect=1).assert_error(
        "certificate", fix="ssl-ca"
    )


def test_without_a_ca_only_the_systems_are_trusted(connect):
    connect(ssl_mode="VERIFY_IDENTITY", expect=1).assert_error("certificate", fix="ssl-ca")


def test_a_certificate_for_another_host(connect, server, authority):
    present(server, authority, host="elsewhere.invalid")
    connect(ssl_mode="VERIFY_CA", ssl_ca=authority.path)
    connect(ssl_mode="VERIFY_IDENTITY", ssl_ca=authority.path, expect=1).assert_error("certificate")


@pytest.mark.servers("mariadb")
def test_an_expired_certificate(connect, server, authority):
    present(server, authority, address="127.0.0.1", days=-1)
    connect(ssl_mode="REQUIRED")
    connect(ssl_mode="VERIFY_CA", ssl_ca=authority.path, expect=1).assert_error("expired")


def test_a_ca_file_that_is_missing_or_holds_no_certificate(connect, tmp_path):
    path = tmp_path / "ca.pem"
    connect(ssl_mode="VERIFY_CA", ssl_ca=path, expect=1).assert_error(path)
    path.write_text("no certificate")
    connect(ssl_mode="VERIFY_CA", ssl_ca=path, expect=1).assert_error(fix="ssl-ca")


def test_a_client_certificate(connect, server, authority):
    server.sql(f"""
        CREATE USER certified IDENTIFIED BY '{PASSWORD}' REQUIRE X509;
        GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO certified""")
    certificate, key = authority.issue("client")
    connect(user="certified", ssl_cert=certificate, ssl_key=key)
    connect(user="certified", expect=1).assert_error("Access denied")


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("ssl_mode", ["REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"])
def test_a_server_without_tls_is_refused(tailrace, shared_server, kind, authority, ssl_mode):
    source = shared_server(kind).url(ssl_mode=ssl_mode, ssl_ca=authority.path)
    tailrace.run("tail", source, "--until", "now", expect=1).assert_error("TLS")
