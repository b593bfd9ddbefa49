"""Strict stand-ins for the services that lend keys and tokens, which cannot be installed."""

import base64
import dataclasses
import datetime
import itertools
import json
import re
import time
from urllib.parse import parse_qsl, unquote, urlsplit

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.http_proxy import Answer, HttpProxy, s3_error
from harness.server import PASSWORD

ROLE = "arn:aws:iam::123456789012:role/feeds"
CLIENT_ID = "feeds"
CLIENT_SECRET = PASSWORD + "+/&="
WEB_TOKEN = "web." + PASSWORD
CONTAINER_TOKEN = "Basic " + PASSWORD

_SESSION = "session." + PASSWORD
_INSTANCE_ROLES = "/latest/meta-data/iam/security-credentials/"


@dataclasses.dataclass
class Keys:
    """`who` tells how they were got, like "instance" or "user>ARN/SESSION"."""

    who: str
    key_id: str
    secret: str
    token: str | None
    expiration: float | None

    @property
    def has_expired(self):
        return self.expiration is not None and time.time() >= self.expiration

    @property
    def credentials(self):
        return Credentials(self.key_id, self.secret, self.token)

    def fields(self, token_name):
        end = datetime.datetime.fromtimestamp(self.expiration, datetime.UTC)
        return {
            "AccessKeyId": self.key_id,
            "SecretAccessKey": self.secret,
            token_name: self.token,
            "Expiration": end.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }


def _json(fields, status=200):
    return Answer(status, json.dumps(fields).encode(), {"Content-Type": "application/json"})


def _sts_error(status, code):
    error = f"<Error><Code>{code}</Code><Message>a test</Message></Error>"
    return Answer(status, f"<ErrorResponse>{error}</ErrorResponse>".encode())


def authorization_of(request, credentials):
    """What botocore makes of the headers that `request` has signed, at its own time."""
    given = re.search(r"/([^/]+)/([^/]+)/aws4_request, SignedHeaders=([^,]+)", _signed(request))
    region, service, names = given.groups()
    url = f"http://{request.headers['host']}{request.target}"
    headers = {name: request.headers[name] for name in names.split(";")}
    twin = AWSRequest(request.method, url, headers, request.body)
    twin.context["timestamp"] = request.headers["x-amz-date"]
    signer = (S3SigV4Auth if service == "s3" else SigV4Auth)(credentials, service, region)
    text = signer.string_to_sign(twin, signer.canonical_request(twin))
    signer._inject_signature_to_request(twin, signer.signature(text, twin))
    return twin.headers["Authorization"]


def _signed(request):
    return request.headers.get("authorization", "")


def _replace(request, name, value):
    del request.headers[name]
    request.headers[name] = value


class Identity(HttpProxy):
    """STS, IMDSv2, a container's service, OAuth2's token endpoint and Azure's, on one port.

    Use it in a `with` block. What it lends lasts `lifetime` seconds. `keys` and `tokens` hold all
    that it has lent, by key id and by text. Setting `outage` to an Answer fails every request.
    Each secret holds PASSWORD, which every test looks for in the program's output.
    """

    def __init__(self, lifetime=3600):
        super().__init__(None)
        self.lifetime = lifetime
        self.url = f"http://127.0.0.1:{self.port}"
        self.token_url = self.url + "/token"
        self.keys = {}
        self.tokens = {}  # To when each expires.
        self.claims = {"sub": CLIENT_ID}  # Tokens are unsigned JWTs with these, `iat` and `exp`.
        self.external_ids = {}  # By the ARN of each role that wants one.
        self.web_token = WEB_TOKEN
        self.outage = None
        self._numbers = itertools.count()
        self.user = self._lend("user", for_good=True)
        self.intercept = lambda request, _: self.outage or self._serve(request)

    def as_instance(self):
        """These five give a program's variables. Under each, STS is this one."""
        service = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url}
        return self.as_nobody() | service | {"AWS_EC2_METADATA_DISABLED": "false"}

    def as_container(self):
        return self.as_nobody() | {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": self.url + "/container",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": CONTAINER_TOKEN,
        }

    def as_pod(self, folder):
        (token_file := folder / "web-token").write_text(self.web_token)
        web = {"AWS_WEB_IDENTITY_TOKEN_FILE": str(token_file), "AWS_ROLE_ARN": ROLE}
        return self.as_nobody() | web

    def as_user(self):
        keys = {"AWS_ACCESS_KEY_ID": self.user.key_id, "AWS_SECRET_ACCESS_KEY": self.user.secret}
        return self.as_nobody() | keys

    def as_nobody(self):
        """Azure's login and managed identity are this one too."""
        names = (
            "AWS_ENDPOINT_URL_STS",
            "AZURE_AUTHORITY_HOST",
            "AZURE_POD_IDENTITY_AUTHORITY_HOST",
        )
        return dict.fromkeys(names, self.url)

    def accepts(self, bearer_token):
        return time.time() < self.tokens.get(bearer_token, 0)

    def signer_of(self, request):
        """The Keys that have signed `request`, or else the code of AWS's error."""
        key_id = re.search(r"Credential=([^/]+)", _signed(request))
        keys = self.keys.get(key_id and key_id[1])
        if not keys or request.headers["x-amz-security-token"] != keys.token:
            return "InvalidAccessKeyId"
        if _signed(request) != authorization_of(request, keys.credentials):
            return "SignatureDoesNotMatch"
        return "ExpiredToken" if keys.has_expired else keys

    def _lend(self, who, for_good=False):
        number = next(self._numbers)
        token = None if for_good else f"token{number}+/={PASSWORD}"
        end = None if for_good else time.time() + self.lifetime
        keys = Keys(who, f"ASIA{number:016}", f"{number}+/{PASSWORD}", token, end)
        self.keys[keys.key_id] = keys
        return keys

    def _serve(self, request):
        path, query = urlsplit(request.target)[2:4]
        form = dict(parse_qsl(request.body.decode() or query))
        if request.method == "POST":
            return (
                self._grant(request, form) if path.endswith("/token") else self._sts(request, form)
            )
        if path == "/metadata/identity/oauth2/token":
            is_whole = request.headers["Metadata"] == "true" and "resource" in form
            return self._token(str) if is_whole else _json({"error": "invalid_request"}, 400)
        if path == "/container":
            is_known = _signed(request) == CONTAINER_TOKEN
            return _json(self._lend("container").fields("Token")) if is_known else Answer(401)
        return self._instance(request, path)

    def _instance(self, request, path):
        if (request.method, path) == ("PUT", "/latest/api/token"):
            has_ttl = "x-aws-ec2-metadata-token-ttl-seconds" in request.headers
            return Answer(200, _SESSION.encode()) if has_ttl else Answer(400)
        if request.headers["x-aws-ec2-metadata-token"] != _SESSION:
            return Answer(401)
        if path == _INSTANCE_ROLES + "own":
            return _json(self._lend("instance").fields("Token"))
        return Answer(200, b"own") if path == _INSTANCE_ROLES else Answer(404)

    def _sts(self, request, form):
        action, role = form["Action"], form["RoleArn"]
        if action == "AssumeRoleWithWebIdentity":
            if _signed(request) or form["WebIdentityToken"] != self.web_token:
                return _sts_error(400, "InvalidIdentityToken")
            caller = "web"
        elif isinstance(keys := self.signer_of(request), str):
            return _sts_error(403, keys)
        elif form.get("ExternalId") != self.external_ids.get(role):
            return _sts_error(403, "AccessDenied")
        else:
            caller = keys.who
        lent = self._lend(f"{caller}>{role}/{form['RoleSessionName']}").fields("SessionToken")
        fields = "".join(f"<{name}>{value}</{name}>" for name, value in lent.items())
        result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
        return Answer(200, f"<{action}Response>{result}</{action}Response>".encode())

    def _grant(self, request, form):
        client = [form.get("client_id"), form.get("client_secret") or form.get("client_assertion")]
        if _signed(request).startswith("Basic "):
            client = [*map(unquote, base64.b64decode(_signed(request)[6:]).decode().split(":"))]
        secret = self.web_token if "client_assertion" in form else CLIENT_SECRET
        if client == [CLIENT_ID, secret] and "grant_type" in form:
            return self._token(int)
        # Some services repeat what they were sent.
        return _json({"error": "invalid_client", "error_description": " ".join(client)}, 401)

    def _token(self, number_type):
        now = time.time()
        claims = {"iat": int(now) - 1, "exp": now + self.lifetime, "jti": str(next(self._numbers))}
        parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims | self.claims)]
        text = "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)
        self.tokens[text] = claims["exp"]
        return _json({"access_token": text, "expires_in": number_type(self.lifetime)})


class GuardedS3(HttpProxy):
    """A front for MinIO that takes only `identity`'s keys, until they expire.

    MinIO's own temporary keys last 15 minutes at least. `signers` has the Keys of each request that
    passed, and `refusals` the code of each other. An `intercept` works as on any HttpProxy.
    """

    def __init__(self, minio, identity):
        super().__init__(minio.port)
        self.signers = []
        self.refusals = []
        self._identity = identity
        self._root = Credentials(minio.key_id, minio.secret)

    def _forward(self, request):
        keys = self._identity.signer_of(request)
        if isinstance(keys, str):
            self.refusals.append(keys)
            return s3_error(400 if keys == "ExpiredToken" else 403, keys)
        self.signers.append(keys)
        del request.headers["x-amz-security-token"]
        _replace(request, "authorization", _signed(request).replace(";x-amz-security-token", ""))
        _replace(request, "authorization", authorization_of(request, self._root))
        return super()._forward(request)
