"""A job's checkpoint, as a store or a sink keeps it."""

import contextlib
import json
import sqlite3
from typing import NamedTuple

import zstandard

MOST_RECORD_BYTES = 2000


class Stored(NamedTuple):
    record: bytes
    parts: list

    @property
    def version(self):
        return json.loads(self.record)["version"]

    @property
    def is_scanning(self):
        return bool(json.loads(self.record).get("scans"))

    @property
    def size(self):
        return len(self.record) + sum(map(len, self.parts))

    def assert_in_parts(self):
        version, size = self.version, len(self.record)
        assert version == 2, f"the record has version {version}, and {size} bytes"
        assert size < MOST_RECORD_BYTES
        assert self.parts


def only_job(store):
    with contextlib.closing(sqlite3.connect(store)) as file:
        ((job_id,),) = file.execute("SELECT id FROM jobs")
    return job_id


def in_sqlite(store):
    """Of its only job."""
    with contextlib.closing(sqlite3.connect(store)) as file:
        file.execute("BEGIN")
        ((record,),) = file.execute("SELECT CAST(checkpoint AS BLOB) FROM jobs")
        if not file.execute(
            "SELECT 1 FROM sqlite_master WHERE name = 'checkpoint_parts'"
        ).fetchone():
            return Stored(record, [])
        parts = file.execute("SELECT CAST(content AS BLOB) FROM checkpoint_parts")
        return Stored(record, [part for (part,) in parts])


def in_etcd(etcd, prefix, job_id):
    """The parts are only their keys."""
    frame = etcd.value(prefix, f"state/{job_id}/checkpoint")
    parts = [key for key in etcd.keys(prefix) if key.startswith(f"/{prefix}/parts/{job_id}/")]
    return Stored(zstandard.ZstdDecompressor().decompressobj().decompress(frame), parts)


def everywhere(feed):
    """In the feed's store, and in its sink if that keeps one."""
    in_sink = [feed.out.stored(only_job(feed.store))] if feed.out.keeps_checkpoint else []
    return [in_sqlite(feed.store), *in_sink]
