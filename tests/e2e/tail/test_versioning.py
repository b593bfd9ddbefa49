"""Right or stopped: MariaDB's history rows are left out only where the table surely had them."""

import pytest

from tail.reading import Reader

pytestmark = pytest.mark.servers("mariadb")

PLAIN = "s TIMESTAMP(6) NULL, e TIMESTAMP(6) NULL)"
VERSIONED = """
    s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e))
    WITH SYSTEM VERSIONING"""


@pytest.mark.parametrize("key", ["KEY", ""])
def test_rows_of_a_plain_table_that_a_versioned_one_replaced(tailrace, db, key):
    db.sql(f"CREATE TABLE t (id INT {key}, {PLAIN}")
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO t VALUES (1, NOW(), NULL), (2, NOW(), NOW())")
    db.sql(f"DROP TABLE t; CREATE TABLE t (id INT {key}, {VERSIONED}")
    messages = reader.read("t", options="ddl").messages
    assert [message["after"]["id"] for message in messages if "after" in message] == [1, 2]


@pytest.mark.parametrize(("key", "is_replaced"), [("", False), ("KEY", False), ("KEY", True)])
def test_history_that_nothing_vouches_for_gets_a_warning(tailrace, db, key, is_replaced):
    db.sql(f"CREATE TABLE t (id INT {key}, v INT, {VERSIONED}")
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO t (id, v) VALUES (1, 1); UPDATE t SET v = 2")
    vouched = reader.read("*")
    assert (len(vouched.lines), vouched.warnings) == (2, [])

    db.sql("DROP TABLE t")
    if is_replaced:
        db.sql(f"CREATE TABLE t (id INT {key}, v INT, {PLAIN}")
    for source in (db.url(), db.server.binlog_folder):
        tail = reader.read(f"{db.name}.*", source=source, options="ddl")
        [warning] = [each for each in tail.warnings if "history rows" in each]
        assert f"{db.name}.t" in warning


def test_a_key_that_ends_in_an_ordinary_timestamp_gets_none(tailrace, db):
    db.sql("CREATE TABLE t (id INT, s TIMESTAMP(6), e TIMESTAMP(6), PRIMARY KEY (id, e))")
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO t VALUES (1, NOW(), NOW())")
    tail = reader.read("t")
    assert (len(tail.lines), tail.warnings) == (1, [])
