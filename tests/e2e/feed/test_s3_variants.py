"""Buckets and stores that are stricter than MinIO, which a proxy makes it act like."""

import signal
from urllib.parse import parse_qs, urlsplit

import pytest
from botocore.credentials import Credentials

from feed.changefeed import add_dogs, assert_says
from feed.destinations import Prefix
from harness.http_proxy import Answer, s3_error
from harness.identity import authorization_of
from harness.minio import KEY_ID, PROBE_NAME, SECRET

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def feed(dogs, changefeed, prefix, s3_proxy):
    feed = changefeed(dogs, "resolved", into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port)
    return feed


def is_completion(request):
    return request.method == "POST" and "uploadId" in request.target


def is_conditional(request):
    return "if-none-match" in request.headers


def refuse(proxy, is_refused, answer):
    proxy.intercept = lambda request, forward: answer if is_refused(request) else forward()


def test_the_probe_leaves_nothing_or_else_one_hidden_file(feed, prefix, s3_proxy, minio):
    def deletes_an_object(request):
        return request.method == "DELETE" and "uploadId" not in request.target

    def probe_files():
        listing = minio.client.list_objects_v2(Bucket=prefix.bucket.name, Prefix="feed/.t")
        return [(item["Key"], item["Size"]) for item in listing.get("Contents", [])]

    feed.catch_up()
    assert not probe_files()
    s3_proxy.requests.clear()
    refuse(s3_proxy, deletes_an_object, s3_error(403, "AccessDenied"))
    for _ in range(2):
        assert not feed.catch_up().warnings
    assert probe_files() == [(f"feed/{PROBE_NAME}", 1)]
    assert sum(map(deletes_an_object, s3_proxy.requests)) == 1
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2], [])


def test_a_key_that_may_not_abort_fails_before_the_feed_starts(feed, s3_proxy):
    refuse(s3_proxy, lambda request: request.method == "DELETE", s3_error(403, "AccessDenied"))
    feed.run(expect=1).assert_error("cannot abort", fix="s3:AbortMultipartUpload")
    feed.out.bucket.expire_uploads()


def test_object_lock(feed, minio, s3_proxy):
    prefix = Prefix(minio.bucket(ObjectLockEnabledForBucket=True))
    rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    minio.client.put_object_lock_configuration(
        Bucket=prefix.bucket.name,
        ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule},
    )
    # MinIO checks the header, but only Amazon insists on it.
    error = b"<Error><Code>InvalidRequest</Code><Message>Content-MD5 is required</Message></Error>"
    refuse(
        s3_proxy,
        lambda request: request.method == "PUT" and "content-md5" not in request.headers,
        Answer(400, error),
    )
    feed.uri = prefix.uri(port=s3_proxy.port, AWS_SKIP_CHECKSUM="true")
    feed.run(expect=1).assert_error(PROBE_NAME, fix="AWS_SKIP_CHECKSUM")
    feed.uri = prefix.uri(port=s3_proxy.port)
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2], [])


def test_a_key_that_may_not_decrypt_fails_before_the_feed_starts(feed, prefix, s3_proxy):
    refuse(s3_proxy, is_completion, s3_error(403, "AccessDenied"))
    refused = feed.run(expect=1).assert_error(PROBE_NAME, fix="kms:GenerateDataKey and kms:Decrypt")
    assert "streaming from" not in refused.stderr
    assert not prefix.leftovers()


@pytest.mark.parametrize(("status", "code"), [(501, "NotImplemented"), (400, "InvalidArgument")])
def test_a_store_that_refuses_conditions(status, code, dogs, feed, prefix, s3_proxy):
    refuse(s3_proxy, is_conditional, s3_error(status, code))
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.options.remove("resolved")
    for point in ("after-checkpoint", "during-recovery"):
        feed.run(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": point})
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2, 3], [])
    assert any(name.endswith(".RESOLVED") for name in prefix.names())


def test_without_conditions_anothers_file_is_still_not_replaced(feed, prefix, s3_proxy):
    refuse(s3_proxy, is_conditional, s3_error(501, "NotImplemented"))
    feed.run(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": "after-checkpoint"})
    key = prefix.bucket.uploads()[0]
    prefix.bucket.put(key, b"theirs")
    assert_says(feed.catch_up(expect=1), "a file that this feed did not write")
    assert prefix.bucket.read(key) == b"theirs"
    prefix.bucket.expire_uploads()  # MinIO would list it in other tests' buckets.


def test_tables_are_refused_a_store_that_refuses_conditions(feed, s3_proxy):
    refuse(s3_proxy, is_conditional, s3_error(501, "NotImplemented"))
    feed.uri = "iceberg+" + feed.uri
    feed.options.remove("resolved")
    feed.run(expect=1).assert_error("NotImplemented", fix="REST catalog")


def test_a_store_that_ignores_conditions(feed, prefix, s3_proxy):
    def ignore(request, forward):
        if is_conditional(request):
            del request.headers["if-none-match"]
            signed = request.headers["authorization"].replace(";if-none-match", "")
            request.headers.replace_header("authorization", signed)
            signed = authorization_of(request, Credentials(KEY_ID, SECRET))
            request.headers.replace_header("authorization", signed)
        return forward()

    s3_proxy.intercept = ignore
    for point in ("after-first-publish", "during-recovery"):
        feed.run(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": point})
    assert not feed.catch_up().warnings
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2], [])


def test_a_conflict_loses_nothing_while_the_upload_is_there(feed, prefix, s3_proxy):
    conflict = s3_error(409, "ConditionalRequestConflict")
    refuse(s3_proxy, lambda request: is_completion(request) and is_conditional(request), conflict)
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2], [])


def test_a_conflict_that_takes_the_upload_is_a_loss(dogs, feed, prefix, s3_proxy, minio):
    def conflict(request, forward):
        if (
            not is_completion(request)
            or not is_conditional(request)
            or "dogs" not in request.target
        ):
            return forward()
        (upload,) = parse_qs(urlsplit(request.target).query)["uploadId"]
        (key,) = prefix.bucket.uploads()
        minio.client.abort_multipart_upload(Bucket=prefix.bucket.name, Key=key, UploadId=upload)
        return s3_error(409, "ConditionalRequestConflict")

    feed.catch_up()
    add_dogs(dogs, 3)
    s3_proxy.intercept = conflict
    assert_says(feed.catch_up(expect=3), "is lost")
    s3_proxy.intercept = lambda _, forward: forward()
    feed.catch_up("--rescan")
    assert prefix.ids() == [1, 2, 1, 2, 3]


@pytest.mark.parametrize(("flags", "ids"), [((), [1, 2, 3, 4]), (("--skip",), [1, 2, 4])])
def test_a_file_that_is_refused_strands_no_feed(flags, ids, dogs, feed, prefix, s3_proxy):
    """Either the store is mended, or the file is given up."""
    feed.catch_up()
    add_dogs(dogs, 3)
    refusal = s3_error(400, "InvalidRequest")
    refuse(s3_proxy, lambda request: is_completion(request) and "dogs" in request.target, refusal)
    assert_says(feed.catch_up(expect=3), "400 InvalidRequest", "--skip")
    if flags:
        feed.catch_up(*flags)
    s3_proxy.intercept = lambda _, forward: forward()
    add_dogs(dogs, 4)
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == (ids, [])
