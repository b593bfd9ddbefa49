"""Secrets stay in: Debezium's masks and exclude list hold through DDL, as exclusions do."""

import hashlib
import json

import pytest

from feed.changefeed import assert_says
from harness import PASSWORD

pytestmark = [pytest.mark.default_settings, pytest.mark.servers("mariadb")]

# The harness fails a test in which the program prints the password.
SALT = PASSWORD
SECRET = "hunter2"
HASHED = hashlib.sha256((SALT + SECRET).encode()).hexdigest()[:20]
USERS = "CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(20), note VARCHAR(20), token TEXT)"


def options(db):
    config = {
        "value.converter.schemas.enable": "false",
        "column.mask.hash.v2.SHA-256.with.salt.${salt}": f"{db.name}.users.e[m]ail",
        "column.truncate.to.4.chars": f"{db.name}.users.note",
        "column.exclude.list": ".*(token|pin)",
    }
    return f"envelope = 'debezium', envelope_config = '{json.dumps(config)}'"


def add_user(db, number, table="users"):
    db.sql(f"INSERT INTO {table} VALUES ({number}, '{SECRET}', '{SECRET}', '{SECRET}')")


@pytest.fixture
def feed(db, changefeed):
    """Started. No test may leave the secret in its output."""
    db.sql(USERS)
    secrets = f"envelope_secrets = '{json.dumps({'salt': SALT})}'"
    feed = changefeed(db, options(db), secrets, tables=f"DATABASE {db.name}")
    feed.catch_up()
    yield feed
    assert SECRET not in "".join(feed.out.lines())
    feed.assert_store_has_no_secret()


def rows(feed):
    """Without those that are scanned again under a table's new name."""
    records = [json.loads(line) for line in feed.out.lines()]
    return sorted((each["after"] for each in records if each["op"] != "r"), key=lambda r: r["id"])


def test_they_follow_renames(db, feed):
    add_user(db, 1)
    db.sql("""ALTER TABLE users
        RENAME COLUMN email TO note, RENAME COLUMN note TO text, RENAME COLUMN token TO t""")
    add_user(db, 2)
    feed.catch_up()
    db.sql("ALTER TABLE users RENAME COLUMN note TO n; RENAME TABLE users TO people")
    feed.catch_up()
    add_user(db, 3, "people")
    feed.catch_up()
    assert rows(feed) == [
        {"id": 1, "email": HASHED, "note": "hunt"},
        {"id": 2, "note": HASHED, "text": "hunt"},
        {"id": 3, "n": HASHED, "text": "hunt"},
    ]


def test_they_follow_an_online_schema_change(db, feed):
    db.sql("""
        CREATE TABLE _users_gho LIKE users;
        ALTER TABLE _users_gho RENAME COLUMN email TO address;
        RENAME TABLE users TO _users_del, _users_gho TO users""")
    add_user(db, 1)
    feed.catch_up()
    assert rows(feed) == [{"id": 1, "address": HASHED, "note": "hunt"}]


def test_a_row_from_before_its_column_was_shortened_is_cut(db, feed):
    add_user(db, 1)
    db.sql("UPDATE users SET note = ''; ALTER TABLE users MODIFY note VARCHAR(3)")
    feed.catch_up()
    assert [row["note"] for row in rows(feed)] == ["hunt", ""]


@pytest.mark.parametrize(
    ("ddl", "cause"),
    [
        ("ALTER TABLE users ADD loud TEXT AS (LOWER(email)) STORED", "computed from"),
        ("CREATE TABLE backup SELECT * FROM users", "backup"),
        ("ALTER TABLE users MODIFY email BLOB", "unmasked"),
    ],
)
def test_ddl_that_would_show_a_value_pauses(db, feed, ddl, cause):
    add_user(db, 1)
    feed.catch_up()
    db.sql(f"{ddl}; UPDATE users SET id = 2")
    paused = feed.catch_up(expect=3)
    assert_says(paused, cause)
    assert SECRET not in paused.stderr


@pytest.mark.parametrize(
    "ddl", ["ALTER TABLE users RENAME COLUMN note TO text", "RENAME TABLE users TO people"]
)
def test_tail_stops_at_a_rename_that_its_next_run_would_not_know(tailrace, db, ddl):
    db.sql(USERS)
    config = json.dumps({"column.mask.with.3.chars": f"{db.name}.users.note"})
    tail = tailrace.follow(db.url(), "--with", f"envelope=debezium,envelope_config='{config}'")
    db.sql(ddl)
    tail.wait(expect=None).assert_error("the masked column", fix="that name")


def test_a_masked_column_cannot_name_the_topic(db, changefeed):
    db.sql(USERS)
    add_user(db, 1)
    secrets = f"envelope_secrets = '{json.dumps({'salt': SALT})}'"
    feed = changefeed(db, options(db), secrets, "topic_column = 'email'", tables="TABLE users")
    assert_says(feed.catch_up(expect=1), "would show in topics or headers")
    assert feed.out.lines() == []
