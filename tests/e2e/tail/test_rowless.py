"""No silent gap: `tail` warns of a change that is logged without rows, and goes on."""

import pymysql
import pytest

from tail.reading import Reader, create_t, ids, insert, prepare_xa

PRIVATE = "private-value"


@pytest.mark.parametrize(
    "statement",
    [
        "TRUNCATE p",
        "ALTER TABLE p DROP PARTITION low",
        "ALTER TABLE p TRUNCATE PARTITION ALL",
        "DROP TABLE p; CREATE TABLE p (id INT PRIMARY KEY)",
        f"SET binlog_format = STATEMENT; INSERT INTO p VALUES (7, '{PRIVATE}')",
        f"SET binlog_format = STATEMENT; UPDATE p SET v = '{PRIVATE}'",
    ],
)
def test_a_warning_names_the_table_only_if_it_is_watched(tailrace, t, statement):
    t.sql("""
        CREATE TABLE p (id INT PRIMARY KEY, v TEXT) PARTITION BY RANGE (id)
          (PARTITION low VALUES LESS THAN (5), PARTITION high VALUES LESS THAN MAXVALUE);
        INSERT INTO p VALUES (1, ''), (6, '')""")
    reader = Reader(tailrace, t)
    t.session().sql(statement)
    insert(t, 1)

    tail = reader.read("t", "p")
    assert ids(tail) == [1]
    [warning] = tail.warnings
    assert f"{t.name}.p" in warning
    assert reader.start["file"].partition(":")[0] in warning
    assert PRIVATE not in tail.stderr

    # A statement may reach other tables through triggers, which only rows would show.
    unwatched = reader.read("t")
    assert ["not watched" in each for each in unwatched.warnings] == [True] * (PRIVATE in statement)
    assert PRIVATE not in unwatched.stderr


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
    assert ids(tail) == [2]
    [warning] = tail.warnings
    assert "XA" in warning


def test_unlogged_cascades_are_warned_of_at_the_start(reader, t):
    t.sql("""
        CREATE TABLE child (
          id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)""")
    [warning] = reader.read("child").warnings
    assert f"{t.name}.child" in warning
    assert "cascad" in warning.lower()
    assert not reader.read("t").warnings
