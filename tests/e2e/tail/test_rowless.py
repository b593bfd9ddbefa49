"""No silent gap: `tail` tells of a change that is logged without rows, and goes on."""

import pymysql
import pytest

from tail.reading import Reader, create_t, ids, insert, prepare_xa

PRIVATE = "private-value"


@pytest.mark.parametrize(
    ("statement", "gap"),
    [
        ("TRUNCATE p", "truncate"),
        ("ALTER TABLE p DROP PARTITION low", "truncate"),
        ("ALTER TABLE p TRUNCATE PARTITION ALL", "truncate"),
        ("DROP TABLE p; CREATE TABLE p (id INT PRIMARY KEY)", "drop"),
        (f"SET binlog_format = STATEMENT; INSERT INTO p VALUES (7, '{PRIVATE}')", "statement"),
        (f"SET binlog_format = STATEMENT; UPDATE p SET v = '{PRIVATE}'", "statement"),
    ],
)
def test_a_gap_stands_among_the_rows(tailrace, t, statement, gap):
    t.sql("""
        CREATE TABLE p (id INT PRIMARY KEY, v TEXT) PARTITION BY RANGE (id)
          (PARTITION low VALUES LESS THAN (5), PARTITION high VALUES LESS THAN MAXVALUE);
        INSERT INTO p VALUES (1, ''), (6, '')""")
    reader = Reader(tailrace, t)
    t.session().sql(statement)
    insert(t, 1)

    tail = reader.read("p")
    assert tail.messages == [{"gap": gap, "topic": f"{t.name}.p"}]
    [warning] = tail.warnings
    assert f"{t.name}.p" in warning
    assert reader.start["file"].partition(":")[0] in warning
    assert PRIVATE not in tail.stderr
    # A statement may reach other tables through triggers, which only rows would show.
    other = reader.read("t")
    assert other.messages[:-1] == [{"gap": gap, "topic": f"{t.name}.t"}] * (gap == "statement")
    assert ids(other) == [1]
    assert PRIVATE not in other.stderr


def test_a_statement_may_have_written_any_of_many_tables(reader, t):
    t.session().sql("SET binlog_format = STATEMENT; INSERT INTO t VALUES (1, '')")
    assert [message["topic"] for message in reader.read("*").messages] == ["*.*", f"{t.name}.t"]
    vouched = reader.read("*", options="ignore_statements_on=t")
    assert vouched.messages == [{"gap": "statement", "topic": f"{t.name}.t"}]


@pytest.mark.servers("mariadb")
def test_a_failed_create_or_replace_still_drops_the_table(reader, t):
    with pytest.raises(pymysql.IntegrityError):
        t.sql("CREATE OR REPLACE TABLE t (id INT PRIMARY KEY) SELECT 1 id UNION ALL SELECT 1")
    [message] = reader.read("*", options="ddl").messages
    assert message["ddl"].startswith("DROP TABLE")
    assert message["topic"] == f"{t.name}.t"


def test_reorganizing_a_list_partition_may_delete_rows(reader, t):
    t.sql("""
        ALTER TABLE t PARTITION BY LIST (id) (PARTITION a VALUES IN (1, 2));
        INSERT INTO t VALUES (1, ''), (2, '');
        ALTER TABLE t REORGANIZE PARTITION a INTO (PARTITION a VALUES IN (1))""")
    assert t.sql("SELECT id FROM t") == [(1,)]
    [warning] = reader.read("t").warnings
    assert f"{t.name}.t" in warning


def test_files_of_a_server_that_ignores_case(tailrace, shared_server):
    db = create_t(shared_server("mariadb", "--lower-case-table-names=1").database())
    reader = Reader(tailrace, db)
    db.sql("TRUNCATE T")
    tail = reader.read(f"{db.name}.t", source=db.server.binlog_folder, options="ddl")
    assert tail.messages == [{"ddl": "TRUNCATE T", "topic": f"{db.name}.t"}]
    [warning] = tail.warnings
    assert "letter case" in warning


def test_ddl_is_delivered_without_passwords(reader, t):
    ddl = """ALTER TABLE t CONNECTION='mysql://u:{0}@h/d/t' COMMENT 'user "u", password "{0}"'"""
    t.sql(ddl.format(PRIVATE))
    [message] = reader.read("t", options="ddl").messages
    assert message["ddl"] == ddl.format("redacted")


def test_an_xa_commit_whose_rows_came_before_the_start(tailrace, t, mode):
    prepared = prepare_xa(t, "early", 1)
    reader = Reader(tailrace, t)
    prepared.sql("XA COMMIT 'early'")
    insert(t, 2)
    tail = reader.read("t", mode=mode)
    assert [message.get("gap") for message in tail.messages] == ["unlogged", None]
    [warning] = tail.warnings
    assert "XA" in warning
