"""What differs between etcd's releases, and between ways to start it."""

import json

import pytest

from cluster.nodes import Nodes
from feed.changefeed import add_dogs
from harness import PASSWORD
from harness.etcd import Etcd
from harness.http_proxy import Answer, HttpProxy
from serve.jobs import Job

pytestmark = pytest.mark.servers("mariadb")


def as_in_3_6(request, forward):
    """Its errors have no `error`. This proxy cannot pass a watch, so the node finds it broken."""
    if request.target.endswith("/watch"):
        return None
    answer = forward()
    if answer.status == 200:
        return answer
    error = json.loads(answer.body)
    return Answer(answer.status, json.dumps({k: error[k] for k in ("code", "message")}).encode())


def test_errors_with_only_a_message(tailrace, dogs):
    with Etcd(1, "--bcrypt-cost=4") as etcd, HttpProxy(etcd.members[0].port) as proxy:
        proxy.intercept = as_in_3_6
        etcd.require_login(PASSWORD)

        def store(password):
            return f"etcd://feeds:{password}@127.0.0.1:{proxy.port}/tailrace"

        arguments = ("serve", "--listen", "127.0.0.1:0", "--store", store("wrong"))
        tailrace.run(*arguments, expect=1).assert_error("authentication failed", fix="password")
        job = Job(Nodes(tailrace, store(PASSWORD), dogs.url()).add())
        job.wait_for_ids([1, 2])
        etcd.members[0].kill()  # It forgets its tokens.
        etcd.members[0].start()
        add_dogs(dogs, 3)
        job.wait_for_ids([1, 2, 3])


def test_an_etcd_without_its_gateway(tailrace):
    with HttpProxy(None) as etcd:
        etcd.intercept = lambda *_: Answer(404, b"404 page not found\n")
        store = f"etcd://127.0.0.1:{etcd.port}/tailrace"
        node = tailrace.start("serve", "--listen", "127.0.0.1:0", "--store", store)
        node.wait_for_stderr("enable-grpc-gateway")
