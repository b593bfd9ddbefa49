"""Buckets, logins and vended credentials. Each secret holds PASSWORD, which no output may show."""

import base64
import hashlib
import json
import re
from urllib.parse import parse_qsl, quote

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.table import StaticTable

from feed.changefeed import QUICK, add_dogs
from harness import PASSWORD
from harness.catalog import CatalogProxy, adds_snapshot, catalog_error
from harness.http_proxy import Answer, s3_error
from lake.checks import (
    assert_equal,
    assert_no_stray_files,
    assert_same_rows,
    await_equal,
    was_read_anew,
)
from lake.conftest import in_a_catalog
from lake.lakes import BucketLake, CatalogLake, FolderLake
from lake.seaweed import Seaweed
from lake.test_spark import assert_equal_in_spark, spark  # noqa: F401
from oracle.iceberg_values import select_for_iceberg
from tail.certificates import Authority

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

in_a_bucket = pytest.mark.parametrize("lake", ["bucket"], indirect=True)


def assert_dogs_are(table, db):
    assert_same_rows(table.scan().to_arrow().to_pylist(), select_for_iceberg(db, "dogs"))


def test_odd_names_in_an_odd_folder(db, changefeed, tmp_path):
    lake = FolderLake(tmp_path / "my läke")
    for name in ("a/b", "..", "50%25 #?:*", "犬 x"):
        db.sql(f"CREATE TABLE `{name}` (id INT PRIMARY KEY) SELECT 1 AS id UNION SELECT 2")
    feed = changefeed(db, into=lake, tables="*")
    feed.catch_up()
    db.sql("DELETE FROM `犬 x` WHERE id = 1")
    feed.catch_up()
    assert_equal(lake, db)


@in_a_bucket
def test_a_large_file_goes_in_parts_and_is_read_back(db, changefeed, lake, s3_proxy):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, b BLOB);
        INSERT INTO t SELECT seq, RANDOM_BYTES(1000) FROM seq_1_to_6000""")
    feed = changefeed(db, into=lake, tables="t")
    feed.uri = lake.uri(port=s3_proxy.port)
    feed.options.remove(QUICK)  # Each checkpoint ends a file.
    feed.catch_up()
    feed.options.append(QUICK)
    assert any("partNumber=2" in request.target for request in s3_proxy.requests)
    db.sql("DELETE FROM t WHERE id % 3 = 0")  # Enough to have the file compacted.
    process = feed.start()
    process.wait_for(
        lambda: lake.load(db.name, "t").current_snapshot().summary["total-records"] == "4000",
        "a compaction",
    )
    process.stop()
    assert_equal(lake, db)
    assert_no_stray_files(lake, db)
    assert not lake.bucket.uploads()


@in_a_bucket
def test_a_put_whose_answer_is_lost_commits_once(dogs, changefeed, lake, s3_proxy):
    lost = set()

    def lose_each_first_answer(request, forward):
        answer = forward()
        is_commit = request.method == "PUT" and request.target.endswith(".metadata.json")
        if not is_commit or request.target in lost:
            return answer
        lost.add(request.target)
        return s3_error(500, "InternalError")

    s3_proxy.intercept = lose_each_first_answer
    feed = changefeed(dogs, into=lake)
    feed.uri = lake.uri(port=s3_proxy.port)
    feed.catch_up()
    assert (len(lost), len(lake.load(dogs.name, "dogs").snapshots())) == (2, 1)
    assert_equal(lake, dogs)


@in_a_bucket
def test_a_store_that_ignores_if_none_match_is_refused(dogs, changefeed, lake, s3_proxy):
    def hide_refusal(request, forward):
        answer = forward()
        return Answer(200) if answer.status == 412 else answer

    s3_proxy.intercept = hide_refusal
    feed = changefeed(dogs, into=lake)
    feed.uri = lake.uri(port=s3_proxy.port)
    feed.catch_up(expect=1).assert_error("ignores If-None-Match", fix="REST catalog")
    assert not lake.bucket.keys()


def test_a_token_over_tls(dogs, changefeed, catalog, tmp_path):
    authority = Authority(tmp_path, "authority")
    certificate, key = authority.issue("server", address="127.0.0.1")
    trust = {"ca_cert": base64.b64encode(authority.path.read_bytes())}

    def check_token(request, forward):
        given = request.headers["Authorization"]
        if given == f"Bearer {PASSWORD}":
            return forward()
        return Answer(401, json.dumps({"error": {"message": f"{given} is unknown"}}).encode())

    with CatalogProxy(catalog.port, certificate=certificate, key=key) as proxy:
        proxy.intercept = check_token
        lake = CatalogLake(catalog, proxy.port)
        feed = changefeed(dogs, into=lake)

        def run(expect, **parameters):
            feed.uri = lake.uri(**parameters).replace("+http", "+https")
            return feed.catch_up(expect=expect)

        run(1, token=PASSWORD).assert_error("certificate", fix="ca_cert")
        assert not proxy.requests
        run(1, token=PASSWORD + "2", **trust).assert_error("401: Bearer redacted is", fix="token")
        run(0, token=PASSWORD, **trust)
    assert_equal(lake, dogs)


class TokenServer:
    """An `intercept` that gives tokens at /login, and passes on only the requests that have one."""

    def __init__(self):
        self.lifetime_seconds = 3600
        self.tokens = []
        self.revoked = set()
        self.refusals = 0

    def __call__(self, request, forward):
        if request.target == "/login":
            return self._grant(dict(parse_qsl(request.body.decode())))
        token = request.headers["Authorization"].removeprefix("Bearer ")
        if token in self.tokens and token not in self.revoked:
            return forward()
        self.refusals += 1
        return catalog_error(419, "AuthenticationTimeoutException")

    def _grant(self, form):
        login = {"client_id": "me", "client_secret": f"{PASSWORD}&+", "scope": "PRINCIPAL_ROLE:ALL"}
        if form != login | {"grant_type": "client_credentials"}:
            return Answer(401, b'{"error": "invalid_client"}')
        self.tokens.append(f"{PASSWORD}-{len(self.tokens)}")
        grant = {"access_token": self.tokens[-1], "expires_in": self.lifetime_seconds}
        return Answer(200, json.dumps(grant).encode())


@in_a_catalog
def test_oauth_tokens_are_renewed(dogs, changefeed, lake, catalog_proxy):
    server = catalog_proxy.intercept = TokenServer()
    feed = changefeed(dogs, into=lake)
    login = {
        "client_id": "me",
        "scope": "PRINCIPAL_ROLE:ALL",
        "token_url": f"http://127.0.0.1:{catalog_proxy.port}/login",
    }
    feed.uri = lake.uri(client_secret=PASSWORD, **login)
    feed.catch_up(expect=1).assert_error("invalid_client", fix="client_secret")

    feed.uri = lake.uri(client_secret=f"{PASSWORD}&+", **login)
    process = feed.start()
    await_equal(process, lake, dogs)
    server.lifetime_seconds = 1
    server.revoked.update(server.tokens)
    add_dogs(dogs, 3)
    await_equal(process, lake, dogs)
    granted = len(server.tokens)

    def is_renewed_unasked():
        dogs.sql("UPDATE dogs SET name = MD5(name)")
        return len(server.tokens) > granted

    process.wait_for(is_renewed_unasked, "a new token")
    await_equal(process, lake, dogs)
    assert (process.stop().warnings, server.refusals) == ([], 1)
    assert_equal(lake, dogs)


def is_signed_as_by_botocore(request):
    given = re.search(r"SignedHeaders=(.*), Signature=(.*)", request.headers["Authorization"])
    headers = {name: request.headers[name] for name in given[1].split(";")}
    copy = AWSRequest(request.method, f"http://{headers['host']}{request.target}", headers)
    copy.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("id", PASSWORD), "s3tables", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
    body_hash = hashlib.sha256(request.body).hexdigest()
    return (given[2], headers["x-amz-content-sha256"]) == (signature, body_hash)


@in_a_catalog
def test_sigv4_with_an_arn_as_the_prefix(dogs, changefeed, lake, catalog_proxy):
    arn = "arn:aws:s3tables:eu-west-1:123456789012:bucket/lake"
    prefix = quote(arn, safe="")

    def as_s3_tables(request, forward):
        if not is_signed_as_by_botocore(request):
            return Answer(403, b'{"message": "The signature does not match"}')
        if request.target == f"/v1/config?warehouse={prefix}":
            return Answer(200, json.dumps({"defaults": {"prefix": prefix}}).encode())
        request.target = "/v1" + request.target.removeprefix(f"/v1/{prefix}")
        return forward()

    catalog_proxy.intercept = as_s3_tables
    feed = changefeed(dogs, into=lake)
    signing = {"sigv4_service": "s3tables", "sigv4_region": "eu-west-1", "AUTH": "implicit"}
    feed.uri = lake.uri(warehouse=arn, **signing)
    keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": PASSWORD}
    wrong = keys | {"AWS_SECRET_ACCESS_KEY": PASSWORD + "2"}
    feed.catch_up(env=wrong, expect=1).assert_error("403: The signature does not match")
    feed.catch_up(env=keys)
    assert_equal(lake, dogs)


class Vendor:
    """An `intercept` that moves the catalog's tables into a bucket, and lends MinIO's keys for it.

    The catalog keeps the metadata itself, and never opens the files that this names.
    """

    def __init__(self, bucket, port):
        self.bucket = bucket
        self.port = port
        self.lent = []
        self.lend()

    def lend(self):
        role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "test"}
        self.lent.append(self.bucket.minio.connect("sts").assume_role(**role)["Credentials"])

    def __call__(self, request, forward):
        answer = forward()
        if answer.status != 200 or b'"metadata-location"' not in answer.body:
            return answer
        body = json.loads(answer.body)
        location = body["metadata"]["location"] = f"s3://{self.bucket.name}/table"
        is_asked = request.headers["X-Iceberg-Access-Delegation"] == "vended-credentials"
        if is_asked and not adds_snapshot(request):
            keys = self.lent[-1]
            body["config"] = {"s3.endpoint": f"http://127.0.0.1:{self.port}"}
            config = {
                "s3.access-key-id": keys["AccessKeyId"],
                "s3.secret-access-key": keys["SecretAccessKey"],
                "s3.session-token": keys["SessionToken"],
                "s3.session-token-expires-at-ms": f"{keys['Expiration'].timestamp() * 1000:.0f}",
            }
            body["storage-credentials"] = [{"prefix": location, "config": config}]
        return Answer(200, json.dumps(body).encode())


@in_a_catalog
def test_vended_credentials(dogs, changefeed, lake, catalog_proxy, minio, s3_proxy):
    vendor = catalog_proxy.intercept = Vendor(minio.bucket(), s3_proxy.port)
    properties = BucketLake(vendor.bucket).properties

    def stored():
        table = lake.load(dogs.name, "dogs")
        return table and StaticTable.from_metadata(table.metadata_location, properties)

    def await_rows(count):
        process.wait_for(lambda: (table := stored()) and len(table.scan().to_arrow()) == count)

    def refuse_first_keys(request, forward):
        is_first = vendor.lent[0]["AccessKeyId"] in request.headers["Authorization"]
        return s3_error(400, "ExpiredToken") if is_first else forward()

    feed = changefeed(dogs, into=lake)
    process = feed.start(env={"AWS_ACCESS_KEY_ID": "machine", "AWS_SECRET_ACCESS_KEY": PASSWORD})
    await_rows(2)
    vendor.lend()
    s3_proxy.intercept = refuse_first_keys
    dogs.sql("DELETE FROM dogs WHERE id = 1")
    await_rows(1)
    assert not process.stop().warnings
    assert_dogs_are(stored(), dogs)

    signers = {re.search(r"=(\w+)/", r.headers["Authorization"])[1] for r in s3_proxy.requests}
    assert signers == {keys["AccessKeyId"] for keys in vendor.lent}
    shown = process.stderr + feed.store.read_text(errors="replace")
    assert not any(k["SecretAccessKey"] in shown or k["SessionToken"] in shown for k in vendor.lent)


@in_a_catalog
def test_a_server_keeps_a_callers_catalog_from_its_files_and_keys(dogs, serve, lake, catalog_proxy):
    serving = serve(dogs.url(), env={"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": PASSWORD})

    def statement(**parameters):
        return f"CREATE CHANGEFEED FOR dogs INTO '{lake.uri(**parameters)}' WITH reuse_sink"

    signed = statement(AUTH="implicit", sigv4_service="glue")
    assert "implicit_auth_endpoints" in serving.refusal(signed)
    assert not catalog_proxy.requests

    job = serving.create(statement(token=PASSWORD))
    assert "--external-io-dir" in json.dumps(serving.wait_for_status(job, "paused"))
    assert all(uri.endswith(".metadata.json") for uri in lake.files(dogs.name, "dogs"))

    serving.sql(f"CANCEL JOB {job}")
    serving.wait_for_status(job, "canceled")
    lake.drop(dogs.name, "dogs")
    serving.create(statement(location=f"file://{serving.io_dir}/lake"))
    await_equal(serving.process, lake, dogs)


@pytest.mark.long
def test_a_second_catalog_with_sigv4_and_its_own_s3(dogs, changefeed):
    with Seaweed() as seaweed:
        feed = changefeed(dogs, "keep_snapshots = 2", into=seaweed)
        feed.catch_up()
        for number, change in (
            (3, "ALTER TABLE dogs ADD age INT"),
            (4, "UPDATE dogs SET age = id"),
        ):
            dogs.sql(f"{change}; DELETE FROM dogs LIMIT 1; INSERT INTO dogs (id) VALUES ({number})")
            feed.catch_up()
        assert_dogs_are(seaweed.load(dogs.name, "dogs"), dogs)


@pytest.mark.long
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("codec", ["none", "gzip"])
def test_spark_commits_in_a_folder_too(dogs, changefeed, lake, spark, codec):  # noqa: F811
    spark.conf.set(f"spark.sql.catalog.{codec}", "org.apache.iceberg.spark.SparkCatalog")
    for name, value in {"type": "hadoop", "warehouse": lake.path, "cache-enabled": "false"}.items():
        spark.conf.set(f"spark.sql.catalog.{codec}.{name}", str(value))
    table = f"{codec}.{dogs.name}.dogs"
    feed = changefeed(dogs, "keep_snapshots = 2", into=lake)
    feed.catch_up()
    spark.sql(
        f"ALTER TABLE {table} SET TBLPROPERTIES ('write.metadata.compression-codec' '{codec}')"
    )
    for turn in (3, 4, 5):
        add_dogs(dogs, turn)
        dogs.sql(f"DELETE FROM dogs LIMIT 1; ALTER TABLE dogs ADD c{turn} INT")
        assert not was_read_anew(feed.catch_up())
        assert_equal_in_spark(spark, dogs, "dogs", table)
        every_file = "options => map('rewrite-all', 'true')"
        spark.sql(f"CALL {codec}.system.rewrite_data_files(table => '{table}', {every_file})")
    assert_equal_in_spark(spark, dogs, "dogs", table)
