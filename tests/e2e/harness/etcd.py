"""A real etcd on loopback, of one member or several."""

import base64
import http.client
import json
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

from harness.installs import leave_out
from harness.waiting import free_port, wait_until


class Member:
    def __init__(self, folder, name, context):
        self.name = name
        self.port = free_port()
        self.peer_port = free_port()
        self.peer_url = f"http://127.0.0.1:{self.peer_port}"
        self.group = None  # Its group id, by which a Network knows it.
        self.options = []
        self.process = None
        self._folder = folder
        self._context = context

    def start(self):
        url = f"http{'s' if self._context else ''}://127.0.0.1:{self.port}"
        command = [
            shutil.which("etcd") or leave_out("etcd"),
            f"--name={self.name}",
            f"--data-dir={self._folder / self.name}",
            *(f"--{which}-client-urls={url}" for which in ("listen", "advertise")),
            *(f"--{which}-peer-urls={self.peer_url}" for which in ("listen", "initial-advertise")),
            *self.options,
        ]
        with open(self._folder / f"{self.name}.log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, group=self.group)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def call(self, path, **request):
        """None unless it answers with a success."""
        if self._context:
            link = http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=3, context=self._context
            )
        else:
            link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=3)
        try:
            link.request("POST", f"/v3/{path}", json.dumps(request))
            response = link.getresponse()
            return json.load(response) if response.status == 200 else None
        except (OSError, http.client.HTTPException):
            return None
        finally:
            link.close()

    @property
    def is_leader(self):
        status = self.call("maintenance/status")
        return status and status.get("leader") == status["header"]["member_id"]


class Etcd:
    """Use it in a `with` block. With an `authority` it speaks TLS."""

    def __init__(self, size=1, *options, authority=None):
        self._folder = Path(tempfile.mkdtemp(prefix="tailrace-etcd-"))
        self._scheme = "etcds" if authority else "etcd"
        context = authority and ssl.create_default_context(cafile=authority.path)
        if authority:
            certificate, key = authority.issue("etcd", address="127.0.0.1")
            options += (f"--cert-file={certificate}", f"--key-file={key}")
        self.members = [Member(self._folder, f"member{n}", context) for n in range(size)]
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            member.options = [f"--initial-cluster={peers}", *options]

    def __enter__(self):
        try:
            for member in self.members:
                member.start()
            self.leader()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()
        shutil.rmtree(self._folder)

    def leader(self):
        return wait_until(lambda: next((m for m in self.members if m.is_leader), None), "a leader")

    def require_login(self, password):
        """The user `feeds` may then use the prefix `tailrace`."""
        member = self.leader()
        for name in ("root", "feeds"):
            assert member.call("auth/user/add", name=name, password=password)
            assert member.call("auth/role/add", name=name)
            assert member.call("auth/user/grant", user=name, role=name)
        permission = {"permType": "READWRITE", **key_range("tailrace")}
        assert member.call("auth/role/grant", name="feeds", perm=permission)
        assert member.call("auth/enable")

    def url(self, prefix="tailrace", query="", login=""):
        hosts = ",".join(f"127.0.0.1:{member.port}" for member in self.members)
        return f"{self._scheme}://{login}{hosts}/{prefix}{query and '?'}{query}"

    def keys(self, prefix):
        found = self.leader().call("kv/range", **key_range(prefix), keys_only=True)
        return [base64.b64decode(pair["key"]).decode() for pair in found.get("kvs", [])]

    def value(self, prefix, key):
        name = base64.b64encode(f"/{prefix}/{key}".encode()).decode()
        (pair,) = self.leader().call("kv/range", key=name)["kvs"]
        return base64.b64decode(pair["value"])


def key_range(prefix):
    ends = {"key": f"/{prefix}/", "range_end": f"/{prefix}0"}
    return {name: base64.b64encode(key.encode()).decode() for name, key in ends.items()}
