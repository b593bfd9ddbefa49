"""Who checks the tokens that a broker's CHECKED listener gets."""

import base64
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest

from harness.http_proxy import Answer
from harness.identity import CLIENT_ID, CLIENT_SECRET, Identity

REGION = "eu-west-1"


def oidc(identity, secret=CLIENT_SECRET):
    """A sink's parameters."""
    return {
        "sasl_enabled": "true",
        "sasl_mechanism": "OAUTHBEARER",
        "sasl_client_id": CLIENT_ID,
        "sasl_client_secret": base64.b64encode(secret.encode()).decode(),
        "sasl_token_url": identity.token_url,
    }


class Checker(Identity):
    """Takes its own bearer tokens, and MSK's that are signed with its keys, until they expire.

    `logins` has each accepted token, or for MSK its Keys. `grants` has the form of each request for
    a bearer token.
    """

    def __init__(self, kafka, lifetime=3600):
        super().__init__(lifetime)
        self.claims = {"sub": "root"}
        self.logins = []
        self.refused = []
        self.extensions = set()
        self.grants = []
        self.busy_answers = 0
        kafka.checker_file.write_text(self.url)
        lend = self.intercept
        self.intercept = lambda request, forward: self._check(request) or lend(request, forward)

    def _check(self, request):
        text = request.body.decode()
        if request.target == "/extension":
            self.extensions.add(text)
            return Answer(200)
        if request.target == "/token":
            self.grants.append(dict(parse_qsl(text)))
        if request.target != "/check":
            return None
        if self.busy_answers:
            self.busy_answers -= 1
            return Answer(200, b"Too many connects")
        if self.accepts(text):
            self.logins.append(text)
            return Answer(200, b"%d" % (self.tokens[text] * 1000))
        if "." not in text and (keys := self._msk_signer(text)):
            self.logins.append(keys)
            return Answer(200, b"%d" % ((keys.expiration or 4e9) * 1000))
        self.refused.append(text)
        return Answer(200, b"invalid_token")

    def _msk_signer(self, token):
        url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
        given = dict(parse_qsl(url.query))
        keys = self.keys.get(given["X-Amz-Credential"].split("/")[0])
        if not keys or keys.has_expired or url.netloc != f"kafka.{REGION}.amazonaws.com":
            return None
        twin = AWSRequest("GET", f"https://{url.netloc}/?Action=kafka-cluster%3AConnect")
        twin.context["timestamp"] = given["X-Amz-Date"]
        signer = SigV4QueryAuth(keys.credentials, "kafka-cluster", REGION, given["X-Amz-Expires"])
        signer._modify_request_before_signing(twin)
        text = signer.string_to_sign(twin, signer.canonical_request(twin))
        return keys if signer.signature(text, twin) == given["X-Amz-Signature"] else None
