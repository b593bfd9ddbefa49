"""Microsoft's emulator of Azure Blob on loopback, and its containers as a reader sees them."""

import base64
import contextlib
import hmac
import http.client
import itertools
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from harness.daemon import Daemon
from harness.http_proxy import HttpProxy, s3_error
from harness.installs import CACHE, leave_out
from harness.minio import PROBE_NAME
from harness.server import PASSWORD
from harness.waiting import free_port, wait_until

ACCOUNT = "feeds"
_KEY_BYTES = b"\xfb\xff\xfe" + PASSWORD.encode()  # In base64, it starts with + and /.
KEY = base64.b64encode(_KEY_BYTES).decode()

_numbers = itertools.count(1)


def _account_signature():
    """A query that allows everything. Unlike Shared Key, it is the same for each request."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2999-01-01", "sv": "2019-12-12"}
    text = "{0}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(ACCOUNT, **fields)
    signature = hmac.digest(_KEY_BYTES, text.encode(), "sha256")
    return urlencode(fields | {"sig": base64.b64encode(signature)})


class Azurite(Daemon):
    """Use it in a `with` block. It keeps everything in memory."""

    def __init__(self):
        self._script = CACHE / "servers/azurite/node_modules/.bin/azurite-blob"
        self._node = (self._script.exists() and shutil.which("node")) or leave_out("azurite")
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-azurite-"))
        self.port = free_port()

    def start(self):
        place = ["--blobHost", "127.0.0.1", "--blobPort", str(self.port)]
        flags = ["--disableTelemetry", "--inMemoryPersistence", "--silent"]
        environment = {"HOME": str(self.folder), "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
        self._launch([self._node, self._script, *place, *flags], environment)
        wait_until(self._answers, "Azurite to start")
        return self

    def container(self):
        return Container(self, f"container{next(_numbers)}")

    def ask(self, method, path, body=None, headers=None, **query):
        """The headers and the body of a success."""
        target = f"/{ACCOUNT}/{quote(path)}?{urlencode(query)}&{_account_signature()}"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            answer = response.read()
        assert response.status // 100 == 2, answer
        return response.headers, answer

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"Azurite did not start:\n{(self.folder / 'log').read_text()}")
        with contextlib.suppress(OSError):
            return self.ask("GET", "", comp="list")


class Container:
    """A new container, with the methods of harness.minio.Bucket."""

    def __init__(self, azurite, name):
        self.azurite = azurite
        self.name = name
        azurite.ask("PUT", name, restype="container")

    def uri(self, prefix="feed", *, port=None, **parameters):
        """A sink URI. `port` is a proxy's; a parameter set to None is left out."""
        usual = {
            "AZURE_ACCOUNT_NAME": ACCOUNT,
            "AZURE_ACCOUNT_KEY": KEY,
            "AZURE_ENDPOINT": f"http://127.0.0.1:{port or self.azurite.port}/{ACCOUNT}",
        }
        given = {name: value for name, value in (usual | parameters).items() if value is not None}
        assert "AZURE_ENDPOINT" in given, "without an endpoint, requests would go to Azure"
        query = urlencode(given, safe=":/", quote_via=quote)
        return f"azure-blob://{self.name}/{quote(prefix)}?{query}"

    def keys(self, prefix="", after="", **query):
        """In byte order, and without the probe's file. To Azurite, a marker is a name."""
        names = []
        while after is not None:
            page = {"restype": "container", "comp": "list", "prefix": prefix, "marker": after}
            _, answer = self.azurite.ask("GET", self.name, **page, **query)
            listing = ElementTree.fromstring(answer)
            names += [name.text for name in listing.iterfind("Blobs/Blob/Name")]
            after = listing.findtext("NextMarker") or None
        return sorted(name for name in names if not name.endswith(PROBE_NAME))

    def read(self, key):
        return self.azurite.ask("GET", f"{self.name}/{key}")[1]

    def head(self, key):
        return self.azurite.ask("HEAD", f"{self.name}/{key}")[0]

    def put(self, key, contents):
        self.azurite.ask("PUT", f"{self.name}/{key}", contents, {"x-ms-blob-type": "BlockBlob"})

    def delete(self, key):
        self.azurite.ask("DELETE", f"{self.name}/{key}")

    def uploads(self):
        """The names that have only uncommitted blocks."""
        return sorted({*self.keys(include="uncommittedblobs")} - {*self.keys()})

    def expire_uploads(self):
        """A commit drops the blocks that it does not list."""
        for key in self.uploads():
            self.azurite.ask("PUT", f"{self.name}/{key}", b"<BlockList/>", comp="blocklist")
            self.delete(key)


class GuardedAzurite(HttpProxy):
    """A front for Azurite that takes only `identity`'s tokens, until they expire.

    Azurite itself takes tokens only over TLS, and does not check who made them. `tokens` has the
    token of each request that passed, and `refusals` that of each other.
    """

    def __init__(self, azurite, identity):
        super().__init__(azurite.port)
        self.tokens = []
        self.refusals = []
        self._identity = identity

    def _forward(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme != "Bearer" or not self._identity.accepts(token):
            self.refusals.append(token)
            return s3_error(401, "InvalidAuthenticationInfo")  # Azure's errors have S3's shape.
        self.tokens.append(token)
        del request.headers["authorization"]
        request.target += ("&" if "?" in request.target else "?") + _account_signature()
        return super()._forward(request)
