"""The Azure sink against Azurite. tests/e2e/contract/ has what it shares with other sinks."""

import io
import signal

import pyarrow.parquet
import pytest

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import Prefix
from harness.azurite import KEY, GuardedAzurite
from harness.http_proxy import HttpProxy
from harness.identity import CLIENT_ID, CLIENT_SECRET, Identity

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def identity():
    with Identity() as running:
        yield running


@pytest.fixture
def guarded(azurite, identity):
    with GuardedAzurite(azurite, identity) as front:
        yield front


def crash(feed, point):
    feed.catch_up(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": point})


def test_odd_names_each_scheme_and_a_secret_key(db, changefeed, azurite):
    fill(db, "`a b+é=&?#~*%`", 1)
    blobs = Prefix(azurite.container(), "x y/+=ü")
    feed = changefeed(db, "resolved", into=blobs, tables="*")
    for number, scheme in enumerate(("azure-blob", "azure-storage", "azure"), start=2):
        feed.uri = blobs.uri().replace("azure-blob", scheme)
        assert KEY[4:] not in feed.catch_up().stderr
        db.sql(f"INSERT INTO `a b+é=&?#~*%` VALUES ({number}, '')")
    assert blobs.ids("a b+é=&?#~*%") == [1, 2, 3]
    assert blobs.names()[-1].endswith(".RESOLVED")
    assert not blobs.leftovers()
    assert KEY[4:].encode() not in feed.store.read_bytes()


def test_a_file_of_several_blocks(db, changefeed, blobs):
    fill(db, "dogs", 12)
    db.sql("ALTER TABLE dogs MODIFY v MEDIUMTEXT; UPDATE dogs SET v = REPEAT(MD5(id), 32000)")
    feed = changefeed(db, "initial_scan = 'only'", into=blobs)
    feed.options[0] = "min_checkpoint_frequency = '1h'"
    feed.run()
    (name,) = blobs.names()
    assert blobs.bucket.head(f"feed/{name}")["Content-Type"] == "application/x-ndjson"
    assert [(row["id"], row["v"]) for row in blobs.rows()] == db.sql("SELECT * FROM dogs")


def test_csv_with_gzip(dogs, changefeed, blobs):
    options = ("initial_scan = 'only'", "format = 'csv'", "compression = 'gzip'")
    changefeed(dogs, *options, into=blobs).run()
    assert blobs.lines() == ["1,Petee H", "2,Carl"]


def test_parquet(dogs, changefeed, blobs):
    changefeed(dogs, "format = 'parquet'", into=blobs).catch_up()
    files = [pyarrow.parquet.ParquetFile(io.BytesIO(file)) for file in blobs.files().values()]
    names = [name for file in files for name in file.read(use_threads=False)["name"].to_pylist()]
    assert names == ["Petee H", "Carl"]


def test_a_wrong_key_or_container_fails_before_the_feed_starts(dogs, changefeed, blobs):
    feed = changefeed(dogs, into=blobs)
    feed.uri = blobs.uri(AZURE_ACCOUNT_KEY="d3Jvbmc=")
    feed.run(expect=1).assert_error("403", fix="AZURE_ACCOUNT_KEY")
    feed.uri = blobs.uri().replace(blobs.bucket.name, "absent")
    feed.run(expect=1).assert_error("ContainerNotFound", fix="create the container absent")


@pytest.mark.parametrize("point", ["before-checkpoint", "after-publish"])
def test_another_feeds_output_is_found_staged_or_published(point, dogs, changefeed, blobs):
    feed = changefeed(dogs, into=blobs)
    crash(feed, point)
    feed.store = feed.store.with_name("other.db")
    found = "the uncommitted blob" if point == "before-checkpoint" else "it has the file"
    assert_says(feed.catch_up(expect=1), found, "reuse_sink")


def test_blocks_that_expired_after_their_checkpoint(dogs, changefeed, blobs):
    feed = changefeed(dogs, into=blobs)
    feed.catch_up()
    add_dogs(dogs, 3)
    crash(feed, "after-checkpoint")
    blobs.bucket.expire_uploads()
    assert_says(feed.catch_up(expect=3), "is lost")
    feed.catch_up("--rescan")
    assert blobs.ids() == [1, 2, 1, 2, 3]


def test_anothers_blob_is_not_replaced(dogs, changefeed, blobs):
    feed = changefeed(dogs, into=blobs)
    crash(feed, "after-checkpoint")
    key = blobs.bucket.uploads()[0]
    blobs.bucket.put(key, b"theirs")
    assert_says(feed.catch_up(expect=1), "a file that this feed did not write")
    assert blobs.bucket.read(key) == b"theirs"


def test_every_answer_is_lost_once(dogs, changefeed, blobs, azurite):
    asked = set()

    def intercept(request, forward):
        answer = forward()
        if (request.method, request.target) in asked:
            return answer
        asked.add((request.method, request.target))
        return None

    with HttpProxy(azurite.port) as proxy:
        proxy.intercept = intercept
        feed = changefeed(dogs, "resolved", into=blobs)
        feed.uri = blobs.uri(port=proxy.port)
        feed.catch_up()
    assert (blobs.ids(), blobs.leftovers()) == ([1, 2], [])


def test_a_client_secret_and_then_a_managed_identity(dogs, changefeed, blobs, identity, guarded):
    without_key = {"port": guarded.port, "AZURE_ACCOUNT_KEY": None}
    client = without_key | {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": CLIENT_ID}
    feed = changefeed(dogs, into=blobs)
    feed.uri = blobs.uri(**client, AZURE_CLIENT_SECRET=CLIENT_SECRET + "wrong")
    assert_says(feed.run(expect=1, env=identity.as_nobody()), "invalid_client")
    feed.uri = blobs.uri(**client, AZURE_CLIENT_SECRET=CLIENT_SECRET)
    feed.catch_up(env=identity.as_nobody())
    assert identity.requests[-1].target == "/tenant/oauth2/v2.0/token"

    feed.uri = blobs.uri(**without_key, AUTH="implicit")
    process = feed.start(env=identity.as_nobody()).wait_for_stderr("streaming from")
    identity.tokens.clear()
    add_dogs(dogs, 3)
    feed.wait_for_lines(process, 3).stop()
    assert identity.requests[-1].target.startswith("/metadata/identity/")
    assert blobs.ids() == [1, 2, 3]
    assert guarded.refusals


def test_a_server_sends_its_token_to_no_endpoint_that_is_not_listed(
    serve, dogs, blobs, identity, guarded
):
    serving = serve(dogs.url(), env=identity.as_nobody())
    uri = blobs.uri(port=guarded.port, AZURE_ACCOUNT_KEY=None, AUTH="implicit")
    assert "implicit_auth_endpoints" in serving.refusal(f"CREATE CHANGEFEED FOR dogs INTO '{uri}'")
    assert not guarded.requests
