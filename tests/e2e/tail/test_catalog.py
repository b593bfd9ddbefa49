"""Right or stopped, on servers that log no column names."""

import pytest

from tail.judging import DEFAULT_METADATA
from tail.reading import Reader


@pytest.fixture
def reader(tailrace, db, set_global):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor])
    db.sql("CREATE TABLE pairs (id INT PRIMARY KEY, a INT, b INT)")
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO pairs VALUES (1, 10, 20)")
    return reader


def rows(process):
    return [message["after"] for message in process.messages]


def test_it_says_once_what_full_metadata_would_give(reader, db):
    db.sql("CREATE TABLE more (id INT PRIMARY KEY); INSERT INTO more VALUES (2)")
    tail = reader.read("*")
    assert rows(tail) == [{"a": 10, "b": 20, "id": 1}, {"id": 2}]
    [warning] = tail.warnings
    assert "binlog_row_metadata" in warning
    assert "FULL" in warning


@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE pairs MODIFY b INT AFTER id",
        "ALTER TABLE pairs ADD c INT",
        "CREATE TABLE s (id INT PRIMARY KEY, b INT, a INT); RENAME TABLE pairs TO x, s TO pairs",
        "DROP TABLE pairs; CREATE TABLE pairs (id INT PRIMARY KEY, b INT, a INT)",
        "DROP TABLE pairs",
    ],
)
def test_rows_from_before_ddl_are_refused(reader, db, mode, ddl):
    end_of_rows = db.server.coordinate(mode)
    db.server.rotate()
    db.sql(ddl)
    tail = reader.read("pairs*", mode=mode, until=end_of_rows, expect=1)
    file = reader.start["file"].partition(":")[0]
    assert not tail.assert_error(f"{db.name}.pairs", file, fix="binlog_row_metadata").lines


def test_ddl_on_other_tables_and_truncation_do_no_harm(reader, db, mode):
    db.sql("CREATE TABLE other LIKE pairs; ALTER TABLE other DROP a; TRUNCATE pairs")
    row, gap = reader.read("*", mode=mode).messages
    assert (row["after"], gap["gap"]) == ({"a": 10, "b": 20, "id": 1}, "truncate")


def test_todays_definition_can_be_accepted(reader, db):
    db.sql("ALTER TABLE pairs RENAME COLUMN a TO c")
    reader.read(expect=1).assert_error(fix="accept_current_schema")
    assert rows(reader.read(options="accept_current_schema")) == [{"b": 20, "c": 10, "id": 1}]


def test_a_definition_that_does_not_fit_is_refused_even_if_accepted(reader, db):
    db.sql("ALTER TABLE pairs MODIFY a TEXT")
    tail = reader.read(options="accept_current_schema", expect=1)
    assert not tail.assert_error(f"{db.name}.pairs").lines


def test_a_definition_is_kept_through_a_reconnect(tailrace, reader, db, proxy_to):
    proxy = proxy_to(db.server.port)
    tail = tailrace.follow(db.url(port=proxy.port), "pairs", "--since", reader.start["file"])
    tail.wait_for_messages(1)
    proxy.refuse()
    db.sql("""
        INSERT INTO pairs VALUES (2, 10, 20);
        ALTER TABLE pairs MODIFY b INT AFTER id;
        INSERT INTO pairs (id, a, b) VALUES (3, 10, 20)""")
    proxy.restore()
    tail.wait_for_messages(3)
    assert rows(tail) == [{"a": 10, "b": 20, "id": id_} for id_ in (1, 2, 3)]


def test_metadata_is_judged_for_each_table_map(reader, db, set_global):
    set_global(binlog_row_metadata="FULL")
    db.sql("INSERT INTO pairs VALUES (2, 10, 20)")
    assert rows(reader.read()) == [{"a": 10, "b": 20, "id": id_} for id_ in (1, 2)]


def test_files_without_names_are_refused(reader, db):
    tail = reader.read(source=db.server.binlog_folder, expect=1)
    assert not tail.assert_error(f"{db.name}.pairs", fix="binlog_row_metadata").lines


def test_ddl_in_another_letter_case_outside_ascii(tailrace, shared_server):
    server = shared_server("mariadb", "--lower-case-table-names=1", "--binlog-row-metadata=NO_LOG")
    db = server.database()
    db.sql("CREATE TABLE É (id INT PRIMARY KEY, a INT, b INT)")
    tail = tailrace.follow(db.url(), "*")
    db.sql("INSERT INTO É VALUES (1, 10, 20)")
    tail.wait_for_messages(1)
    db.sql("ALTER TABLE É MODIFY b INT AFTER id; INSERT INTO É (id, a, b) VALUES (2, 10, 20)")
    tail.wait_for_messages(2)
    assert rows(tail) == [{"a": 10, "b": 20, "id": id_} for id_ in (1, 2)]
