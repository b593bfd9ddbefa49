"""A real MinIO on loopback, and its buckets as a reader sees them."""

import itertools
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import boto3
import botocore.config
import botocore.exceptions

from harness.daemon import Daemon
from harness.installs import CACHE, leave_out
from harness.server import PASSWORD
from harness.waiting import free_port, wait_until

KEY_ID = "miniominio"
# It holds PASSWORD, which every test looks for in the program's output.
SECRET = PASSWORD + "+/="
PROBE_NAME = ".tailrace-probe"

_numbers = itertools.count(1)


class Minio(Daemon):
    """Use it in a `with` block. `environment` is MinIO's; it may be changed between starts."""

    def __init__(self, key_id=KEY_ID, secret=SECRET, **environment):
        folder = CACHE / "servers/minio/bin"
        self._program = shutil.which("minio", path=folder) or leave_out("minio")
        self.key_id = key_id
        self.secret = secret
        self.environment = environment
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-minio-"))
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.client = self.connect("s3")

    def connect(self, service):
        """A boto3 client with the root user's keys."""
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            region_name=self.environment.get("MINIO_SITE_REGION", "us-east-1"),
            aws_access_key_id=self.key_id,
            aws_secret_access_key=self.secret,
            config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def start(self):
        environment = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.key_id,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        command = [
            self._program,
            "server",
            f"--address=127.0.0.1:{self.port}",
            self.folder / "data",
        ]
        self._launch(command, environment | self.environment)
        wait_until(self._answers, "MinIO to start")
        return self

    def bucket(self, name=None, **settings):
        return Bucket(self, name or f"bucket{next(_numbers)}", **settings)

    def uploads_on_disk(self):
        """The unfinished uploads in all buckets. Unlike a listing, this survives a restart."""
        return list(self.folder.glob("data/.minio.sys/multipart/*/*/xl.meta"))

    def _answers(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"MinIO did not start:\n{(self.folder / 'log').read_text()}")
        try:
            return self.client.list_buckets()
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return None


class Bucket:
    """A new bucket."""

    def __init__(self, minio, name, **settings):
        self.minio = minio
        self.name = name
        self._client.create_bucket(Bucket=name, **settings)

    @property
    def _client(self):
        return self.minio.client

    def uri(self, prefix="feed", *, port=None, **parameters):
        """A sink URI. `port` is a proxy's; a parameter set to None is left out."""
        usual = {
            "AWS_ACCESS_KEY_ID": self.minio.key_id,
            "AWS_SECRET_ACCESS_KEY": self.minio.secret,
            "AWS_ENDPOINT": f"http://127.0.0.1:{port or self.minio.port}",
        }
        given = {name: value for name, value in (usual | parameters).items() if value is not None}
        assert "AWS_ENDPOINT" in given, "without an endpoint, requests would go to AWS"
        return f"s3://{self.name}/{quote(prefix)}?{urlencode(given, safe=':/', quote_via=quote)}"

    def keys(self, prefix="", after=""):
        """In byte order, and without the probe's file."""
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=prefix, StartAfter=after
        )
        keys = (item["Key"] for page in pages for item in page.get("Contents", []))
        return sorted(key for key in keys if not key.endswith(PROBE_NAME))

    def read(self, key):
        return self._client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def files(self, prefix="feed"):
        """The contents of what is under `prefix`, by the rest of its key, in name order."""
        folder = prefix + "/" if prefix else ""
        return {key.removeprefix(folder): self.read(key) for key in self.keys(folder)}

    def head(self, key):
        return self._client.head_object(Bucket=self.name, Key=key)

    def put(self, key, contents):
        self._client.put_object(Bucket=self.name, Key=key, Body=contents)

    def delete(self, key):
        self._client.delete_object(Bucket=self.name, Key=key)

    def uploads(self):
        """The keys of unfinished uploads. MinIO forgets this list when it restarts."""
        listing = self._client.list_multipart_uploads(Bucket=self.name)
        return sorted(upload["Key"] for upload in listing.get("Uploads", []))

    def expire_uploads(self):
        for upload in self._client.list_multipart_uploads(Bucket=self.name).get("Uploads", []):
            self._client.abort_multipart_upload(
                Bucket=self.name, Key=upload["Key"], UploadId=upload["UploadId"]
            )
