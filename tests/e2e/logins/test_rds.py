"""auth=rds-iam. tests/unit/mysql/rds_login_test.cpp has what its URL may say."""

import pytest

from copying.move import Move
from feed.changefeed import QUICK, Changefeed, add_dogs
from feed.destinations import Folder
from harness import wait_until
from harness.identity import ROLE
from harness.rds import REGION, Rds
from leaks.wire import AskingServer
from tail.certificates import Authority

pytestmark = pytest.mark.servers("mariadb")

OWN_NAME = f"shop.abc123.{REGION}.rds.amazonaws.com"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "amazon")


@pytest.fixture
def rds(server, identity, authority):
    with Rds(server, identity, authority.issue("rds", address="127.0.0.1")) as running:
        yield running


@pytest.fixture
def url(rds, authority):
    def make(db, **parameters):
        usual = {
            "auth": "rds-iam",
            "aws_region": REGION,
            "ssl_ca": authority.path,
            "port": rds.port,
        }
        given = {name: value for name, value in (usual | parameters).items() if value}
        return db.url(user="root", password=None, **given)

    return make


@pytest.fixture
def copies(server):
    database = server.database()
    yield database
    database.drop()
    server.sql("DROP DATABASE IF EXISTS tailrace")


@pytest.mark.servers("mariadb", "mysql-8.4")
def test_a_feed_reconnects_after_its_keys_have_expired(tailrace, dogs, identity, rds, url):
    identity.lifetime = 2
    feed = Changefeed(tailrace, url(dogs), Folder(tailrace.folder / "out"))
    process = feed.follow(2, env=identity.as_instance())
    earlier = list(rds.signers)
    wait_until(lambda: all(keys.has_expired for keys in earlier), "the keys to expire")
    rds.cut()
    add_dogs(dogs, 3)
    feed.wait_for_lines(process, 3).stop()
    assert feed.out.ids() == [1, 2, 3]
    assert rds.signers[-1] not in earlier
    assert "Access denied" not in process.stderr
    feed.assert_store_has_no_secret()


def test_check_copy_and_verify_share_one_role(tailrace, dogs, copies, identity, rds, url):
    env = identity.as_container()
    move = Move(tailrace, dogs, copies)
    move.source_url, move.target_url = (url(db, aws_assume_role=ROLE) for db in (dogs, copies))
    move.copy(env=env)
    move.assert_equal()
    assert [keys.who for keys in identity.keys.values()][1:] == [
        "container",
        f"container>{ROLE}/tailrace",
    ]
    tailrace.run("verify", move.source_url, move.target_url, "dogs", env=env)
    tailrace.run("check", move.source_url, "dogs", env=env)
    assert len(rds.signers) == len(rds.tokens)
    assert {keys.who for keys in rds.signers} == {f"container>{ROLE}/tailrace"}


def test_behind_a_tunnel_it_signs_for_rdss_own_name(tailrace, dogs, identity, rds, url):
    rds.endpoint = (OWN_NAME, 3306)
    env = identity.as_user()
    process = tailrace.run("check", url(dogs), env=env, expect=1)
    process.assert_error("Access denied", fix="rds-endpoint")
    tailrace.run("check", url(dogs, aws_region=None, rds_endpoint=OWN_NAME), "dogs", env=env)


def test_no_token_goes_to_a_server_that_is_not_proven(tailrace, identity, authority, tmp_path):
    for certificate in [
        None,
        Authority(tmp_path, "other").issue("stranger", address="127.0.0.1"),
        authority.issue("neighbour", host=OWN_NAME),
    ]:
        with AskingServer("mysql_clear_password", certificate=certificate) as server:
            query = f"auth=rds-iam&aws-region={REGION}&ssl-ca={authority.path}"
            source = f"mysql://feeds@127.0.0.1:{server.port}?{query}"
            process = tailrace.run("tail", source, env=identity.as_user(), expect=1)
        process.assert_error("certificate" if certificate else "does not offer TLS")
        assert b"X-Amz" not in server.sent


def test_a_caller_cannot_borrow_the_servers_role(
    serve, dogs, copies, identity, rds, url, authority
):
    env = identity.as_instance() | {"SSL_CERT_FILE": str(authority.path)}
    serving = serve(url(dogs), env=env)
    target = url(copies, ssl_ca=None)
    create = f"CREATE CHANGEFEED FOR dogs INTO '{target}' WITH {QUICK}"
    assert "implicit_auth_endpoints" in serving.refusal(create)
    for uri in (target, target.replace("auth=rds-iam", "auth=RDS-IAM")):
        assert "AWS role" in serving.refusal(f"CREATE EXTERNAL CONNECTION other AS '{uri}'")
    assert not copies.sql("SHOW TABLES")

    serving.process.stop()
    serving.start(TAILRACE_IMPLICIT_AUTH_ENDPOINTS=f"127.0.0.1:{rds.port}")
    for loose in ({"ssl_mode": "REQUIRED"}, {"rds_endpoint": OWN_NAME}):
        other = create.replace(target, url(copies, ssl_ca=None, **loose))
        assert "proven host" in serving.refusal(other)
    serving.create(create)
    wait_until(lambda: copies.sql("SHOW TABLES"), "the table")
    wait_until(lambda: len(copies.sql("SELECT * FROM dogs")) == 2, "its rows")
