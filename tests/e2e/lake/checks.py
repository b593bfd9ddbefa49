"""Holds Iceberg tables against SELECT, and their files against the format's rules."""

import collections
import datetime
import re

import pyarrow.parquet
from pyiceberg.manifest import DataFileContent

from oracle.iceberg_values import iceberg_columns, select_for_iceberg

_POSITION_FILE_PATH_ID = 2147483546


def _exactly(value):
    """Tells 1 from 1.0, 0.0 from -0.0, and a decimal's scales apart."""
    return value.isoformat() if isinstance(value, datetime.date) else repr(value)


def counted(rows):
    return collections.Counter(
        tuple((name, _exactly(value)) for name, value in row.items()) for row in rows
    )


def assert_same_rows(found, selected, what=""):
    found, selected = counted(found), counted(selected)
    extra, missing = (
        str([*rows.items()][:3])[:1500] for rows in (found - selected, selected - found)
    )
    is_equal = found == selected
    assert is_equal, f"{what}\nonly in the lake: {extra}\nonly in SELECT: {missing}"


def columns(table):
    return [(field.name, str(field.field_type)) for field in table.schema().fields]


def field_ids(table):
    return {field.name: field.field_id for field in table.schema().fields}


def table_names(db):
    return [name for name, kind in db.sql("SHOW FULL TABLES") if kind not in ("VIEW", "SEQUENCE")]


def assert_equal(lake, db, *names, where="TRUE"):
    """These tables of `db`, or all."""
    for name in names or table_names(db):
        table = lake.load(db.name, name)
        assert table, f"the lake has no {name}"
        assert columns(table) == iceberg_columns(db, name)
        selected = select_for_iceberg(db, name, where)
        assert_same_rows(table.scan().to_arrow().to_pylist(), selected, f"{name} in pyiceberg")
        assert_same_rows(lake.duck_rows(db.name, name), selected, f"{name} in DuckDB")
        assert_well_formed(table)


def await_equal(process, lake, db, *names, where="TRUE"):
    """With no more writes to come."""

    def is_equal(name):
        table = lake.load(db.name, name)
        if not table or not table.current_snapshot() or columns(table) != iceberg_columns(db, name):
            return False
        return counted(table.scan().to_arrow().to_pylist()) == counted(
            select_for_iceberg(db, name, where)
        )

    for name in names or table_names(db):
        process.wait_for(lambda name=name: is_equal(name), f"{name} to be equal")


def live_files(table, snapshot=None):
    snapshot = snapshot or table.current_snapshot()
    manifests = snapshot.manifests(table.io) if snapshot else []
    return [entry.data_file for each in manifests for entry in each.fetch_manifest_entry(table.io)]


def data_files(table):
    return [file for file in live_files(table) if file.content == DataFileContent.DATA]


def assert_well_formed(table):
    """Deletes are by position, in one sorted file for each data file, and the counts are true."""
    assert table.metadata.format_version == 2
    files = live_files(table)
    rows_in = {f.file_path: f.record_count for f in files if f.content == DataFileContent.DATA}
    untouched = set(rows_in)
    for file in files:
        with table.io.new_input(file.file_path).open() as stream:
            assert stream.size() == file.file_size_in_bytes
            parquet = pyarrow.parquet.ParquetFile(stream)
            assert parquet.metadata.num_rows == file.record_count
            if file.content == DataFileContent.DATA:
                continue
            assert file.content == DataFileContent.POSITION_DELETES
            deletes = parquet.read().to_pydict()
        (path,) = set(deletes["file_path"])
        bounds = file.lower_bounds, file.upper_bounds
        assert [each[_POSITION_FILE_PATH_ID] for each in bounds] == [path.encode()] * 2
        assert deletes["pos"] == sorted(set(deletes["pos"]))
        if path in rows_in:  # Another engine's compaction may leave deletes behind.
            assert deletes["pos"][-1] < rows_in[path]
            untouched.remove(path)
    totals = table.current_snapshot().summary
    assert int(totals["total-records"]) == sum(rows_in.values())


def stray_files(lake, database, name):
    """What is stored and no snapshot needs, and what one needs and is not stored."""
    table = lake.load(database, name)
    needed = {table.metadata_location, *(old.metadata_file for old in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        needed.add(snapshot.manifest_list)
        needed.update(manifest.manifest_path for manifest in snapshot.manifests(table.io))
        needed.update(file.file_path for file in live_files(table, snapshot))
    stored = {uri for uri in lake.files(database, name) if not uri.endswith("/version-hint.text")}

    def paths(uris):
        return {re.sub(r"^(\w+:)?/+", "", uri) for uri in uris}

    return sorted(paths(stored) - paths(needed)), sorted(paths(needed) - paths(stored))


def assert_no_stray_files(lake, db, *names):
    for name in names or table_names(db):
        assert stray_files(lake, db.name, name) == ([], [])


def was_read_anew(process):
    return "read anew" in process.stderr
