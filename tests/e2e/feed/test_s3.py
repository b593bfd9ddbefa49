"""The S3 sink against MinIO."""

import collections
import re
import signal
from urllib.parse import parse_qsl, urlsplit

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from feed.changefeed import add_dogs, assert_says, fill
from feed.destinations import Prefix
from harness import PASSWORD
from harness.http_proxy import Answer, s3_error
from harness.minio import KEY_ID, SECRET, Minio

pytestmark = pytest.mark.servers("mariadb")


@pytest.mark.servers("mariadb", "mysql-8.4")
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_office_dogs(host, db, tailrace):
    db.sql("CREATE TABLE office_dogs (id INT PRIMARY KEY, name TEXT)")
    db.sql("INSERT INTO office_dogs VALUES (1, 'Petee H'), (2, 'Carl')")
    with Minio("miniominio", "miniominio13") as minio:
        bucket = minio.bucket("miniobucket")
        process = tailrace.start(
            "run",
            db.url(user="root", password=None),
            "CREATE CHANGEFEED FOR TABLE office_dogs INTO\n"
            "  'experimental-s3://miniobucket/dogs?AWS_ACCESS_KEY_ID=miniominio"
            f"&AWS_SECRET_ACCESS_KEY=miniominio13&AWS_ENDPOINT=http://{host}:{minio.port}"
            "&AWS_REGION=us-east-1'\n  with updated;",
        )
        process.wait_for(bucket.keys, "the first file")
        db.sql("UPDATE office_dogs SET name = 'Carl H' WHERE id = 2")
        process.stop()
        tailrace.run(*process.arguments, "--until", "now")
        (first_name, first), (second_name, second) = bucket.files("").items()
        assert not minio.uploads_on_disk()

    name = r"dogs/(\d{4})-(\d\d)-(\d\d)/\1\2\3\d{25}-[0-9a-f]{16}-1-\d+-%s-office_dogs-1\.ndjson"
    assert re.fullmatch(name % "00000000", first_name)
    assert re.fullmatch(name % "0000000[01]", second_name)
    scan_time, update_time = (re.search(rb"\d{19}\.0{10}", text)[0] for text in (first, second))
    assert first == (
        b'{"after": {"id": 1, "name": "Petee H"}, "key": [1], "updated": "%s"}\n'
        b'{"after": {"id": 2, "name": "Carl"}, "key": [2], "updated": "%s"}\n'
    ) % (scan_time, scan_time)
    assert second == (
        b'{"after": {"id": 2, "name": "Carl H"}, "key": [2], "updated": "%s"}\n' % update_time
    )
    assert update_time > scan_time
    assert "miniominio13" not in process.stderr
    assert b"miniominio13" not in (tailrace.folder / "tailrace.db").read_bytes()


def test_a_file_of_several_parts(db, changefeed, prefix):
    fill(db, "dogs", 12)
    db.sql("ALTER TABLE dogs MODIFY v MEDIUMTEXT; UPDATE dogs SET v = REPEAT(MD5(id), 32000)")
    feed = changefeed(db, "initial_scan = 'only'", into=prefix)
    feed.options[0] = "min_checkpoint_frequency = '1h'"
    feed.run()
    (name,) = prefix.names()
    head = prefix.bucket.head(f"feed/{name}")
    assert (head["ETag"][-3:], head["ContentType"]) == ('-3"', "application/x-ndjson")
    assert [(row["id"], row["v"]) for row in prefix.rows()] == db.sql("SELECT * FROM dogs")


def test_signatures_are_botocores(db, changefeed, minio, s3_proxy):
    fill(db, "`a b+é=&?#~*`", 1)
    prefix = Prefix(minio.bucket(), "x y/+=ü")
    feed = changefeed(db, "resolved", into=prefix, tables="*")
    feed.uri = prefix.uri(port=s3_proxy.port, S3_STORAGE_CLASS="REDUCED_REDUNDANCY")
    feed.catch_up()
    assert prefix.ids("a b+é=&?#~*") == [1]
    assert {request.method for request in s3_proxy.requests} == {"DELETE", "GET", "POST", "PUT"}
    signer = S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", "us-east-1")
    for request in s3_proxy.requests:
        signed, signature = re.search(
            r"SignedHeaders=(.*), ?Signature=(.*)", request.headers["authorization"]
        ).groups()
        target = urlsplit(request.target)
        same = AWSRequest(
            request.method,
            f"http://{request.headers['host']}{target.path}",
            {name: request.headers[name] for name in signed.split(";")},
            request.body,
            parse_qsl(target.query, keep_blank_values=True),
        )
        same.context["timestamp"] = request.headers["x-amz-date"]
        text = signer.string_to_sign(same, signer.canonical_request(same))
        assert signature == signer.signature(text, same)
        assert request.headers["x-amz-content-sha256"] == signer.payload(same)


@pytest.mark.parametrize(
    ("parameters", "phrases"),
    [
        ({"AWS_ACCESS_KEY_ID": "other"}, ["InvalidAccessKeyId", "fix: check AWS_ACCESS_KEY_ID"]),
        (
            {"AWS_SECRET_ACCESS_KEY": PASSWORD},
            ["SignatureDoesNotMatch", "fix: check AWS_SECRET_ACCESS_KEY"],
        ),
        ({"bucket": "absent"}, ["NoSuchBucket", "fix: create the bucket absent"]),
        ({"AWS_ENDPOINT": "closed"}, ["fix: check that an S3 server answers"]),
    ],
    ids=["key", "secret", "bucket", "endpoint"],
)
def test_a_wrong_sink_fails_before_the_feed_starts(
    parameters, phrases, dogs, changefeed, prefix, proxy_to
):
    feed = changefeed(dogs, into=prefix)
    parameters = dict(parameters)
    if "AWS_ENDPOINT" in parameters:
        closed = proxy_to(prefix.bucket.minio.port)
        closed.refuse()
        parameters["AWS_ENDPOINT"] = f"http://127.0.0.1:{closed.port}"
    bucket = parameters.pop("bucket", prefix.bucket.name)
    feed.uri = prefix.uri(**parameters).replace(prefix.bucket.name, bucket)
    refused = feed.run(expect=1)
    assert_says(refused, *phrases)
    assert "streaming from" not in refused.stderr
    feed.uri = prefix.uri()
    feed.catch_up()
    assert prefix.ids() == [1, 2]


def test_a_revoked_key_pauses_it_and_a_new_one_resumes_it(dogs, changefeed):
    with Minio() as minio:
        feed = changefeed(dogs, into=Prefix(minio.bucket()))
        process = feed.follow(lines=2)
        process.wait_for(lambda: b"pending" not in feed.sink_notes(), "the commit to end")
        minio.kill()
        minio.key_id, minio.secret = "second", PASSWORD + "2"
        minio.client = minio.connect("s3")
        minio.start()
        add_dogs(dogs, 3)
        assert_says(process.wait(3), "the feed is paused", "InvalidAccessKeyId")
        feed.uri = feed.out.uri()
        feed.catch_up()
        assert feed.out.ids() == [1, 2, 3]


PROCESS_OUTPUT = f'{{"Version": 1, "AccessKeyId": "{KEY_ID}", "SecretAccessKey": "{SECRET}"}}'
IMPLICIT = {
    "environment": ({"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}, {}),
    "file": (
        {"AWS_PROFILE": "feeds"},
        {"credentials": f"[feeds]\naws_access_key_id={KEY_ID}\naws_secret_access_key={SECRET}\n"},
    ),
    "process": (
        {},
        {"config": "[default]\ncredential_process = cat .aws/keys\n", "keys": PROCESS_OUTPUT},
    ),
}


def implicit_uri(prefix, **more):
    return prefix.uri(AUTH="implicit", AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, **more)


@pytest.mark.parametrize("place", IMPLICIT)
def test_implicit_credentials(place, dogs, changefeed, prefix, tmp_path):
    environment, files = IMPLICIT[place]
    (tmp_path / ".aws").mkdir()
    for name, text in files.items():
        (tmp_path / ".aws" / name).write_text(text)
    feed = changefeed(dogs, into=prefix)
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.uri = implicit_uri(prefix)
    feed.catch_up(env=environment)
    assert prefix.ids() == [1, 2, 3]


def test_implicit_credentials_that_are_nowhere(dogs, changefeed, prefix, s3_proxy):
    feed = changefeed(dogs, into=prefix)
    feed.uri = implicit_uri(prefix, port=s3_proxy.port)
    assert_says(feed.run(expect=1), "found no AWS credentials")
    assert not s3_proxy.requests


def test_a_session_token(dogs, changefeed, prefix, minio):
    role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "test"}
    keys = minio.connect("sts").assume_role(**role)["Credentials"]
    feed = changefeed(dogs, into=prefix)
    feed.uri = prefix.uri(
        AWS_ACCESS_KEY_ID=keys["AccessKeyId"],
        AWS_SECRET_ACCESS_KEY=keys["SecretAccessKey"],
        AWS_SESSION_TOKEN=keys["SessionToken"],
    )
    assert keys["SessionToken"] not in feed.catch_up().stderr
    assert keys["SessionToken"].encode() not in feed.store.read_bytes()
    assert prefix.ids() == [1, 2]


def lose_the_answer(forward):
    forward()


FAILURES = {
    "throttled": lambda _: s3_error(503, "SlowDown"),
    "429": lambda _: Answer(429),
    "502 page": lambda _: Answer(502, b"<html>Bad Gateway"),
    "200 with an error": lambda _: s3_error(200, "InternalError"),
    "500 after success": lambda forward: forward() and s3_error(500, "InternalError"),
    "cut": lambda _: None,
    "cut after success": lose_the_answer,
}


@pytest.mark.parametrize("failure", FAILURES)
def test_every_request_fails_once(failure, dogs, changefeed, prefix, s3_proxy):
    tries = collections.Counter()

    def intercept(request, forward):
        tries[request.method, request.target] += 1
        is_first = tries[request.method, request.target] == 1
        return FAILURES[failure](forward) if is_first else forward()

    s3_proxy.intercept = intercept
    feed = changefeed(dogs, "resolved", into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port)
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2], [])
    assert prefix.names()[-1].endswith(".RESOLVED")


def test_a_stop_during_an_outage_is_clean_and_loses_nothing(dogs, changefeed, prefix, s3_proxy):
    feed = changefeed(dogs, into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port)
    process = feed.follow(lines=2)
    s3_proxy.intercept = lambda *_: s3_error(503, "SlowDown")
    s3_proxy.requests.clear()
    add_dogs(dogs, 3)
    process.wait_for(lambda: len(s3_proxy.requests) > 2, "retries")
    process.stop()
    s3_proxy.intercept = lambda _, forward: forward()
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == ([1, 2, 3], [])


@pytest.mark.parametrize(
    ("answer", "ids"), [("--skip", [1, 2, 4]), ("--rescan", [1, 2, 1, 2, 3, 4])]
)
def test_an_upload_that_expired_after_its_checkpoint(answer, ids, dogs, changefeed, prefix):
    feed = changefeed(dogs, into=prefix)
    feed.catch_up()
    add_dogs(dogs, 3)
    feed.run(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": "after-checkpoint"})
    prefix.bucket.expire_uploads()
    assert_says(feed.catch_up(expect=3), "is lost", "--rescan", "--skip")
    feed.catch_up(answer)
    add_dogs(dogs, 4)
    feed.catch_up()
    assert (prefix.ids(), prefix.leftovers()) == (ids, [])


def lose_a_commit(feed, prefix):
    feed.run(expect=-signal.SIGKILL, env={"TAILRACE_CRASH_AT": "after-checkpoint"})
    prefix.bucket.expire_uploads()


def test_a_pause_counts_the_files_that_a_skip_may_give_up(dogs, changefeed, prefix):
    for table in ("a", "b", "c"):
        fill(dogs, table, 1)
    feed = changefeed(dogs, "initial_scan = 'no'", into=prefix, tables="a, b, c")
    feed.catch_up()
    dogs.sql("BEGIN; DELETE FROM a; DELETE FROM b; DELETE FROM c; COMMIT")
    lose_a_commit(feed, prefix)
    assert_says(feed.catch_up(expect=3), "is lost", "up to 2 more")
    assert feed.catch_up("--skip").stderr.count("going on without") == 3


def test_a_key_that_may_not_list_is_told_so(dogs, changefeed, prefix, s3_proxy):
    feed = changefeed(dogs, into=prefix)
    feed.uri = prefix.uri(port=s3_proxy.port)
    feed.catch_up()
    add_dogs(dogs, 3)
    lose_a_commit(feed, prefix)
    s3_proxy.intercept = lambda asked, forward: Answer(403) if asked.method == "HEAD" else forward()
    assert_says(feed.catch_up(expect=1), "whether", "s3:ListBucket on the bucket")
