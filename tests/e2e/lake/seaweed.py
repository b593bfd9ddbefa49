"""SeaweedFS on loopback: a second REST catalog, which wants SigV4, and its S3."""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import boto3
import botocore.config
import botocore.exceptions
from pyiceberg.catalog.rest import RestCatalog as RestClient

from harness import CACHE, leave_out
from harness.daemon import Daemon
from harness.minio import KEY_ID, SECRET
from harness.waiting import free_port, wait_until
from lake.lakes import FILE_IO

BUCKET = "tables"


class Seaweed(Daemon):
    """Use it in a `with` block."""

    def __init__(self):
        folder = CACHE / "servers/seaweedfs/bin"
        self._program = shutil.which("weed", path=folder) or leave_out("SeaweedFS")
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-seaweed-"))
        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        self._ports = {name: free_port() for name in (*names, "s3.port.iceberg")}
        self._s3 = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.url = f"http://127.0.0.1:{self._ports['s3.port.iceberg']}"

    def start(self):
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        user = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "keys.json").write_text(json.dumps({"identities": [user]}))
        settings = self._ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 50,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "keys.json",
            "s3.localSocket": self.folder / "s3.sock",
        }
        flags = (f"-{name}={value}" for name, value in settings.items())
        self._launch([self._program, "server", *flags], {"HOME": str(self.folder)})
        wait_until(self._makes_bucket, "SeaweedFS to start")
        return self

    def uri(self, **parameters):
        usual = {
            "prefix": BUCKET,
            "sigv4_service": "s3",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT": self._s3,
        }
        return f"iceberg+{self.url}?{urlencode(usual | parameters)}"

    def load(self, database, table):
        settings = FILE_IO | {
            "uri": self.url,
            "prefix": BUCKET,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3",
            "rest.signing-region": "us-east-1",
            "client.region": "us-east-1",
            "client.access-key-id": KEY_ID,
            "client.secret-access-key": SECRET,
            "s3.endpoint": self._s3,
            "s3.resolve-region": "false",
        }
        return RestClient("tests", **settings).load_table((database, table))

    def _connect(self, service):
        return boto3.client(
            service,
            endpoint_url=self._s3,
            region_name="us-east-1",
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def _makes_bucket(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"SeaweedFS did not start:\n{(self.folder / 'log').read_text()}")
        with contextlib.suppress(
            botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError
        ):
            return self._connect("s3tables").create_table_bucket(name=BUCKET)
        return None
