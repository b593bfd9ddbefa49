"""format = 'parquet', as pyarrow and DuckDB read it."""

import collections
import decimal
import io
import json
import re

import pyarrow.parquet
import pytest

from feed.changefeed import add_dogs, assert_pauses, assert_says
from feed.destinations import NAME, topic_of
from harness import ROOT
from lake.checks import assert_same_rows, table_names
from lake.engines import duck
from oracle.parquet_values import select_for_parquet
from tail.test_cases import CASES

PARQUET = "format = 'parquet'"
TYPE = "__crdb__event_type"
on_mariadb = pytest.mark.parametrize("kind", ["mariadb"])
_EXTRAS = {TYPE, "__crdb__key"}
_CHANGES_WITHOUT_ROWS = re.compile(r"\b(ALTER|RENAME|REPLACE TABLE|TRUNCATE|DROP)\b", re.IGNORECASE)


def file_of(out, name):
    return pyarrow.parquet.ParquetFile(io.BytesIO(out.read(name)))


def with_pyarrow(out, name):
    return file_of(out, name).read(use_threads=False).to_pylist()


def with_duckdb(out, name):
    query = "FROM read_parquet(?, hive_partitioning = false)"
    return duck().execute(query, [str(out.path / name)]).to_arrow_table().to_pylist()


def rows_of(out, topic=None, read=with_pyarrow):
    names = [name for name in out.data_names() if topic in (None, topic_of(name))]
    return [row for name in names for row in read(out, name)]


def own_columns(row):
    return {name: value for name, value in row.items() if name not in _EXTRAS}


def version_of(name):
    return int(NAME.fullmatch(name)["version"], 16)


def rescanned(rows):
    """Those of the last scan."""
    types = [row[TYPE] for row in rows]
    assert types[-1] == "scan_end"
    return [own_columns(row) for row in rows[len(types) - types[::-1].index("scan_begin") : -1]]


def replayed(rows):
    """None for a table without a key that has had an update."""
    table = collections.defaultdict(list)
    for row in rows:
        key, values = row.get("__crdb__key"), own_columns(row)
        if key == "[]":
            if row[TYPE] == "u":
                return None
            (table[key].remove if row[TYPE] == "d" else table[key].append)(values)
        elif key:
            table[key] = [] if row[TYPE] == "d" else [values]
    return [row for same_key in table.values() for row in same_key]


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        pytest.param(case, kind, id=f"{case.name}-{kind}", marks=[pytest.mark.long] * (kind != one))
        for case in CASES
        for one in [min(case.kinds, key=lambda k: (k != "mariadb", k != "mysql-8.4"))]
        for kind in case.kinds
    ],
)
def test_each_script_reads_back_by_log_and_by_scan(case, db, changefeed, set_global):
    set_global(**case.globals)
    options = ["ddl", "key_in_value", "on_invalid_value = 'null'", "on_cascade = 'skip'"]
    options += [f"cursor = '{db.server.coordinate()}'", "schema_change_policy = 'nobackfill'"]
    feed = changefeed(db, PARQUET, *options, tables="*")
    for statement in case.statements:
        db.sql(statement)
    selected = {table: select_for_parquet(db, table) for table in table_names(db)}
    feed.catch_up()
    if not any(map(_CHANGES_WITHOUT_ROWS.search, case.statements)):
        for table, rows in selected.items():
            if (found := replayed(rows_of(feed.out, table))) is not None:
                assert_same_rows(found, rows, f"{table}, by log")

    feed.catch_up("--rescan")
    for table, rows in selected.items():
        for read in (with_pyarrow, with_duckdb):
            assert_same_rows(rescanned(rows_of(feed.out, table, read)), rows, f"{table}, by scan")
    schemas = collections.defaultdict(set)
    for name in feed.out.data_names():
        if (schema := file_of(feed.out, name).schema_arrow).names[0] != TYPE:
            schemas[topic_of(name), version_of(name)].add(schema)
    assert all(len(each) == 1 for each in schemas.values())
    if not any(map(_CHANGES_WITHOUT_ROWS.search, case.statements)):
        assert len(schemas) == len({topic for topic, _ in schemas})


@on_mariadb
@pytest.mark.parametrize("codec", ["none", "gzip", "zstd"])
def test_the_layout_is_cockroachdbs(dogs, changefeed, prefix, codec):
    options = ["diff", "updated", "mvcc_timestamp", "resolved", f"compression = '{codec}'"]
    feed = changefeed(dogs, PARQUET, *options, into=prefix if codec == "zstd" else None)
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = 'Rex' WHERE id = 1; DELETE FROM dogs WHERE id = 2")
    feed.catch_up()

    rows = rows_of(feed.out)
    extras = [TYPE, "__crdb__updated", "__crdb__mvcc_timestamp", "__crdb__before"]
    assert [*rows[0]] == ["id", "name", *extras]
    assert [(row["id"], row["name"], row[TYPE], row["__crdb__before"]) for row in rows] == [
        (1, "Petee H", "c", None),
        (2, "Carl", "c", None),
        (1, "Rex", "u", '{"id": 1, "name": "Petee H"}'),
        (2, None, "d", '{"id": 2, "name": "Carl"}'),
    ]
    name = feed.out.data_names()[0]
    assert name.endswith("-dogs-1.parquet")
    stated = file_of(feed.out, name).metadata.row_group(0).column(0).compression
    assert stated == {"none": "UNCOMPRESSED"}.get(codec, codec.upper())
    (marker,) = with_pyarrow(feed.out, feed.out.names()[-1])
    assert [*marker] == ["__crdb__resolved"]
    assert marker["__crdb__resolved"] >= rows[-1]["__crdb__updated"]


@on_mariadb
def test_without_diff_only_a_table_without_a_key_tells_of_updates(dogs, changefeed):
    dogs.sql("CREATE TABLE heap (a INT, b INT)")
    feed = changefeed(dogs, PARQUET, "initial_scan = 'no'", tables="dogs, heap")
    feed.catch_up()
    dogs.sql("UPDATE dogs SET name = 'Rex' WHERE id = 1")
    dogs.sql("INSERT INTO heap VALUES (1, 2); UPDATE heap SET b = 3; DELETE FROM heap")
    feed.catch_up()
    assert rows_of(feed.out, "dogs") == [{"id": 1, "name": "Rex", TYPE: "c"}]
    changes = [tuple(row.values()) for row in rows_of(feed.out, "heap")]
    assert changes == [(1, 2, "c"), (1, 3, "u"), (1, 3, "d")]


@pytest.mark.default_settings
@pytest.mark.parametrize("kind", ["mariadb", "mysql-8.4"])
def test_a_wider_column_begins_a_version(db, changefeed):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, d DECIMAL(5, 2))")
    db.sql("INSERT INTO t VALUES (0, 0, 0)")
    feed = changefeed(db, PARQUET, "schema_change_policy = 'nobackfill'", tables="t")
    feed.catch_up()
    db.sql(
        "INSERT INTO t VALUES (1, 1, 999.99); ALTER TABLE t MODIFY d DECIMAL(20, 2);"
        "INSERT INTO t VALUES (2, 2, 123456789012345678.91); ALTER TABLE t MODIFY n BIGINT;"
        "INSERT INTO t VALUES (3, 1 << 40, -0.01)"
    )
    feed.catch_up()
    types = {
        (version_of(name), *map(str, file_of(feed.out, name).schema_arrow.types[1:3]))
        for name in feed.out.data_names()
    }
    narrow, wide = "decimal128(5, 2)", "decimal128(20, 2)"
    assert sorted(types) == [(1, "int32", narrow), (2, "int32", wide), (3, "int64", wide)]
    assert_same_rows(map(own_columns, rows_of(feed.out)), select_for_parquet(db, "t"))


@on_mariadb
def test_the_manuals_query_gives_the_table_through_a_backfill_and_a_rescan(dogs, changefeed):
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/parquet.md").read_text(), re.DOTALL)
    feed = changefeed(dogs, PARQUET)

    def assert_equal():
        current = duck().execute(query.replace("/var/lib/feeds", str(feed.out.path)))
        assert_same_rows(current.to_arrow_table().to_pylist(), select_for_parquet(dogs, "dogs"))

    feed.catch_up()
    add_dogs(dogs, 3, 4)
    dogs.sql("UPDATE dogs SET name = 'Rex' WHERE id = 1; DELETE FROM dogs WHERE id = 2")
    dogs.sql("ALTER TABLE dogs ADD price DECIMAL(6, 2) DEFAULT 1.5")
    feed.catch_up()
    assert_equal()
    dogs.sql("TRUNCATE dogs")
    add_dogs(dogs, 4, 5)
    assert_pauses(feed)
    feed.catch_up("--rescan")
    assert_equal()


@on_mariadb
def test_frequent_gaps_stand_among_the_rows(dogs, changefeed):
    dogs.sql(
        "CREATE TABLE toys (id INT PRIMARY KEY, dog INT,"
        " FOREIGN KEY (dog) REFERENCES dogs (id) ON DELETE CASCADE)"
    )
    feed = changefeed(dogs, PARQUET, "on_cascade = 'gap'", tables="toys")
    feed.catch_up()
    dogs.sql(
        "BEGIN; INSERT INTO toys VALUES (7, 1); DELETE FROM dogs WHERE id = 1;"
        "INSERT INTO toys VALUES (8, 2); COMMIT"
    )
    feed.catch_up()
    rows = rows_of(feed.out)
    assert [(row["id"], row[TYPE]) for row in rows] == [(7, "c"), (None, "gap"), (8, "c")]
    assert json.loads(rows[1]["__crdb__event"])["where"] == {"dog": 1}


@on_mariadb
def test_a_query_chooses_types_and_hides_what_it_leaves_out(dogs, changefeed):
    query = "SELECT UPPER(name) AS loud, id * 1.25 AS price FROM dogs WHERE id > 1"
    feed = changefeed(dogs, PARQUET, "key_in_value", query=query)
    feed.catch_up()
    expected = {"loud": "CARL", "price": decimal.Decimal("2.50"), TYPE: "c", "__crdb__key": "[2]"}
    assert_same_rows(rows_of(feed.out), [expected])


@on_mariadb
def test_a_mask_holds_in_the_old_row_too(dogs, changefeed):
    feed = changefeed(dogs, PARQUET, "diff", "mask_columns = 'dogs.name=hash'")
    feed.catch_up()
    dogs.sql("DELETE FROM dogs")
    feed.catch_up()
    assert len(rows_of(feed.out)) == 4
    assert not any(b"Carl" in contents for contents in feed.out.files().values())


@on_mariadb
def test_what_parquet_cannot_hold_pauses(db, changefeed):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v TEXT CHARSET ucs2, __CRDB__updated INT)")
    db.sql("INSERT INTO t VALUES (1, _ucs2 X'D800', 1)")
    assert_says(changefeed(db, PARQUET, tables="t").catch_up(expect=3), "named __CRDB__updated")
    feed = changefeed(db, PARQUET, "exclude_columns = '__crdb__*'", tables="t")
    feed.catch_up(expect=3).assert_error("column v of", "not UTF-8", fix="on_invalid_value")
    feed.options.append("on_invalid_value = 'null'")
    feed.catch_up()
    assert rows_of(feed.out) == [{"id": 1, "v": None, TYPE: "c"}]


@on_mariadb
def test_other_outputs_refuse_it(dogs, changefeed, tailrace, closed_port):
    for option in ("topic_in_value", "envelope = 'enriched'"):
        changefeed(dogs, PARQUET, option).run(expect=2).assert_error(f"with {PARQUET}")
    feed = changefeed(dogs, PARQUET)
    for feed.uri in (
        f"{scheme}://127.0.0.1:{closed_port}" for scheme in ("kafka", "webhook-https")
    ):
        feed.run(expect=2).assert_error("can only be written to files, S3 or Azure")
    tailrace.run("tail", dogs.url(), "dogs", "--with", PARQUET, expect=2).assert_error("only JSON")


@on_mariadb
def test_only_parquet_loads_the_library_and_openssl_stays_the_systems(dogs, changefeed, prefix):
    def trace(feed):
        stem = feed.store.with_suffix(".trace")
        feed.catch_up(env={"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(stem)})
        return "".join(path.read_text() for path in stem.parent.glob(f"{stem.name}.*"))

    assert {"libcrypto"} == {*re.findall("libcrypto|libarrow|libparquet", trace(changefeed(dogs)))}
    bindings = trace(changefeed(dogs, PARQUET, into=prefix))
    users = re.findall(r"binding file \S*/(\w+)\S* \[0\] to \S*/lib(?:parquet|arrow)\.", bindings)
    assert {*users} == {"libtailrace_parquet", "libparquet", "libarrow"}
