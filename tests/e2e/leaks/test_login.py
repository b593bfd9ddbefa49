"""The password never crosses a plain connection, or reaches a server that is not trusted."""

import pytest

from feed.changefeed import DOGS, Changefeed, add_dogs
from feed.destinations import Folder
from harness import PASSWORD, READER
from leaks.wire import AskingServer, Wiretap
from tail.certificates import Authority

SECRET = PASSWORD.encode()
SHOWING_PLUGINS = ["mysql_clear_password", "dialog"]

pytestmark = pytest.mark.default_settings


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "trusted")


@pytest.fixture
def plain_server(kind, fresh_server):
    """Offers no TLS, which is MariaDB's default."""
    return fresh_server() if kind == "mariadb" else fresh_server("--tls-version=")


def url(port, query=""):
    return f"mysql://{READER}:{PASSWORD}@127.0.0.1:{port}?{query}"


@pytest.mark.servers("all")
def test_a_server_without_tls(tailrace, plain_server, authority):
    dogs, copies = plain_server.database(), plain_server.database()
    dogs.sql(DOGS)
    copies.sql(DOGS)
    certificate, key = authority.issue("client")
    accounts = [{}, {"ssl_cert": certificate, "ssl_key": key}]
    if not plain_server.is_mariadb:
        plain_server.sql(f"""
            CREATE USER older IDENTIFIED WITH sha256_password BY '{PASSWORD}';
            GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO older""")
        accounts.append({"user": "older"})
    root = dogs.url(user="root", password=None)

    def use_as_source_and_target(expect, **parameters):
        for source, target in [
            (dogs.url(**parameters), copies.url()),
            (root, copies.url(**parameters)),
        ]:
            plain_server.sql("FLUSH PRIVILEGES")  # Empties the cache of caching_sha2_password.
            yield tailrace.run("verify", source, target, "dogs", expect=expect)

    with Wiretap(plain_server.port) as tap:
        for account in accounts:
            for process in use_as_source_and_target(None, port=tap.port, **account):
                assert SECRET not in tap.sent
                assert process.returncode == 0, process
        assert READER.encode() in tap.sent

    with Wiretap(plain_server.port) as tap:
        for mode in ["REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"]:
            tls = {"ssl_mode": mode, "ssl_ca": authority.path}
            for process in use_as_source_and_target(1, port=tap.port, **tls):
                assert not tap.sent
                process.assert_error("does not offer TLS")


@pytest.mark.servers("mysql-8.4")
def test_a_feed_outlives_a_restart_that_empties_the_login_cache(tailrace, plain_server):
    dogs = plain_server.database()
    dogs.sql(DOGS)
    with Wiretap(plain_server.port) as tap:
        feed = Changefeed(tailrace, dogs.url(port=tap.port), Folder(tailrace.folder / "out"))
        process = feed.follow(2)
        plain_server.restart()
        add_dogs(dogs, 3)
        feed.wait_for_lines(process, 3).stop()
    assert SECRET not in tap.sent


@pytest.mark.parametrize("query", ["", "ssl-mode=DISABLED"])
@pytest.mark.parametrize("plugin", SHOWING_PLUGINS)
def test_a_plain_server_that_asks_for_the_password_itself(tailrace, plugin, query):
    with AskingServer(plugin) as server:
        process = tailrace.run("tail", url(server.port, query), expect=1)
    assert SECRET not in server.sent
    process.assert_error("could show the password", fix="TLS")


@pytest.mark.parametrize("query", ["", "ssl-mode=REQUIRED"])
def test_a_server_that_claims_to_know_no_plugins(tailrace, query):
    with AskingServer("mysql_clear_password", flags=0) as server:
        tailrace.run("tail", url(server.port, query), expect=1)
    assert not server.sent


@pytest.mark.parametrize("plugin", SHOWING_PLUGINS)
def test_the_password_itself_goes_under_tls_or_by_request(tailrace, authority, plugin):
    certificate = authority.issue("server", address="127.0.0.1")
    for tls, query in [
        (certificate, ""),
        (certificate, f"ssl-ca={authority.path}"),
        (None, "enable-cleartext-plugin=true"),
    ]:
        with AskingServer(plugin, certificate=tls) as server:
            tailrace.run("tail", url(server.port, query), expect=1).assert_error("Access denied")
        assert SECRET in server.sent


def test_without_ssl_ca_the_systems_authorities_decide(tailrace, authority, tmp_path):
    for signer, is_trusted in ((authority, True), (Authority(tmp_path, "other"), False)):
        certificate = signer.issue("server", address="127.0.0.1")
        with AskingServer("mysql_clear_password", certificate=certificate) as server:
            source = url(server.port, "ssl-mode=VERIFY_IDENTITY")
            tailrace.run("tail", source, expect=1, env={"SSL_CERT_FILE": str(authority.path)})
        assert (SECRET in server.sent) == is_trusted


@pytest.mark.parametrize("mode", ["VERIFY_CA", "VERIFY_IDENTITY"])
def test_an_untrusted_certificate_gets_not_even_the_users_name(tailrace, authority, tmp_path, mode):
    certificate = Authority(tmp_path, "other").issue("server", address="127.0.0.1")
    with AskingServer("mysql_clear_password", certificate=certificate) as server:
        source = url(server.port, f"ssl-mode={mode}&ssl-ca={authority.path}")
        tailrace.run("tail", source, expect=1).assert_error("certificate")
    assert SECRET not in server.sent
    assert READER.encode() not in server.sent
