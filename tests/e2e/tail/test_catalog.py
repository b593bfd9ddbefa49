"""Right or stopped, on servers that log no column names."""

import pytest

from tail.judging import DEFAULT_METADATA
from tail.reading import Reader

PAIRS = "CREATE TABLE pairs (id INT PRIMARY KEY, a INT, b INT)"
FIRST_ROW = {"a": 10, "b": 20, "id": 1}
every_ddl = pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE pairs MODIFY b INT AFTER id",
        "CREATE TABLE s (id INT PRIMARY KEY, b INT, a INT); RENAME TABLE pairs TO x, s TO pairs",
        "DROP TABLE pairs; CREATE TABLE pairs (id INT PRIMARY KEY, b INT, a INT)",
        "DROP TABLE pairs",
    ],
)


def make_reader(tailrace, db, set_global, create):
    set_global(binlog_row_metadata=DEFAULT_METADATA[db.server.flavor])
    db.sql(create)
    reader = Reader(tailrace, db)
    db.sql("INSERT INTO pairs VALUES (1, 10, 20)")
    return reader


@pytest.fixture
def reader(tailrace, db, set_global):
    """Of a table whose CREATE the log no longer has."""
    return make_reader(tailrace, db, set_global, unlogged(PAIRS))


def unlogged(statement):
    return f"SET sql_log_bin = 0; {statement}; SET sql_log_bin = 1"


def rows(process):
    return [message["after"] for message in process.messages if "after" in message]


def test_default_metadata_is_no_cause_for_a_warning(reader, db):
    db.sql("CREATE TABLE more (id INT PRIMARY KEY); INSERT INTO more VALUES (2)")
    tail = reader.read("*")
    assert (rows(tail), tail.warnings) == ([FIRST_ROW, {"id": 2}], [])


@every_ddl
def test_a_create_before_the_start_serves_rows_from_before_ddl(tailrace, db, set_global, mode, ddl):
    reader = make_reader(tailrace, db, set_global, PAIRS)
    db.sql(ddl)
    for source in (None, db.server.binlog_folder):
        tail = reader.read(f"{db.name}.pairs", source=source, mode=mode)
        assert rows(tail) == [FIRST_ROW]


@every_ddl
def test_without_it_they_are_refused(reader, db, ddl):
    end_of_rows = db.server.coordinate()
    db.server.rotate()
    db.sql(ddl)
    tail = reader.read("pairs*", until=end_of_rows, expect=1)
    file = reader.start["file"].partition(":")[0]
    assert not tail.assert_error(f"{db.name}.pairs", file, fix="binlog_row_metadata").lines


@pytest.mark.servers("mariadb")
def test_ddl_that_cannot_be_followed_costs_only_its_tables_rows(reader, db):
    db.sql("""
        CREATE TABLE odd (id INT PRIMARY KEY, v INT DEFAULT CASE WHEN id THEN 1 END);
        INSERT INTO pairs VALUES (2, 10, 20); INSERT INTO odd (id) VALUES (7)""")
    assert rows(reader.read("*"))[-1] == {"id": 7, "v": 1}, "the catalog knows it"
    db.sql("ALTER TABLE odd RENAME COLUMN v TO w")
    tail = reader.read("*", expect=1)
    tail.assert_error(f"{db.name}.odd", "cannot be followed", "CASE")
    assert [row["id"] for row in rows(tail)] == [1, 2]


def test_ddl_in_a_procedure_and_under_locks(reader, db):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);
        LOCK TABLES t WRITE; CREATE TABLE IF NOT EXISTS t (id INT KEY, b INT, a INT); UNLOCK TABLES;
        CREATE PROCEDURE migrate() BEGIN
          DROP TABLE IF EXISTS junk; ALTER TABLE t ADD c INT; INSERT INTO t VALUES (1, 2, 3, 4);
          DROP TABLE t;
        END;
        CALL migrate()""")
    assert rows(reader.read("t*")) == [{"a": 2, "b": 3, "c": 4, "id": 1}]


def test_a_label_that_was_added_unlogged(reader, db):
    db.sql(f"""
        CREATE TABLE t (v ENUM('a')); {unlogged("ALTER TABLE t MODIFY v ENUM('a', 'b')")};
        INSERT INTO t VALUES ('b')""")
    assert rows(reader.read("t")) == [{"v": "b"}]


def test_a_table_map_refutes_what_was_followed(reader, db):
    db.sql(f"""
        CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(5), w VARCHAR(6));
        {unlogged("ALTER TABLE t MODIFY w VARCHAR(6) AFTER id")};
        INSERT INTO t SET id = 1, v = 'v', w = 'w'""")
    assert rows(reader.read("t")) == [{"id": 1, "v": "v", "w": "w"}]
    files = reader.read(f"{db.name}.t", source=db.server.binlog_folder, expect=1)
    assert not files.assert_error("do not fit", "column 2").lines


def test_the_catalog_refutes_what_was_followed(reader, db):
    db.sql(f"""
        CREATE TABLE t (id INT PRIMARY KEY, v INT); ALTER TABLE t ADD w INT;
        {unlogged("ALTER TABLE t MODIFY w INT AFTER id")}; INSERT INTO t VALUES (1, 2, 3)""")
    assert not reader.read("t", expect=1).assert_error("not in the log").lines


def test_full_metadata_overrules_what_was_followed(reader, db, set_global):
    set_global(binlog_row_metadata="FULL")
    db.sql(f"""
        CREATE TABLE t (id INT PRIMARY KEY, v INT); {unlogged("ALTER TABLE t CHANGE v w INT")};
        INSERT INTO t VALUES (1, 2)""")
    assert rows(reader.read("t")) == [{"id": 1, "w": 2}]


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


def test_files_without_the_create_are_refused(reader, db):
    tail = reader.read(source=db.server.binlog_folder, expect=1)
    assert not tail.assert_error(f"{db.name}.pairs", fix="--schema").lines


def test_ddl_in_another_letter_case_outside_ascii(tailrace, shared_server):
    server = shared_server("mariadb", "--lower-case-table-names=1", "--binlog-row-metadata=NO_LOG")
    db = server.database()
    db.sql("CREATE TABLE É (id INT PRIMARY KEY, a INT, b INT)")
    tail = tailrace.follow(db.url(), "*")
    db.sql("INSERT INTO É VALUES (1, 10, 20)")
    tail.wait_for_messages(1)
    db.sql("ALTER TABLE É MODIFY b INT AFTER id; INSERT INTO É (id, a, b) VALUES (2, 10, 20)")
    tail.wait_for_messages(2)
    expected = [{"a": 10, "b": 20, "id": id_} for id_ in (1, 2)]
    assert rows(tail) == expected
    assert rows(tailrace.run("tail", server.binlog_folder, f"{db.name}.*")) == expected
