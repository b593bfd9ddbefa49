"""Where this machine's credentials come from. botocore must choose the same, or refuse too."""

import json

import botocore.session
import pytest

from harness.http_proxy import Answer
from harness.identity import CLIENT_ID, CLIENT_SECRET, CONTAINER_TOKEN, ROLE

OTHER = "arn:aws:iam::210987654321:role/team/other"
TRANSIENT = 75

ROLE_OF = f"role_arn = {ROLE}\nrole_session_name = s1\n"
OTHER_OF = f"role_arn = {OTHER}\nrole_session_name = s2\nexternal_id = a:b\n"
KEYS = "aws_access_key_id = {user.key_id}\naws_secret_access_key = {user.secret}\n"

# The sources that are set up, the config file, and who that makes the program.
CHOICES = {
    "instance": ("instance", "", "instance"),
    "container first": ("instance container", "", "container"),
    "profile first": ("instance container", "[default]\n" + KEYS, "user"),
    "pod first": ("container pod", "[default]\n" + KEYS, f"web>{ROLE}/pod"),
    "variables first": ("pod user", f"[default]\n{ROLE_OF}source_profile = none", "user"),
    "role first": ("pod", f"[default]\n{ROLE_OF}{KEYS}source_profile = default", f"user>{ROLE}/s1"),
    "nested roles": (
        "instance",
        f"[default]\n{OTHER_OF}source_profile = a\n"
        f"[profile a]\n{ROLE_OF}credential_source = Ec2InstanceMetadata",
        f"instance>{ROLE}/s1>{OTHER}/s2",
    ),
    "keys end a chain": (
        "nobody",
        f"[default]\n{OTHER_OF}source_profile = a\n[profile a]\n{ROLE_OF}{KEYS}source_profile = b",
        f"user>{OTHER}/s2",
    ),
    "container's role": (
        "container",
        f"[default]\n{ROLE_OF}credential_source = EcsContainer",
        f"container>{ROLE}/s1",
    ),
    "profile's web identity": (
        "instance",
        f"[default]\n{OTHER_OF}source_profile = a\n"
        f"[profile a]\n{ROLE_OF}web_identity_token_file = {{folder}}/web-token",
        f"web>{ROLE}/s1>{OTHER}/s2",
    ),
}
# Each stands before an instance's role, which must not be used instead.
REFUSALS = {
    "loop": (
        f"[default]\n{ROLE_OF}source_profile = a\n[profile a]\n{ROLE_OF}source_profile = default",
        "each other's source_profile",
    ),
    "no source": (f"[default]\n{ROLE_OF}", "not one source of keys"),
    "two sources": (
        f"[default]\n{ROLE_OF}{KEYS}source_profile = default\ncredential_source = Environment",
        "not one source of keys",
    ),
    "missing source": (f"[default]\n{ROLE_OF}source_profile = gone", "no profile gone"),
    "absent source": (f"[default]\n{ROLE_OF}credential_source = EcsContainer", "not to be had"),
    "no external id": (
        f"[default]\nrole_arn = {OTHER}\n{KEYS}source_profile = default",
        "403: AccessDenied",
    ),
}


@pytest.fixture
def machine(identity, tmp_path, monkeypatch):
    """machine(sources, config): the variables, which this process gets too."""
    identity.external_ids[OTHER] = "a:b"
    pod = identity.as_pod(tmp_path) | {"AWS_ROLE_SESSION_NAME": "pod"}

    def set_up(sources, config):
        (tmp_path / "config").write_text(config.format(user=identity.user, folder=tmp_path))
        env = {"AWS_CONFIG_FILE": str(tmp_path / "config"), "AWS_DEFAULT_REGION": "eu-west-1"}
        for source in sources.split():
            env |= pod if source == "pod" else getattr(identity, f"as_{source}")()
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        return env

    return set_up


def botocores_key():
    return botocore.session.Session().get_credentials().get_frozen_credentials().access_key


@pytest.mark.parametrize("case", CHOICES)
def test_the_source_is_botocores(case, machine, identity, logins):
    sources, config, who = CHOICES[case]
    (ours,) = logins("keys", env=machine(sources, config)).lines
    assert identity.keys[ours].who == identity.keys[botocores_key()].who == who


@pytest.mark.parametrize("case", REFUSALS)
def test_a_failing_source_is_not_passed_over(case, machine, logins):
    config, words = REFUSALS[case]
    logins("keys", env=machine("instance", config), expect=1).assert_error(words)
    with pytest.raises(Exception, match=r"(?i)profile|credential|AccessDenied"):
        botocores_key()


def test_a_misspelt_profile_does_not_become_the_instance(identity, logins):
    env = identity.as_instance() | {"AWS_PROFILE": "prod"}
    logins("keys", env=env, expect=1).assert_error("no profile prod", fix="AWS_PROFILE")
    assert not identity.requests


def test_a_pods_token_file_outranks_the_variable(identity, logins, tmp_path):
    env = identity.as_container() | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token"}
    (tmp_path / "token").write_text(f"{CONTAINER_TOKEN}\r\nx-more: 1")
    logins("keys", env=env, expect=1).assert_error("line break")
    (tmp_path / "token").write_text("old")
    logins("keys", env=env, expect=1).assert_error("container's role: HTTP status 401")
    (tmp_path / "token").write_text(f"\ufeff{CONTAINER_TOKEN}\r\n")
    logins("keys", env=env)


def test_an_instance_without_sessions_is_asked_in_version_1(identity, logins):
    keys = {"AccessKeyId": "old", "SecretAccessKey": "s", "Expiration": "2020-01-01T00:00:00Z"}

    def serve(request, _):
        if request.method == "PUT":
            return Answer(405)
        return Answer(200, json.dumps(keys).encode() if request.target.endswith("/r") else b"r\n")

    identity.intercept = serve
    assert logins("keys", env=identity.as_instance()).lines == ["old"]
    env = identity.as_instance() | {"AWS_EC2_METADATA_V1_DISABLED": "true"}
    logins("keys", env=env, expect=1).assert_error("405")


@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError"])
def test_a_busy_sts_may_be_asked_again(code, identity, logins, tmp_path):
    identity.outage = Answer(400, f"<R><Error><Code>{code}</Code></Error></R>".encode())
    logins("keys", env=identity.as_pod(tmp_path), expect=TRANSIENT).assert_error(ROLE, code)
    assert len(identity.requests) == 3


def test_silent_instance_metadata_may_be_asked_again(identity, logins):
    identity.intercept = lambda *_: None
    logins("keys", env=identity.as_instance(), expect=TRANSIENT).assert_error(fix="hop limit")


def test_azures_sources(identity, logins, tmp_path):
    def asked(env):
        (token,) = logins("azure", env=identity.as_nobody() | env).lines
        assert identity.accepts(token)
        return identity.requests[-1].target + " " + identity.requests[-1].body.decode()

    client = {"AZURE_CLIENT_ID": CLIENT_ID, "AZURE_TENANT_ID": "t1"}
    assert "resource=https%3A%2F%2Fstorage.azure.com%2F&client_id=feeds" in asked(client)
    (tmp_path / "jwt").write_text(identity.web_token + "\n")
    assert "&client_assertion=" in asked(client | {"AZURE_FEDERATED_TOKEN_FILE": "jwt"})
    by_secret = asked(client | {"AZURE_CLIENT_SECRET": CLIENT_SECRET})
    assert by_secret.startswith("/t1/oauth2/v2.0/token ")
    assert by_secret.endswith("&scope=https%3A%2F%2Fstorage.azure.com%2F.default")
    (tmp_path / "client.yaml").write_text(
        f"\ufeffazure_tenant_id: t2\r\n\r\nAzure_Client_Id: feeds\r\n"
        f"azure_client_secret: '{CLIENT_SECRET}'\r\n"
    )
    in_file = {"COCKROACH_AZURE_APPLICATION_CREDENTIALS_FILE": "client.yaml"}
    assert asked(client | in_file).startswith("/t2/")
    wrong = identity.as_nobody() | client | {"AZURE_CLIENT_SECRET": CLIENT_SECRET + "x"}
    logins("azure", env=wrong, expect=1).assert_error("invalid_client: feeds redacted")
