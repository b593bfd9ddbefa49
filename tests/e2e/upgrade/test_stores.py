"""All that a released server has in its store, in a file or in etcd, beside running feeds."""

import json

import pytest

from feed.changefeed import QUICK, Changefeed, add_dogs
from harness import Serving
from harness.etcd import Etcd
from harness.receiver import Receiver
from serve.jobs import Job

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

# Not the harness's password, since a release shows it.
PATH = "/T0/hush"


@pytest.fixture(params=["file", "etcd"])
def store(request, tmp_path):
    if request.param == "file":
        yield tmp_path / "jobs.db"
        return
    with Etcd() as etcd:
        yield etcd.url(query="lease=3s")


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def posted_ids(receiver):
    assert {request.target for request in receiver.taken} <= {f"/hook{PATH}"}
    return [json.loads(line)["after"]["id"] for line in receiver.lines()]


def test_jobs_keep_their_state_and_connections(tailrace, released, dogs, store, receiver):
    with released():
        serving = Serving(tailrace, "serve", [dogs.url()], store=store)
    serving.sql(f"CREATE EXTERNAL CONNECTION other AS '{dogs.url()}'")
    serving.sql(f"CREATE EXTERNAL CONNECTION hook AS '{receiver.uri()}{PATH}'")
    running = Job(serving, "dogs", "source = 'other'", folder="running")
    paused, canceled = (Job(serving, folder=name) for name in ("paused", "canceled"))
    hook = serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{receiver.uri()}{PATH}' WITH {QUICK}")
    for job in (running, paused, canceled):
        job.wait_for_ids([1, 2])
    serving.process.wait_for(lambda: posted_ids(receiver) == [1, 2])
    serving.sql(f"PAUSE JOB {paused.id}; PAUSE JOB {hook}; CANCEL JOB {canceled.id}")
    statuses = {paused.id: "paused", hook: "paused", canceled.id: "canceled", running.id: "running"}
    for job_id, status in statuses.items():
        serving.wait_for_status(job_id, status)
    serving.process.kill()

    add_dogs(dogs, 3)
    serving.start()
    running.wait_for_ids([1, 2, 3])
    assert {job["id"]: job["status"] for job in serving.jobs()} == statuses
    assert paused.out.ids() == [1, 2]
    serving.sql(f"RESUME JOB {paused.id}; RESUME JOB {hook}")
    paused.wait_for_ids([1, 2, 3])
    serving.process.wait_for(lambda: 3 in posted_ids(receiver))
    assert posted_ids(receiver) == [1, 2, 3]
    assert canceled.out.ids() == [1, 2]

    for statement in ["SHOW JOBS", "SHOW CHANGEFEED JOBS", "SHOW EXTERNAL CONNECTIONS"]:
        shown = str(serving.sql(statement))
        assert f"{receiver.port}/redacted" in shown
        assert PATH not in shown
    assert PATH not in serving.get("/api/v1/jobs").text + serving.process.stderr


def test_a_job_that_signs_for_another_endpoint_waits_until_that_is_listed(
    tailrace, released, dogs, store, minio, prefix
):
    keys = {"AWS_ACCESS_KEY_ID": minio.key_id, "AWS_SECRET_ACCESS_KEY": minio.secret}
    uri = prefix.uri(AUTH="implicit", **dict.fromkeys(keys))
    with released():
        serving = Serving(tailrace, "serve", [dogs.url()], keys, store=store)
    job = serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{uri}' WITH {QUICK}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2])
    serving.process.stop()

    add_dogs(dogs, 3)
    serving.start()
    assert "implicit_auth_endpoints" in serving.wait_for_status(job, "paused")["fix"]
    serving.process.stop()
    serving.start(TAILRACE_IMPLICIT_AUTH_ENDPOINTS=f"http://127.0.0.1:{minio.port}")
    serving.sql(f"RESUME JOB {job}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2, 3])


def test_run_takes_a_webhooks_path_out_of_its_store_and_resumes(tailrace, released, dogs, receiver):
    feed = Changefeed(tailrace, dogs.url(), receiver)
    feed.uri += PATH
    with released():
        feed.catch_up()
    assert PATH.encode() in feed.store.read_bytes()
    add_dogs(dogs, 3)
    feed.catch_up()
    assert posted_ids(receiver) == [1, 2, 3]
    assert not any(PATH.encode() in file.read_bytes() for file in feed.store.parent.glob("*.db*"))
