"""Logging in to Kafka with tokens, and to the services that have a scheme of their own."""

import itertools
import shutil
import subprocess
from urllib.parse import quote, urlencode

import pytest

from feed.changefeed import QUICK, add_dogs
from harness import PASSWORD
from harness.http_proxy import Answer
from harness.identity import CLIENT_ID, CLIENT_SECRET, ROLE
from harness.kafka import write_properties
from kafka.clusters import encoded
from kafka.tokens import REGION, Checker, oidc
from tail.certificates import Authority

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.xdist_group("kafka")]

MSK = {"sasl_enabled": "true", "sasl_mechanism": "AWS_MSK_IAM", "sasl_aws_region": REGION}
SHORT_LIFE_SECONDS = 3


@pytest.fixture
def checker(kafka):
    with Checker(kafka) as running:
        yield running


@pytest.fixture
def checked(out, kafka):
    """Makes the URI for a login on the listener that asks the checker."""
    tls = {"tls_enabled": "true", "ca_cert": encoded(kafka.authority.path)}
    return lambda login: out.uri(kafka.ports["CHECKED"], **tls | login)


def write_until(process, dogs, out, condition):
    """Each row is awaited before the next. All must then be there once."""
    for number in itertools.count(3):
        process.wait_for(lambda last=number - 1: last in out.ids(), "the last row")
        if condition():
            assert out.ids() == list(range(1, number))
            return
        assert number < 1000
        add_dogs(dogs, number)


def test_kafkas_own_validator_takes_a_token_from_the_token_url(feed, out, kafka, checker):
    login = oidc(checker) | {"tls_enabled": "false", "sasl_grant_type": "robot"}
    feed.uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **login) + "&sasl_scopes=a&sasl_scopes=b%2Fc"
    assert login["sasl_client_secret"] not in feed.catch_up().stderr
    assert out.ids() == [1, 2]
    assert checker.grants == [{"grant_type": "robot", "scope": "a b/c"}]
    assert quote(login["sasl_client_secret"]).encode() not in feed.store.read_bytes()


def test_a_token_goes_in_the_clear_only_on_request(feed, out, kafka, checker):
    for login in (oidc(checker), MSK):
        feed.uri = out.uri(kafka.ports["SASL_PLAINTEXT"], **login)
        feed.catch_up(expect=2, env=checker.as_user()).assert_error("in the clear", fix="tls_en")
    assert not checker.grants


@pytest.mark.parametrize("mechanism", ["oidc", "msk"])
def test_a_feed_logs_in_again_as_its_tokens_expire(feed, dogs, out, checked, checker, mechanism):
    checker.lifetime = SHORT_LIFE_SECONDS
    extensions = {"sasl_extensions": "logicalCluster=lkc-1,identityPoolId=pool-2"}
    role = {"sasl_aws_iam_role_arn": ROLE}
    feed.uri = checked(oidc(checker) | extensions if mechanism == "oidc" else MSK | role)
    process = feed.start(env=checker.as_instance())
    write_until(process, dogs, out, lambda: len({repr(each) for each in checker.logins}) >= 3)
    assert "warning" not in process.stop().stderr
    assert not checker.refused
    if mechanism == "oidc":
        assert checker.extensions == {"logicalCluster=lkc-1", "identityPoolId=pool-2"}
    else:
        assert {keys.who for keys in checker.logins} == {f"instance>{ROLE}/tailrace"}


def test_a_feed_waits_out_its_token_service_and_pauses_when_that_refuses(
    feed, dogs, out, checked, checker
):
    checker.lifetime = 2
    feed.uri = checked(oidc(checker))
    process = feed.follow(2)
    checker.outage = Answer(503, b'{"error": "back soon"}')
    write = itertools.count(3)

    def has_given_up():
        add_dogs(dogs, next(write))
        return any("back soon" in x and "good for" not in x for x in process.stderr.splitlines())

    process.wait_for(has_given_up, "the last token to expire")
    checker.outage = None
    ids = list(range(1, next(write)))
    process.wait_for(lambda: out.ids() == ids, "the rows")

    checker.outage = Answer(401, b'{"error": "client disabled"}')
    write = itertools.count(len(ids) + 1)
    process.wait_for(lambda: add_dogs(dogs, next(write)) or "paused" in process.stderr, "a pause")
    process.wait(3).assert_error("client disabled", checker.token_url, fix="secret")


def test_msks_limit_on_new_connections_is_waited_out(feed, out, checked, checker):
    feed.uri = checked(MSK)
    checker.busy_answers = 2
    feed.catch_up(env=checker.as_user())
    assert (checker.busy_answers, out.ids()) == (0, [1, 2])


def test_a_refusal_names_whoever_refused(feed, checked, checker):
    feed.uri = checked(oidc(checker, secret=PASSWORD + "x"))
    feed.catch_up(expect=1).assert_error("invalid_client", checker.token_url, fix="secret")
    feed.uri = checked(oidc(checker) | {"sasl_client_secret": "q8Zt3LmPw9XkR2vN"})
    feed.catch_up(expect=2).assert_error("not in base64")
    feed.uri = checked(MSK | {"sasl_aws_region": "us-east-2"})
    feed.catch_up(expect=1, env=checker.as_user()).assert_error("invalid_token", fix="region")
    checker.external_ids[ROLE] = "agreed"
    feed.uri = checked(MSK | {"sasl_aws_iam_role_arn": ROLE})
    feed.catch_up(expect=1, env=checker.as_user()).assert_error("AccessDenied")


def test_a_server_sends_its_token_only_to_listed_brokers(serve, dogs, out, kafka, checked, checker):
    broker = f"kafka://127.0.0.1:{kafka.ports['CHECKED']}"
    listed = {
        "TAILRACE_IMPLICIT_AUTH_ENDPOINTS": broker,
        "SSL_CERT_FILE": str(kafka.authority.path),
    }
    verified = out.uri(kafka.ports["CHECKED"], **MSK, tls_enabled="true")
    serving = serve(dogs.url(), env=checker.as_user() | listed)

    def create(uri):
        return f"CREATE CHANGEFEED FOR TABLE dogs INTO '{uri}' WITH {QUICK}"

    other = f"127.0.0.1:{kafka.ports['SASL_SSL']}"
    for uri, reason in [
        (verified.replace(broker, f"kafka://{other}"), "implicit_auth_endpoints"),
        (verified.replace(broker, f"{broker},{other}"), "implicit_auth_endpoints"),
        (checked(MSK), "whom to trust"),
        (checked(MSK | {"insecure_tls_skip_verify": "true"}), "verified TLS"),
        (out.uri(kafka.ports["CHECKED"], **MSK, tls_enabled="false"), "verified TLS"),
    ]:
        for statement in (create(uri), f"CREATE EXTERNAL CONNECTION k AS '{uri}'"):
            assert reason in str(serving.refusal(statement))
    assert not checker.logins
    serving.create(create(verified))
    serving.process.wait_for(lambda: out.ids() == [1, 2], "the scan")
    assert {keys.who for keys in checker.logins} == {"user"}


@pytest.mark.parametrize(
    ("scheme", "login", "checkpoints"),
    [
        ("confluent-cloud", {"api_key": "root", "api_secret": PASSWORD}, "_tailrace_checkpoints"),
        (
            "azure-event-hub",
            {"shared_access_key_name": "sender", "shared_access_key": PASSWORD + "="},
            "tailrace_checkpoints",
        ),
    ],
)
def test_a_service_with_a_scheme_of_its_own(feed, out, kafka, scheme, login, checkpoints):
    query = login | {"topic_prefix": out.prefix, "ca_cert": encoded(kafka.authority.path)}
    feed.uri = f"{scheme}://127.0.0.1:{kafka.ports['SASL_SSL']}?{urlencode(query, quote_via=quote)}"
    feed.catch_up()
    assert out.ids() == [1, 2]
    assert kafka.records(checkpoints)[-1].value().endswith(feed.checkpoint())
    feed.assert_store_has_no_secret()


def test_brokers_are_trusted_by_the_machines_authorities(feed, out, kafka):
    login = {"sasl_enabled": "true", "sasl_user": "root", "sasl_password": PASSWORD}
    feed.uri = out.uri(kafka.ports["SASL_SSL"], **login, tls_enabled="true")
    feed.catch_up(expect=1).assert_error("certificate verify failed")
    feed.catch_up(env={"SSL_CERT_FILE": str(kafka.authority.path)})
    assert out.ids() == [1, 2]

    # Such a file, as for RDS, leaves the folder of authorities in use.
    (folder := feed.store.with_name("authorities")).mkdir()
    shutil.copy(kafka.authority.path, folder / "broker.pem")
    subprocess.run(["openssl", "rehash", folder], check=True)
    other = Authority(feed.store.parent, "other").path
    feed.catch_up(env={"SSL_CERT_FILE": str(other), "SSL_CERT_DIR": str(folder)})


@pytest.mark.parametrize("words", ["java", "kcat", "msk"])
def test_mirror_takes_a_clients_token_login(mirror, kafka, checker, tmp_path, words):
    url = {"sasl.oauthbearer.token.endpoint.url": checker.token_url}
    logins = {
        "java": url
        | {
            "sasl.jaas.config": f'a.Module required clientId="{CLIENT_ID}" extension_pool="p1" '
            f'clientSecret="{CLIENT_SECRET}";'
        },
        "kcat": url
        | {
            "sasl.oauthbearer.client.id": CLIENT_ID,
            "sasl.oauthbearer.client.secret": CLIENT_SECRET,
            "sasl.oauthbearer.extensions": "pool=p1",
        },
        "msk": {
            "sasl.mechanism": "AWS_MSK_IAM",
            "sasl.jaas.config": f'a.Module required awsRoleArn="{ROLE}" awsRoleSessionName="mm";',
        },
    }
    link = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "OAUTHBEARER",
        "ssl.ca.location": kafka.authority.path,
    }
    file = write_properties(tmp_path / "target.properties", link | logins[words])
    topic = mirror.topic(2)
    mirror.commit(topic, 2)
    mirror.brokers["--target"] = f"127.0.0.1:{kafka.ports['CHECKED']}"
    mirror.run("migrate", "--target-config", file, env=checker.as_user() | {"AWS_REGION": REGION})
    assert mirror.stored() == [(mirror.key(topic), b'{"offset":1}')]
    assert "Module required " in mirror.settings()["backup.sasl.jaas.config"]
    if words == "msk":
        assert {keys.who for keys in checker.logins} == {f"user>{ROLE}/mm"}
    else:
        assert checker.extensions == {"pool=p1"}
