"""What MariaDB 11 does differently. With TAILRACE_MARIADB=mariadb-11, any other test runs on it."""

import json

import pytest

from copying.move import PAGE, Move, press_button
from feed.changefeed import Changefeed, add_dogs, assert_says
from feed.destinations import Folder
from harness import PASSWORD
from harness.installs import NEWER_MARIADB
from tail.judging import judge_afterwards, judge_live
from tail.test_cases import CASES

pytestmark = pytest.mark.parametrize("kind", [NEWER_MARIADB])

BOXES = """
    CREATE TABLE boxes (
        id INT PRIMARY KEY, w INT, area INT AS (w * w) VIRTUAL, label TEXT UNIQUE,
        twice INT AS (2 * w) STORED, last INT DEFAULT 7);
    INSERT INTO boxes (id, w, label) VALUES (1, 3, 'a'), (2, NULL, 'b'), (3, 4, NULL)"""
CHANGES = "UPDATE boxes SET w = 5 WHERE id > 1; DELETE FROM boxes WHERE id = 1"


@pytest.mark.parametrize("name", ["mariadb-hash-name-clash", "mariadb-declared-versioning"])
def test_images_without_their_hidden_columns(tailrace, db, set_global, name):
    [case] = [case for case in CASES if case.name == name]
    judge_afterwards(tailrace, db, case.statements)
    set_global(binlog_row_metadata="NO_LOG")
    other = db.server.database()
    judge_live(tailrace, other, case.statements)
    other.drop()


def test_generated_columns_that_the_log_lacks_are_never_guessed(tailrace, db):
    db.sql(BOXES)
    since = ("--since", db.server.coordinate(), "--until", "now")
    db.sql(CHANGES)
    process = tailrace.run("tail", db.url(), "boxes", *since, expect=1)
    process.assert_error("leaves the generated column", fix="exclude_columns")
    assert not process.lines

    without = "exclude_columns='boxes.area,boxes.twice'"
    process = tailrace.run("tail", db.url(), "boxes", *since, "--with", without)
    assert [json.loads(line)["after"] for line in process.lines] == [
        {"id": 2, "w": 5, "label": "b", "last": 7},
        {"id": 3, "w": 5, "label": None, "last": 7},
        None,
    ]


@pytest.fixture
def move(tailrace, db):
    move = Move(tailrace, db, db.server.database())
    yield move
    move.target.drop()
    db.server.sql("DROP DATABASE IF EXISTS tailrace")


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_copy_computes_them_itself(move, key):
    move.source.sql(BOXES.replace("PRIMARY KEY", key))
    process = move.follow("--lock", "true", *PAGE)
    move.source.sql(CHANGES)
    press_button(process).wait(0)
    move.assert_equal()


@pytest.mark.parametrize("options", ["", "WITH mask_columns = 'boxes.last=null'"])
def test_a_target_that_stores_them_gets_no_null(move, options):
    move.source.sql(BOXES)
    if not options:
        move.target.sql(BOXES.partition(";")[0].replace("AS (2 * w) STORED", ""))
    move.feed(options=options)
    move.source.sql(CHANGES)
    assert_says(move.feed(options=options, expect=3), "generated column", "exclude_columns")
    assert move.target.sql("SELECT twice FROM boxes ORDER BY id") == [(6,), (None,), (8,)]


def test_ddl_brings_its_default_collation_to_an_older_server(tailrace, dogs, shared_server):
    move = Move(tailrace, dogs, shared_server("mariadb").database())
    move.feed()
    dogs.sql("""
        SET time_zone = '+05:00';
        ALTER TABLE dogs ADD w VARCHAR(9) CHARACTER SET utf8mb4,
            ADD seen TIMESTAMP NOT NULL DEFAULT '2020-01-01 12:00:00'""")
    assert "anew" not in move.feed().stderr
    assert move.target.sql("SHOW FULL COLUMNS FROM dogs")[2][2] == "utf8mb4_uca1400_ai_ci"
    move.assert_equal()
    move.target.drop()
    move.target.server.sql("DROP DATABASE tailrace")


def test_rows_have_their_offsets_although_the_log_gives_none(tailrace, dogs):
    feed = Changefeed(tailrace, dogs.url(), Folder(tailrace.folder / "out"))
    feed.options += ["envelope = debezium", "initial_scan = 'no'"]
    feed.catch_up()
    file, _, start = dogs.server.coordinate().partition(":")
    dogs.sql("BEGIN")
    add_dogs(dogs, 3, 4)
    dogs.sql("COMMIT")
    feed.catch_up()
    events = dogs.server.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}")
    offsets = [event[1] for event in events if event[2].startswith("Write_rows")]
    values = [json.loads(line) for line in feed.out.lines()]
    assert [value.get("payload", value)["source"]["pos"] for value in values] == offsets


def test_check_knows_the_limit_on_the_logs_size(tailrace, server, set_global):
    set_global(max_binlog_total_size=1 << 40)
    process = tailrace.run("check", server.url())
    assert f"max_binlog_total_size={1 << 40}" in process.stdout
    assert "purged by hand" not in process.stdout


def test_a_parsec_account_is_not_taken_for_a_server_that_is_down(tailrace, server):
    server.sql(f"""
        INSTALL SONAME 'auth_parsec';
        CREATE USER modern IDENTIFIED VIA parsec USING PASSWORD('{PASSWORD}');
        GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO modern""")
    process = tailrace.run("check", server.url(user="modern"), expect=None)
    server.sql("DROP USER modern; UNINSTALL SONAME 'auth_parsec'")
    if process.returncode != 0:  # libmariadb 3.4 has the plugin.
        process.assert_error("parsec", fix="install that plugin")
