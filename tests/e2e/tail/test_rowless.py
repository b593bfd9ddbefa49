"""No silent gap: `tail` warns of a change that is logged without rows, and goes on."""

import pytest

from tail.reading import Reader, ids, insert, prepare_xa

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
    assert not reader.read("t").warnings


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
    assert "cascade" in warning.lower()
    assert not reader.read("t").warnings
