"""A folder, or a prefix in a bucket or a container, as a consumer of its files sees it."""

import gzip
import json
import os
import re
from urllib.parse import quote, unquote, urlencode

import zstandard

NAME = re.compile(
    r"(?P<partition>(?:\d{4}-\d\d-\d\d/(?:\d\d/)?)?)(?P<time>\d{33})(?:\.RESOLVED|"
    r"-(?P<run>[0-9a-f]{16})-1-(?P<epoch>\d+)-(?P<counter>[0-9a-f]{8})-(?P<topic>[^/]+)"
    r"-(?P<version>[0-9a-f]+)(?P<extension>\.(?:ndjson|csv)(?:\.gz|\.zst)?|\.parquet))"
)


def topic_of(name):
    """None for a .RESOLVED file."""
    parts = NAME.fullmatch(name)
    assert parts, f"{name} is not named as a changefeed's files are"
    return parts["topic"] and unquote(parts["topic"])


def lines_of(name, contents):
    if name.endswith(".gz"):
        contents = gzip.decompress(contents)
    elif name.endswith(".zst"):
        contents = zstandard.ZstdDecompressor().decompressobj().decompress(contents)
    if name.endswith(".RESOLVED"):
        return [contents.decode()]
    assert contents.endswith(b"\n"), f"{name} is empty, or ends inside a line"
    return contents.decode().split("\n")[:-1]


class Destination:
    """Subclasses have uri(**parameters), names(after), read(name) and leftovers()."""

    def files(self):
        return {name: self.read(name) for name in self.names()}

    def data_names(self):
        return [name for name in self.names() if topic_of(name)]

    def lines(self, topic=None):
        """Of the data files, in name order."""
        names = [name for name in self.data_names() if topic in (None, topic_of(name))]
        return [line for name in names for line in lines_of(name, self.read(name))]

    def messages(self, topic=None):
        return [json.loads(line) for line in self.lines(topic)]

    def rows(self, topic=None):
        """The `after` of each change."""
        return [message["after"] for message in self.messages(topic) if "after" in message]

    def ids(self, topic=None):
        """The first key column of each change."""
        return [message["key"][0] for message in self.messages(topic) if "key" in message]


class Folder(Destination):
    def __init__(self, path):
        self.path = path

    def uri(self, **parameters):
        return f"file://{quote(str(self.path))}" + (
            f"?{urlencode(parameters)}" if parameters else ""
        )

    def names(self, after=""):
        return [name for name in self._all_names() if name > after and name[0] != "."]

    def read(self, name):
        return (self.path / name).read_bytes()

    def leftovers(self):
        return [name for name in self._all_names() if name[0] == "."]

    def _all_names(self):
        skipped = len(str(self.path)) + 1
        walk = os.walk(self.path)
        return sorted(f"{folder}/{name}"[skipped:] for folder, _, names in walk for name in names)


class Prefix(Destination):
    def __init__(self, bucket, prefix="feed"):
        self.bucket = bucket
        self.prefix = prefix

    def uri(self, **parameters):
        return self.bucket.uri(self.prefix, **parameters)

    def names(self, after=""):
        folder = self.prefix + "/"
        return [key.removeprefix(folder) for key in self.bucket.keys(folder, folder + after)]

    def read(self, name):
        return self.bucket.read(f"{self.prefix}/{name}")

    def leftovers(self):
        return self.bucket.uploads()
