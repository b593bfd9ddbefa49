"""Each script in cases/ must read back from Iceberg as SELECT gives it, by log and by scan."""

import contextlib
import re

import pytest
from pyiceberg.expressions import EqualTo, IsNull, NotNull

from lake.checks import assert_equal, assert_same_rows, table_names, was_read_anew
from lake.engines import duck, identifier
from oracle.iceberg_values import select_for_iceberg
from tail.judging import DEFAULT_METADATA
from tail.test_cases import CASES, every_case

ANY_DATE = "on_invalid_value = 'null'"
_MAY_REWRITE = re.compile(r"\b(ALTER|RENAME|OR REPLACE)\b", re.IGNORECASE)
_VALUE_CASES = re.compile("decimal|floats|mixed-char|signedness|temporal|fixed-width")


def usual_kind(case):
    return min(case.kinds, key=lambda kind: (kind != "mariadb", kind != "mysql-8.4"))


def _on_one_server(cases):
    """The other servers need --long."""
    runs = [
        pytest.param(case, kind, id=f"{case.name}-{kind}", marks=[pytest.mark.long] * is_other)
        for case in cases
        for kind in case.kinds
        for is_other in [kind != usual_kind(case)]
    ]
    return pytest.mark.parametrize(("case", "kind"), runs)


def stream_case(case, db, changefeed, lake):
    """The feed commits after each statement, so that later ones must find the earlier rows."""
    marks = db.server.database(f"{db.name}_marks")
    with contextlib.ExitStack() as stack:
        stack.callback(marks.drop)
        marks.sql("CREATE TABLE marks (id INT PRIMARY KEY)")
        feed = changefeed(db, ANY_DATE, into=lake, tables=f"{db.name}.*, {marks.name}.marks")
        process = feed.start().wait_for_stderr("streaming from")

        def marks_seen():
            table = lake.load(marks.name, "marks")
            snapshot = table and table.current_snapshot()
            return snapshot and int(snapshot.summary["total-records"])

        for count, statement in enumerate(case.statements, 1):
            db.sql(statement)
            marks.sql(f"INSERT INTO marks VALUES ({count})")
            process.wait_for(lambda count=count: marks_seen() == count, f"a commit of {statement}")
        process.stop()
        feed.catch_up()
    if not any(map(_MAY_REWRITE.search, case.statements)):
        assert not was_read_anew(process), process


def assert_database_is_equal(lake, db):
    assert_equal(lake, db)
    for dropped in {*lake.names(db.name)} - {*table_names(db)}:
        assert lake.rows(db.name, dropped) == []


@_on_one_server(CASES)
def test_by_log_and_by_scan(case, db, changefeed, set_global, lake, another_lake):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor], **case.globals)
    stream_case(case, db, changefeed, lake)
    assert_database_is_equal(lake, db)
    changefeed(db, ANY_DATE, into=another_lake, tables="*").catch_up()
    assert_database_is_equal(another_lake, db)


@pytest.mark.long
@every_case
@pytest.mark.parametrize("lake", ["catalog"], indirect=True)
def test_by_log_in_one_go(case, db, changefeed, set_global, lake):
    set_global(**case.globals)
    feed = changefeed(db, ANY_DATE, f"cursor = '{db.server.coordinate()}'", into=lake, tables="*")
    for statement in case.statements:
        db.sql(statement)
    feed.catch_up()
    assert_database_is_equal(lake, db)


@_on_one_server([case for case in CASES if _VALUE_CASES.search(case.name)])
def test_filters_find_each_columns_extremes(case, db, changefeed, set_global, lake):
    """Engines skip files and row groups by their bounds, so a wrong one hides such a row."""
    set_global(**case.globals)
    for statement in case.statements:
        db.sql(statement)
    changefeed(db, ANY_DATE, into=lake, tables="*").catch_up()
    for name in table_names(db):
        assert_filters_work(lake, db, name)


def assert_filters_work(lake, db, name):
    table, rows = lake.load(db.name, name), select_for_iceberg(db, name)
    for field in table.schema().fields:
        values = [row[field.name] for row in rows if row[field.name] is not None]
        for value in {min(values), max(values)} if values else []:
            matching = [row for row in rows if row[field.name] == value]
            assert table.scan(EqualTo(field.name, value)).plan_files(), (field.name, value)
            query = f"FROM {lake.in_duck(db.name, name)} WHERE {identifier(field.name)} = ?"
            found = duck().execute(query, [value]).to_arrow_table().to_pylist()
            assert_same_rows(found, matching, f"{field.name} = {value!r}")
        assert not values or table.scan(NotNull(field.name)).plan_files()
        assert len(values) == len(rows) or table.scan(IsNull(field.name)).plan_files()


def test_bounds_that_are_cut_short_hide_no_row(db, changefeed, lake):
    last_letter, before_surrogates = "\U0010ffff", "\ud7ff"
    texts = ["a" * 40, "é" * 17, "z" * 15 + last_letter * 3, last_letter * 20]
    texts += ["z" * 15 + before_surrogates * 2, "z" * 15 + "\x7f" * 2]
    blobs = [b"\x00" * 20, b"\xff" * 20, b"a" * 15 + b"\xff" * 3]
    values = {f"t{n}": text for n, text in enumerate(texts)}
    values |= {f"b{n}": blob for n, blob in enumerate(blobs)}
    declared = (f"{name} {'TEXT' if name[0] == 't' else 'BLOB'}" for name in values)
    db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(declared)})")
    db.sql(f"INSERT INTO t VALUES (1{', %s' * len(values)})", [*values.values()])
    changefeed(db, into=lake, tables="t").catch_up()
    assert_filters_work(lake, db, "t")
