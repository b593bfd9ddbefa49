"""Secrets stay in: an exclusion never fails open."""

import json

import pytest

from feed.changefeed import assert_says

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers("mariadb")

SECRET = "hunter2"
USERS = f"""
    CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(40), password VARCHAR(40));
    INSERT INTO users VALUES (1, 'Ann', '{SECRET}')"""


def excluding(patterns):
    return f"exclude_columns = '{patterns}'"


@pytest.fixture
def feed(db, changefeed):
    """Of a whole database, not yet started. No test may leave the secret in its output."""
    db.sql(USERS)
    feed = changefeed(db, excluding("users.password"), tables=f"DATABASE {db.name}")
    yield feed
    assert SECRET not in "".join(feed.out.lines())


def assert_holds_back(feed, *phrases):
    for flags in [], [], ["--rescan"]:
        process = feed.catch_up(*flags, expect=3)
        assert SECRET not in process.stderr
        assert_says(process, *([] if flags else phrases))


@pytest.mark.parametrize(
    "rename", ["RENAME COLUMN password TO pw", "CHANGE `PASSWORD` pw VARCHAR(40)"]
)
def test_it_follows_a_columns_rename(rename, db, feed):
    feed.catch_up()
    db.sql(f"ALTER TABLE users {rename}; INSERT INTO users VALUES (2, 'Bo', '{SECRET}')")
    feed.catch_up()
    assert feed.out.rows() == [{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bo"}]
    db.sql("ALTER TABLE users CHANGE pw name VARCHAR(40), CHANGE name pw VARCHAR(40)")
    feed.catch_up("--rescan")
    assert feed.out.rows()[-1] == {"id": 2, "pw": "Bo"}


def test_it_follows_a_tables_rename_and_a_restore(db, feed):
    feed.catch_up()
    db.sql("ALTER TABLE users RENAME TO folk, CHANGE password pw TEXT; RENAME TABLE folk TO people")
    feed.catch_up()
    assert feed.out.rows("people") == [{"id": 1, "name": "Ann"}]
    db.sql(f"""
        DROP TABLE people; CREATE TABLE people (id INT PRIMARY KEY, name TEXT, pw TEXT);
        INSERT INTO people VALUES (2, 'Bo', '{SECRET}')""")
    feed.catch_up()
    assert feed.out.rows("people")[-1] == {"id": 2, "name": "Bo"}


@one_server
def test_a_cascades_gap_hides_a_renamed_column(db, feed):
    db.sql("""
        ALTER TABLE users ADD UNIQUE (password);
        CREATE TABLE logins (id INT PRIMARY KEY, used VARCHAR(40),
          FOREIGN KEY (used) REFERENCES users (password) ON DELETE CASCADE)""")
    feed.options.append("on_cascade = 'gap'")
    feed.catch_up()
    db.sql("ALTER TABLE users RENAME COLUMN password TO pw; DELETE FROM users")
    feed.catch_up()
    assert feed.out.messages("logins") == [{"gap": "cascade", "topic": "logins"}]


@one_server
def test_an_excluded_table_that_is_renamed(db, feed):
    feed.options[-1] = "exclude_tables = 'users'"
    feed.catch_up()
    db.sql("ALTER TABLE users RENAME TO people")
    assert_says(feed.catch_up(expect=3), f"add {db.name}.people to exclude_tables")
    feed.options[-1] = "exclude_tables = 'users, people'"
    feed.catch_up()


@one_server
@pytest.mark.parametrize("more", ["", ", ADD password TEXT"])
def test_a_rename_in_an_online_schema_change(more, db, feed):
    feed.catch_up()
    db.sql(f"""
        CREATE TABLE _users_gho LIKE users;
        ALTER TABLE _users_gho RENAME COLUMN password TO pw {more};
        INSERT INTO _users_gho (id, name, pw) SELECT * FROM users;
        RENAME TABLE users TO _users_del, _users_gho TO users;
        INSERT INTO users (id, name, pw) VALUES (2, 'Bo', '{SECRET}')""")
    feed.catch_up()
    assert feed.out.rows()[-1] == {"id": 2, "name": "Bo"}


DETOURS = {
    "backup": "CREATE TABLE people AS SELECT * FROM users",
    "partial backup": "CREATE TABLE people AS SELECT id, password FROM users",
    "generated": "ALTER TABLE users ADD pw VARCHAR(40) AS (LOWER(password))",
    "copy": "CREATE TABLE people LIKE users; INSERT INTO people SELECT * FROM users",
    "working table": """
        CREATE TABLE _users_new (id INT PRIMARY KEY, name VARCHAR(40), pw VARCHAR(40));
        INSERT INTO _users_new SELECT * FROM users;
        RENAME TABLE users TO _users_old, _users_new TO users;
        UPDATE users SET name = 'Al'""",
    "old name used again": """
        RENAME TABLE users TO _away_old;
        ALTER TABLE _away_old RENAME COLUMN password TO pw, ADD password TEXT;
        RENAME TABLE _away_old TO users""",
    "unwatched name": """
        RENAME TABLE users TO _away_old; ALTER TABLE _away_old RENAME COLUMN password TO pw;
        RENAME TABLE _away_old TO people""",
}


@one_server
@pytest.mark.parametrize("options", [[], ["ddl"]])
@pytest.mark.parametrize("detour", DETOURS)
def test_the_values_take_a_detour(detour, options, db, feed):
    feed.options += options
    feed.catch_up()
    db.sql(DETOURS[detour])
    assert_holds_back(feed, "to exclude_columns")


@one_server
def test_a_column_is_still_guarded_under_its_tables_new_name(db, feed):
    feed.options[-1] = excluding("password")
    feed.catch_up()
    db.sql("""
        RENAME TABLE users TO people;
        CREATE TABLE _people_new (id INT PRIMARY KEY, name TEXT, pw TEXT, city TEXT);
        INSERT INTO _people_new SELECT *, '' FROM people;
        RENAME TABLE people TO _people_old, _people_new TO people""")
    assert_holds_back(feed, "to exclude_columns")


@one_server
def test_other_new_tables_pause_nothing_and_leave_nothing_in_the_checkpoint(db, feed):
    feed.catch_up()
    db.sql("""
        CREATE TABLE links (id INT PRIMARY KEY, password TEXT); INSERT INTO links VALUES (1, 'a');
        CREATE TABLE tags (id INT PRIMARY KEY, name TEXT, hue TEXT);
        INSERT INTO tags VALUES (1, 'b', 'c');
        CREATE TABLE scratch LIKE users; DROP TABLE scratch""")
    feed.catch_up()
    assert len(feed.out.rows("links") + feed.out.rows("tags")) == 2
    assert [each["table"][1] for each in json.loads(feed.checkpoint())["guarded"]] == ["users"]


def test_a_drop_does_not_pause(db, feed):
    feed.catch_up()
    db.sql("""
        ALTER TABLE users DROP password, ADD city TEXT;
        INSERT INTO users VALUES (2, 'Bo', 'Oslo')""")
    feed.catch_up()
    db.sql("INSERT INTO users VALUES (3, 'Cy', 'Rome')")
    feed.catch_up()
    assert [row.get("city") for row in feed.out.rows()] == [None, "Oslo", "Rome"]


@one_server
def test_a_skip_sends_a_column_that_is_no_secret_any_more(db, feed):
    feed.catch_up()
    db.sql("""
        CREATE TABLE _users_new (id INT PRIMARY KEY, name VARCHAR(40), hint VARCHAR(40));
        RENAME TABLE users TO _users_old, _users_new TO users;
        INSERT INTO users VALUES (2, '', 'h')""")
    feed.catch_up(expect=3)
    feed.catch_up("--skip")
    assert feed.out.rows()[-1] == {"id": 2, "name": "", "hint": "h"}


UNLOGGED = {
    "reorder": "MODIFY password VARCHAR(40) AFTER id",
    "rename": "RENAME COLUMN password TO pw",
}


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize("change", UNLOGGED)
def test_ddl_that_is_not_logged(change, is_running, db, feed):
    process = feed.follow(lines=1)
    db.sql(f"INSERT INTO users VALUES (2, 'Bo', '{SECRET}')")
    feed.wait_for_lines(process, 2)
    if not is_running:
        process.stop()
    db.sql(f"""
        SET sql_log_bin = 0; ALTER TABLE users {UNLOGGED[change]}; SET sql_log_bin = 1;
        INSERT INTO users SET id = 3, name = 'Cy', {"pw" if change == "rename" else "password"}
          = '{SECRET}'""")
    process = process.wait(3) if is_running else feed.catch_up(expect=3)
    assert_says(process, f"{db.name}.users", "not in the log")
    if change == "rename":
        assert_says(feed.catch_up("--rescan", expect=3), "under another name")
    else:
        feed.catch_up("--rescan")
        assert feed.out.rows()[-1] == {"id": 3, "name": "Cy"}


@one_server
@pytest.mark.parametrize(
    "unlogged", [UNLOGGED["reorder"], "DROP name, ADD nick VARCHAR(40) AFTER password"]
)
def test_later_ddl_that_is_logged_does_not_explain_it(unlogged, db, feed):
    feed.catch_up()
    db.sql(f"""
        SET sql_log_bin = 0; ALTER TABLE users {unlogged}; SET sql_log_bin = 1;
        UPDATE users SET id = 2; ALTER TABLE users ADD city TEXT AFTER id""")
    assert_says(feed.catch_up(expect=3), "not in the log")


@one_server
def test_a_logged_reorder_is_followed(db, feed):
    feed.catch_up()
    db.sql(f"""
        UPDATE users SET name = 'Al'; ALTER TABLE users {UNLOGGED["reorder"]};
        UPDATE users SET name = 'Bo'""")
    feed.catch_up()
    assert [row["name"] for row in feed.out.rows()] == ["Ann", "Al", "Bo"]


@one_server
@pytest.mark.parametrize(
    ("option", "advice"),
    [
        (excluding("users.salary"), "check its spelling"),
        (excluding("users.passwd"), "users.password."),
        (excluding("user.password"), "perhaps you mean"),
        (excluding("Users.password"), "perhaps you mean"),
        ("exclude_tables = 'Users'", "perhaps you mean"),
    ],
)
def test_a_pattern_that_matches_nothing_is_an_error(option, advice, feed):
    feed.options[-1] = option
    feed.catch_up(expect=1).assert_error("matches nothing", fix=advice)


@one_server
def test_a_question_mark_lets_a_pattern_wait_for_its_column(db, feed):
    feed.options[-1] = excluding("users.password, token?")
    assert not [each for each in feed.catch_up().warnings if "token" in each]
    db.sql(f"ALTER TABLE users ADD token TEXT; UPDATE users SET name = 'Al', token = '{SECRET}'")
    feed.catch_up()
    assert feed.out.rows()[-1] == {"id": 1, "name": "Al"}


@one_server
def test_tail_follows_a_rename(db, tailrace):
    db.sql(USERS)
    tail = tailrace.follow(db.url(), "users", "--with", "exclude_columns=password")
    db.sql("ALTER TABLE users RENAME COLUMN password TO pw; UPDATE users SET name = 'Al'")
    tail.wait_for_messages(1)
    assert tail.messages[0]["after"] == {"id": 1, "name": "Al"}


@one_server
def test_tail_stops_at_a_rename_that_its_next_run_would_not_notice(db, tailrace):
    db.sql(f"{USERS}; CREATE TABLE admins LIKE users")
    tail = tailrace.follow(db.url(), "*", "--with", "exclude_columns=password")
    db.sql("ALTER TABLE users RENAME COLUMN password TO pw; UPDATE users SET name = 'Al'")
    assert not tail.wait(1).assert_error("renamed to pw", fix="exclude_columns").lines


@one_server
def test_a_typo_with_files_as_the_source(fresh_server, tailrace):
    db = fresh_server("--binlog-row-metadata=FULL").database()
    db.sql(USERS)
    command = ("tail", db.server.binlog_folder, "--with")
    tail = tailrace.run(*command, "exclude_columns=usres.password", expect=1)
    assert not tail.assert_error("matches nothing", fix=f"{db.name}.users.password").lines
    (message,) = tailrace.run(*command, "exclude_columns=users.password").messages
    assert message["after"] == {"id": 1, "name": "Ann"}
