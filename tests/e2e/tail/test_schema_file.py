"""Binlog files of a default server, with and without --schema."""

import subprocess

import pytest

pytestmark = pytest.mark.default_settings

SHOP = """
    CREATE TABLE orders (id INT PRIMARY KEY, state ENUM('new', 'payé'), note VARCHAR(9));
    CREATE TABLE items (id INT PRIMARY KEY, order_id INT,
      FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
    CREATE VIEW paid AS SELECT * FROM orders;
    CREATE PROCEDURE tidy() BEGIN DO 1; DROP TABLE orders; END"""
WRITES = """
    INSERT INTO orders VALUES (1, 'payé', 'café');
    ALTER TABLE orders CHANGE note remark VARCHAR(9) FIRST;
    INSERT INTO orders VALUES ('thé', 2, 'new')"""
ROWS = [{"id": 1, "note": "café", "state": "payé"}, {"id": 2, "remark": "thé", "state": "new"}]


def dump(db, path, *options):
    login = ["--no-defaults", f"--socket={db.server.socket}", "--user=root"]
    command = ["mariadb-dump", *login, "--no-data", "--routines", *options, db.name]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


def rows(process):
    return [message["after"] for message in process.messages if "after" in message]


def test_files_that_hold_the_create_need_nothing_else(db, tailrace):
    file = db.server.rotate()
    db.sql(f"{SHOP}; {WRITES}; DROP TABLE items, orders")
    assert rows(tailrace.run("tail", file)) == ROWS


@pytest.mark.parametrize("options", [[], ["--databases"], ["--compact"]])
def test_a_dump_from_before_the_files(options, db, tailrace, tmp_path):
    db.sql(SHOP)
    schema = dump(db, tmp_path / "schema.sql", *options)
    file = db.server.rotate()
    db.sql(f"{WRITES}; DELETE FROM orders WHERE id = 1")
    tailrace.run("tail", file, expect=1).assert_error("CREATE", fix="--schema")
    tail = tailrace.run("tail", file, f"{db.name}.*", "--schema", schema)
    assert rows(tail) == [*ROWS, None]
    assert tail.messages[2]["where"] == {"order_id": 1}

    schema.write_bytes(b"\xef\xbb\xbf" + schema.read_bytes().replace(b"\n", b"\r\n"))
    assert tailrace.run("tail", file, f"{db.name}.*", "--schema", schema).lines == tail.lines


@pytest.mark.parametrize("ddl", ["CHANGE a c INT", "MODIFY b INT AFTER id"])
def test_a_dump_from_after_their_ddl_serves_only_later_rows(ddl, db, tailrace, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
    file = db.server.rotate()
    db.sql(f"INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t {ddl}")
    since = db.server.coordinate()
    db.sql("INSERT INTO t SET id = 2, b = 3")
    command = ("tail", file, "--schema", dump(db, tmp_path / "schema.sql"))
    assert (
        not tailrace.run(*command, expect=1).assert_error("--schema seems to show it after").lines
    )
    assert [row["b"] for row in rows(tailrace.run(*command, "--since", since))] == [3]


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no CREATE TABLE"),
        ("\nCREATE TABLE t (a INT);", "which database the table at line 2"),
        ("USE d; CREATE TABLE t (a INT COMMENT 'open);", "never closed"),
    ],
)
def test_a_file_that_is_no_dump(text, cause, server, tailrace, tmp_path):
    (schema := tmp_path / "schema.sql").write_text(text)
    tail = tailrace.run("tail", server.rotate(), "--schema", schema, expect=1)
    tail.assert_error(cause, "schema.sql", fix="mysqldump --no-data")
    tailrace.run("tail", server.url(), "--schema", schema, expect=2).assert_error("binlog files")
