"""Parquet files in folders and S3 as sinks under test.

The judge reads JSON, so pyarrow reads each file, and its rows are spelled as those messages.
"""

import decimal
import io

import pyarrow.parquet

from feed.destinations import Destination, topic_of
from judge.storage import FileSink, S3Sink
from oracle.exact_json import Number, parse, sorted_members, spell


def _as_json(value):
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return Number(f"{value:f}") if isinstance(value, decimal.Decimal) else value


def _message(key, row):
    own = {name.removeprefix("__crdb__"): row.pop(name) for name in [*row] if "__crdb__" in name}
    if "resolved" in own:
        return own
    if own["event_type"] not in ("c", "u", "d"):
        return dict(parse(own["event"]), updated=own["updated"])
    values = {name: _as_json(value) for name, value in row.items()}
    message = {
        "after": None if own["event_type"] == "d" else sorted_members(**values),
        "key": [values[name] for name in key],
        "updated": own["updated"],
    }
    if "before" in own:
        assert (own["event_type"] == "c") == (own["before"] is None), own
        message["before"] = own["before"] and parse(own["before"])
    return message


class _AsLines(Destination):
    def __init__(self, real, keys):
        self._real = real
        self._keys = keys
        self.uri, self.names, self.leftovers = real.uri, real.names, real.leftovers

    def read(self, name):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(self._real.read(name)))
        rows = file.read(use_threads=False).to_pylist()
        key = self._keys.get(topic_of(name))
        lines = (spell(sorted_members(**_message(key, row))) + "\n" for row in rows)
        return "".join(lines).encode()


class _InParquet:
    def _open(self):
        self.options.append("format = 'parquet'")
        return _AsLines(super()._open(), dict(self.keys))


class ParquetFileSink(_InParquet, FileSink):
    pass


class ParquetS3Sink(_InParquet, S3Sink):
    pass
