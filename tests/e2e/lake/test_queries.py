"""Queries, predicates, masks and exclusions shape an Iceberg table."""

import hashlib
import hmac
import io

import pyarrow.parquet
import pytest

from feed.changefeed import QUICK
from harness import PASSWORD
from lake.checks import assert_equal, assert_same_rows, await_equal

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]

HASH_KEY = "a key of thirty-two bytes, or more"


def test_a_query_gives_the_table_that_its_select_does(db, changefeed, lake):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, total DECIMAL(8, 2), status CHAR(4), other INT);
        INSERT INTO t VALUES (1, 1.5, 'paid', 0), (2, 2.5, 'open', 0), (3, NULL, 'PAID', 0)""")
    query = "SELECT total * 1.19 AS gross, id, status AS state FROM t WHERE status = 'paid'"
    feed = changefeed(db, into=lake, query=query)
    for statement in [
        "DO 0",
        "UPDATE t SET status = IF(id = 1, 'open', 'paid'); INSERT INTO t VALUES (4, 4, 'paid', 0)",
        "ALTER TABLE t DROP other; DELETE FROM t WHERE id IN (1, 3)",
        "ALTER TABLE t MODIFY total DECIMAL(8, 0); UPDATE t SET id = 5 WHERE id = 4",
    ]:
        db.sql(statement)
        feed.catch_up()
        selected = [dict(zip(("gross", "id", "state"), row, strict=True)) for row in db.sql(query)]
        assert_same_rows(lake.rows(db.name, "t"), selected)
        assert_same_rows(lake.duck_rows(db.name, "t"), selected)


def test_a_query_must_select_the_key_and_no_event(dogs, changefeed, lake):
    keyless = changefeed(dogs, into=lake, query="SELECT name FROM dogs").catch_up(expect=None)
    keyless.assert_error("key", "id", fix="select")
    events = changefeed(dogs, into=lake, query="SELECT id, event_op() AS op FROM dogs")
    events.catch_up(expect=2).assert_error("events", fix="event_op()")
    assert not lake.load(dogs.name, "dogs")


def test_rows_move_in_and_out_of_a_predicate_that_alter_changes(db, serve, lake):
    db.sql("""
        CREATE TABLE keyed (id INT PRIMARY KEY, n INT);
        INSERT INTO keyed SELECT seq, seq % 4 FROM seq_1_to_12;
        CREATE TABLE heap SELECT n FROM keyed""")
    serving = serve(db.url(), io_dir=lake.path.parent)
    job = serving.create(
        f"CREATE CHANGEFEED FOR * INTO '{lake.uri()}' WITH {QUICK}, where = 'n < 2'"
    )
    await_equal(serving.process, lake, db, where="n < 2")
    db.sql("UPDATE keyed SET n = (n + 1) % 4; UPDATE heap SET n = (n + 1) % 4 LIMIT 7")
    await_equal(serving.process, lake, db, where="n < 2")
    serving.sql(f"PAUSE JOB {job}")
    serving.wait_for_status(job, "paused")
    serving.sql(f"ALTER CHANGEFEED {job} SET where = 'n > 0'; RESUME JOB {job}")
    await_equal(serving.process, lake, db, where="n > 0")
    assert_equal(lake, db, where="n > 0")


def test_no_file_holds_a_masked_or_excluded_value(db, changefeed, lake):
    db.sql(f"""
        CREATE TABLE t (email VARCHAR(60) PRIMARY KEY, pan TEXT, note TEXT, pin TEXT, n INT);
        INSERT INTO t SELECT CONCAT('{PASSWORD}@', seq), '{PASSWORD}1234', '{PASSWORD}',
            '{PASSWORD}', seq FROM seq_1_to_4""")
    masks = "mask_columns = 't.email=hash, t.pan=last4, t.note=null'"
    feed = changefeed(db, masks, "exclude_columns = 't.pin'", into=lake, tables="t")
    feed.catch_up(env={"TAILRACE_HASH_KEY": HASH_KEY})
    db.sql("DELETE FROM t WHERE n = 1; UPDATE t SET n = 9 WHERE n = 2")
    db.sql("UPDATE t SET email = CONCAT(email, 'x') WHERE n = 3")
    feed.catch_up(env={"TAILRACE_HASH_KEY": HASH_KEY})

    def masked(email, n):
        hashed = hmac.new(HASH_KEY.encode(), email.encode(), hashlib.sha256).hexdigest()
        return {"email": hashed, "pan": "*" * len(PASSWORD) + "1234", "note": None, "n": n}

    expected = [masked(*row) for row in db.sql("SELECT email, n FROM t")]
    assert_same_rows(lake.rows(db.name, "t"), expected)
    assert_same_rows(lake.duck_rows(db.name, "t"), expected)

    # Bounds keep only a value's start, and most files are compressed.
    start = PASSWORD[:12]
    table = lake.load(db.name, "t")
    for snapshot in table.snapshots():
        for manifest in snapshot.manifests(table.io):
            assert start not in repr(manifest.fetch_manifest_entry(table.io, False))
    for uri, contents in lake.files(db.name, "t").items():
        assert start.encode() not in contents
        if uri.endswith(".parquet"):
            assert start not in str(pyarrow.parquet.read_table(io.BytesIO(contents)).to_pylist())
    cached = [path for path in feed.cache.rglob("*") if path.is_file()]
    assert cached
    assert not any(start.encode() in path.read_bytes() for path in cached)
