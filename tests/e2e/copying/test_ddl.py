"""The MySQL sink repeats DDL, exactly once, or copies the table anew."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from copying.move import ACROSS, ALIKE, MARIADB, MYSQL, only_if_long
from copying.shapes import assert_same_shapes
from migrations.tools import TOOLS, Alter

pytestmark = pytest.mark.default_settings
one_server = pytest.mark.servers(MARIADB)
APPLY = "WITH on_drop = 'apply'"
ANEW = "copied anew"

FIRST = """
    CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL);
    CREATE TABLE posts (id INT PRIMARY KEY, user INT, body TEXT);
    INSERT INTO users (name) VALUES ('ann'), ('bo');
    INSERT INTO posts VALUES (1, 1, 'a'), (2, 2, 'b')"""
WEEK = [
    "CREATE INDEX by_user ON posts (user)",
    "ALTER TABLE users ADD email VARCHAR(50) NOT NULL DEFAULT '', ADD KEY by_email (email)",
    "UPDATE users SET email = CONCAT(name, '@example.com')",
    "ALTER TABLE posts ADD CONSTRAINT author FOREIGN KEY (user) REFERENCES users (id)"
    " ON DELETE CASCADE",
    "CREATE TABLE tags (id INT PRIMARY KEY, word VARCHAR(9), UNIQUE KEY word (word))",
    "INSERT INTO tags VALUES (1, 'é')",
    "ALTER TABLE posts CHANGE body text TEXT, ADD seen DATETIME(6) DEFAULT NOW(6) FIRST",
    "ALTER TABLE posts DISABLE KEYS",
    "DROP TABLE IF EXISTS never_existed",
    "RENAME TABLE users TO people",
    "INSERT INTO people (name) VALUES ('cy'); DELETE FROM people WHERE id = 1",
    "CREATE TABLE drafts LIKE tags; INSERT INTO drafts VALUES (7, 'x')",
    "RENAME TABLE tags TO spare, drafts TO tags, spare TO drafts",
    "CREATE TABLE names (PRIMARY KEY (id)) SELECT id, name FROM people",
    "ALTER TABLE people DROP KEY by_email, DROP email",
    "ALTER TABLE names RENAME TO old_names",
    "TRUNCATE drafts; INSERT INTO drafts VALUES (2, 'y')",
    "DROP TABLE tags",
]


@pytest.mark.parametrize("is_lagging", [False, True])
@pytest.mark.parametrize(
    ("kind", "to_kind"), [ALIKE[0], ACROSS[0], *only_if_long([ALIKE[1], ACROSS[1]])]
)
def test_a_week_of_migrations_needs_no_human_and_no_scan(move, is_lagging):
    move.source.sql(FIRST)
    runs = [move.feed(options=APPLY)]
    for statement in WEEK:
        move.source.sql(statement)
        if not is_lagging and statement.startswith(("ALTER", "CREATE TABLE", "RENAME")):
            runs.append(move.feed(options=APPLY))
    runs.append(move.feed(options=APPLY))
    move.assert_equal()
    assert_same_shapes(move)
    assert [run for run in runs if ANEW in run.stderr] == []


@pytest.mark.parametrize(("kind", "to_kind"), [ALIKE[0], ALIKE[1], *only_if_long(ACROSS)])
def test_values_change_by_the_statements_own_mode_time_and_zone(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, n INT, d DECIMAL(6,3), at DATETIME, e ENUM('a', 'b'));
        INSERT INTO t VALUES (1, NULL, 1.255, '2020-01-01', 'a'), (2, 300, 2.5, '2020-06-01', 'b');
        CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY LIST (id) (PARTITION a VALUES IN (1, 2),
            PARTITION b VALUES IN (3, 4), PARTITION c VALUES IN (5), PARTITION d VALUES IN (6));
        CREATE TABLE spare (id INT PRIMARY KEY);
        INSERT INTO p VALUES (1), (2), (3), (5), (6); INSERT INTO spare VALUES (4)""")
    move.feed()
    move.source.sql("""
        SET sql_mode = '', time_zone = '+05:00', timestamp = 1000000000.5;
        ALTER TABLE t MODIFY n TINYINT NOT NULL, MODIFY d DECIMAL(6,1), MODIFY e ENUM('a', 'x');
        ALTER TABLE t MODIFY at TIMESTAMP NULL, ADD seen DATETIME(1) DEFAULT NOW(1);
        SET sql_mode = DEFAULT, time_zone = DEFAULT, timestamp = DEFAULT;
        ALTER TABLE p REORGANIZE PARTITION a INTO (PARTITION a VALUES IN (1));
        ALTER TABLE p EXCHANGE PARTITION b WITH TABLE spare;
        ALTER TABLE p TRUNCATE PARTITION c; ALTER TABLE p DROP PARTITION d""")
    run = move.feed()
    move.assert_equal()
    assert_same_shapes(move)
    assert (ANEW in run.stderr) == (move.source.server.kind != move.target.server.kind)


@one_server
@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE t ADD token CHAR(36) DEFAULT (UUID())",
        "ALTER TABLE t ADD luck DOUBLE DEFAULT (RAND())",
        "ALTER TABLE t DROP PRIMARY KEY, ADD n INT AUTO_INCREMENT PRIMARY KEY",
        "ALTER IGNORE TABLE t ADD UNIQUE (v)",
    ],
)
def test_what_cannot_be_repeated_is_copied_anew_by_itself(move, statement):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE other LIKE t")
    move.source.sql("INSERT INTO t VALUES (1, 7), (2, 7), (3, 8)")
    move.feed()
    move.source.sql(f"{statement}; INSERT INTO t (id, v) VALUES (4, 9); ALTER TABLE t ADD w INT")
    run = move.feed()
    assert f".t will be {ANEW}" in run.stderr
    assert ".other" not in run.stderr
    move.assert_equal()
    assert_same_shapes(move)


@pytest.mark.parametrize("point", ["before-ddl", "after-ddl"])
@pytest.mark.parametrize("kind", [MARIADB, pytest.param(MYSQL, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE a ADD INDEX (x)",
        "ALTER TABLE a CHANGE x y INT AFTER id, CHANGE y x INT AFTER id",
        "ALTER TABLE a DROP y, ADD y INT",
        "RENAME TABLE a TO c, b TO a, c TO b",
        "ALTER TABLE a ADD z INT, RENAME TO c",
    ],
)
def test_ddl_runs_once_through_a_crash(move, tailrace, statement, point):
    move.source.sql("""
        CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT); CREATE TABLE b LIKE a;
        INSERT INTO a VALUES (1, 2, 3); INSERT INTO b VALUES (4, 5, 6)""")
    move.feed()
    move.source.sql(f"{statement}; UPDATE b SET x = x + 1")
    feed = f"CREATE CHANGEFEED FOR * INTO '{move.target_url}'"
    crash = {"TAILRACE_CRASH_AT": point}
    tailrace.run("run", move.source_url, feed, env=crash, expect=-signal.SIGKILL)
    move.feed()
    move.assert_equal()
    assert_same_shapes(move)


@one_server
def test_an_alter_that_outlives_its_process_is_waited_for(move, tailrace):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)")
    move.feed()
    move.source.sql("ALTER TABLE t ADD INDEX (v)")
    feed = ("run", move.source_url, f"CREATE CHANGEFEED FOR * INTO '{move.target_url}'")
    altering = "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'ALTER%'"
    with move.target.session() as reader:
        reader.sql("BEGIN; SELECT * FROM t")
        first = tailrace.start(*feed)
        first.wait_for(lambda: move.target.value(altering), "the ALTER")
        first.kill()
        second = tailrace.start(*feed, "--until", "now").wait_for_stderr("streaming from")
    second.wait()
    assert_same_shapes(move)


@one_server
def test_the_sink_drops_a_table_only_if_told_to(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u LIKE t")
    move.source.sql("INSERT INTO t VALUES (1)")
    move.feed()
    # The new copy that the first statement calls for must not take the table away either.
    move.source.sql("ALTER TABLE t ADD u CHAR(36) DEFAULT (UUID()); DROP TABLE t")
    assert "on_drop = 'apply'" in move.feed(expect=3).stderr
    assert move.target.sql("SELECT id FROM t") == [(1,)]
    move.feed(options=APPLY)
    assert move.target.sql("SHOW TABLES") == [("u",)]


@one_server
def test_a_table_that_someone_else_has_made_is_altered_but_never_dropped(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)")
    move.target.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, own INT DEFAULT 5)")
    move.feed()
    move.source.sql("ALTER TABLE t ADD token CHAR(36) DEFAULT (UUID())")
    move.feed()
    assert move.target.sql("SELECT token, own FROM t") == move.source.sql("SELECT token, 5 FROM t")
    move.source.sql("ALTER TABLE t ADD own INT")
    assert "someone else has made" in move.feed(expect=3).stderr
    move.feed("--skip")
    assert move.target.sql("SELECT own FROM t") == [(5,)]


@one_server
@pytest.mark.parametrize("tables", ["*", "t"])
@pytest.mark.parametrize("tool", TOOLS)
def test_online_schema_changes_arrive_under_a_rename(move, tool, tables):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), secret VARCHAR(9));
        INSERT INTO t VALUES (1, 'a', 'x'), (2, 'a', 'y'), (11, 'b', 'z')""")
    move.target_url += "?rename=t=u"
    move.feed(tables=tables)
    for step in TOOLS[tool](move.source, Alter("ADD UNIQUE KEY name (name)")):
        move.source.sql(step)
    move.source.sql("INSERT INTO t VALUES (3, 'c', 'w')")
    run = move.feed(tables=tables)
    assert move.target.sql("SHOW TABLES") == [("u",)]
    assert move.target.sql("SELECT * FROM u") == move.source.sql("SELECT * FROM t")
    assert "UNIQUE KEY `name`" in move.target.sql("SHOW CREATE TABLE u")[0][1]
    assert (ANEW in run.stderr) == tool.startswith("vitess")


@one_server
def test_an_online_schema_change_lets_no_excluded_column_through(move):
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), secret VARCHAR(9));
        INSERT INTO t VALUES (1, 'a', 'hush')""")
    options = "WITH exclude_columns = 't.secret'"
    move.feed(options=options)
    start = move.target.server.coordinate()
    for step in TOOLS["gh-ost"](move.source, Alter("ADD KEY (name)")):
        move.source.sql(step)
    move.feed(options=options)
    assert move.target.sql("SELECT * FROM t") == [(1, "a", None)]
    file, _, offset = start.partition(":")
    maps = move.target.server.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")
    assert not [event for event in maps if f"({move.target.name}._t_gho)" in event[-1]]


@one_server
def test_tables_are_made_as_they_were_at_a_cursor(move, tailrace):
    cursor = move.source.server.coordinate()
    move.source.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, old VARCHAR(9)); INSERT INTO t VALUES (1, 'a')""")
    middle = move.source.server.coordinate()
    move.source.sql("ALTER TABLE t CHANGE old new TEXT; INSERT INTO t VALUES (2, 'b')")
    statement = f"CREATE CHANGEFEED FOR * INTO '{move.target_url}' WITH cursor = '{cursor}'"
    tailrace.run("run", move.source_url, statement, "--until", middle)
    assert move.target.sql("SELECT id, old FROM t") == [(1, "a")]
    assert ANEW not in move.feed(options=f"WITH cursor = '{cursor}'").stderr
    move.assert_equal()
    assert_same_shapes(move)


@pytest.mark.parametrize(("kind", "to_kind"), [ACROSS[0], *only_if_long(ALIKE)])
def test_a_running_copy_goes_through_migrations_to_its_cutover(move):
    move.source.sql(FIRST)
    copy = move.follow()
    for statement in WEEK:
        move.source.sql(statement)
    move.source.sql("CREATE TABLE last (id INT PRIMARY KEY)")
    copy.wait_for(lambda: move.target.sql("SHOW TABLES LIKE 'last'"), "the last table")
    copy.stop()
    move.copy()
    move.assert_equal()
    assert_same_shapes(move)


@one_server
@pytest.mark.parametrize("shadow", ["_t_new", "__t_new", "_t_20270101120000_del"])
def test_an_excluded_tables_working_table_stays_out(move, shadow):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other LIKE t")
    options = "WITH exclude_tables = 't'"
    move.feed(options=options)
    move.source.sql(f"CREATE TABLE {shadow} LIKE t; INSERT INTO {shadow} VALUES (1)")
    move.feed(options=options)
    assert move.target.sql("SHOW TABLES") == [("other",)]


@one_server
def test_a_lost_table_is_copied_anew_through_a_crash(move, tailrace):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    move.feed()
    move.target.sql("DROP TABLE t")
    feed = f"CREATE CHANGEFEED FOR * INTO '{move.target_url}'"
    crash = {"TAILRACE_CRASH_AT": "after-create"}
    tailrace.run("run", move.source_url, feed, env=crash, expect=-signal.SIGKILL)
    move.feed()
    move.assert_equal()


@one_server
def test_an_alter_that_outlives_a_copy_is_not_taken_for_anothers(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)")
    move.follow().stop()
    move.source.sql("ALTER TABLE t ADD INDEX (v)")
    move.start(env={"TAILRACE_CRASH_AT": "before-ddl"}).wait(-signal.SIGKILL)
    job = move.target.value("SELECT job_id FROM tailrace.ddl")
    with move.target.session() as orphan, ThreadPoolExecutor() as pool:
        orphan.sql(f"DO GET_LOCK('tailrace.{job}.ddl', 0)")
        move.target.sql("DO GET_LOCK('go on', 0)")
        pool.submit(
            orphan.sql,
            "DO GET_LOCK('go on', 60); ALTER TABLE t ADD INDEX (v); DO RELEASE_ALL_LOCKS()",
        )
        copy = move.start_cutover().wait_for_stderr("waiting for DDL of an earlier run")
        move.target.sql("DO RELEASE_LOCK('go on')")
        copy.wait()
    assert_same_shapes(move)


@pytest.mark.parametrize(("kind", "to_kind"), [ACROSS[0], *only_if_long([ACROSS[1], *ALIKE])])
def test_neither_a_counter_nor_a_respelled_check_has_a_table_copied_anew(move):
    move.source.sql("""
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(8), CHECK (s <> ''))
            CHARSET latin1;
        INSERT INTO t (s) VALUES ('a')""")
    move.feed()
    move.source.sql("ALTER TABLE t ADD x INT; INSERT INTO t (s) VALUES ('b'), ('c')")
    assert ANEW not in move.feed().stderr
    move.assert_equal()


@one_server
def test_a_later_table_is_not_copied_onto_itself(move):
    move.source.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    rename = f"{move.source.name}.t={move.source.name}.copy"
    move.target_url = move.source.server.url(user="root", password=None, rename=rename)
    try:
        move.feed(tables="t, later*")
        move.source.sql("CREATE TABLE later (v INT); INSERT INTO later VALUES (1)")
        move.feed(tables="t, later*", expect=3).assert_error("the target is the source")
    finally:
        move.source.sql("DROP DATABASE IF EXISTS tailrace")
    assert move.source.sql("SELECT * FROM later") == [(1,)]
